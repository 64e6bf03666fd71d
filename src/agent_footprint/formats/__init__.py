"""Every format that users store. Each has a version, and every later release opens it."""

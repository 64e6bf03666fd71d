"""`python -m demo`: the real Codex, real MCP servers and the addon, with a scripted model and no key."""

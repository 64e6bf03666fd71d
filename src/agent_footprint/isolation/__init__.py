"""Running other people's programs: process trees, and a sandbox with a home and a network of its own."""

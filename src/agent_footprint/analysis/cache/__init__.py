"""The prompt cache: what it should have served, what it lost, and why."""

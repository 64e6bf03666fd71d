"""Codex, also under its ACP adapter."""

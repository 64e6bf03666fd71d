"""Claude Code, also under the Agent SDK and its ACP adapter."""

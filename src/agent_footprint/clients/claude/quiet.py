"""The variables that keep Claude Code off the network, but for its model."""

# CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC would be shorter, but it changes the system prompt.
QUIET_VARIABLES = {"DISABLE_TELEMETRY": "1", "DISABLE_ERROR_REPORTING": "1", "DISABLE_AUTOUPDATER": "1"}

"""The probe: what an MCP server sent, beside what a real client handed to the model."""

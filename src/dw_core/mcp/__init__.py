"""A stdio MCP server, so that a coding assistant can ask why a number moved."""

"""The MCP server, which needs the `mcp` extra."""

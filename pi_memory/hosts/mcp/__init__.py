"""`pi-memory mcp`: the agent's tools over MCP. None approves a candidate or changes a record."""

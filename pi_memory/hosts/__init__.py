"""The fronts that agents use: the pi bridge, the MCP server and hooks."""

"""Replays real conversations through the hooks, the MCP server and the command line."""

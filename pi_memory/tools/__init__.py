"""The agent's tools, offered by pi and over MCP alike."""

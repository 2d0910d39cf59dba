"""The fronts that agents use: the pi bridge, the MCP server and hooks."""

# The commands that report on the hosts, by section of the help. A terminal and pi both offer them.
REPORTS = {
    "Recall": {"pi_memory.hosts.status": "status"},
    "Upkeep": {"pi_memory.hosts.doctor": "doctor"},
}

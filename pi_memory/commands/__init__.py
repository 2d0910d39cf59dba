"""Each operation, declared once. The CLI, slash commands and reference derive from it."""

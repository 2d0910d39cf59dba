"""Reads and writes instruction files, such as AGENTS.md."""

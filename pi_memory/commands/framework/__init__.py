"""Declares, parses, runs and prints a command, for a terminal or a host."""

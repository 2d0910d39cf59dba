"""Reads what linters, type checkers and test runners print."""

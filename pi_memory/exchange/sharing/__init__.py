"""Shares a project's rules through a marked section of a file in git."""

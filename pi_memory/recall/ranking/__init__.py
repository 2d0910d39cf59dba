"""Scores records against a prompt."""

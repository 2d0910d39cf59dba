"""Governed, local-first memory for coding agents."""

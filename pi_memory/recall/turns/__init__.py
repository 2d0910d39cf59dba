"""Searches the turns of conversations."""

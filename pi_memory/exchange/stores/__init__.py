"""Imports the contents of another store."""

"""What a tool call would do, and whether a guard fires on it. Nothing here runs a command.

A hook loads this before every tool call. So its word lists are code, which spares it a TOML
parser, and only `making.py` imports msgspec.
"""

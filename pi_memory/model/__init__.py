"""Frozen values, enums and errors. Nothing here does I/O."""

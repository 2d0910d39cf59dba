"""The pi-governance bundle format."""

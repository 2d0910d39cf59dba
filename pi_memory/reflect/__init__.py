"""Reports and proposals. Nothing here changes a record."""

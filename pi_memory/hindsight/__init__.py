"""The optional adapter that syncs records to a Hindsight server."""

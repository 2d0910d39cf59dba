"""Deletions, purges and the tombstones that they leave."""

"""Sends records to a bank through the queue, and pulls those of other machines."""

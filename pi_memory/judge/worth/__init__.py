"""Whether a text deserves a place in memory."""

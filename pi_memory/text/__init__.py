"""What can be known from text alone: its terms, its secrets and its vector."""

"""The user's checkout: its git identity and its files."""

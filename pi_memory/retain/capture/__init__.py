"""Stores the turns of conversations, and takes candidates from them."""

"""Decide what is worth keeping, and route it to the daily log or the inbox."""

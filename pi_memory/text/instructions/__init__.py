"""Cuts the Markdown of an instruction file into rules, and compares them."""

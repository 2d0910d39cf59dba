"""How the review screen draws what it shows."""

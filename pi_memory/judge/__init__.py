"""Worth and relation: pure functions of text and vectors."""

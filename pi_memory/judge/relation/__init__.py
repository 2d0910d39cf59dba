"""Whether a statement repeats or contradicts another."""

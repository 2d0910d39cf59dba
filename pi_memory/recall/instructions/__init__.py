"""Whether the instruction files of a checkout still say what was imported from them."""

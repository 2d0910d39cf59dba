"""The rules that a checkout shares through git, and how they stand to the records."""

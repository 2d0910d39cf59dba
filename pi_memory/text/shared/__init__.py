"""The shared section as text: its rules, its place in a file, and git's conflicts in it."""

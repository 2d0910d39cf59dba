"""The one door: a function for each thing that a front can ask for. No front reaches past it."""

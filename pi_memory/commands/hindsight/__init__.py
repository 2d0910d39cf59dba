"""The `hindsight` commands. Those that hosts and `doctor` load import little."""

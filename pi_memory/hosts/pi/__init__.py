"""pi: a thin extension, and the bridge that it keeps running."""

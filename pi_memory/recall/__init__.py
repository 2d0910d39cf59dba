"""One pipeline behind the block, X-ray and search."""

"""The tabs of the review screen."""

"""Hindsight's settings, and the person's consent to them."""

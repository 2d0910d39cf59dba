"""Trains the small models in policies/. Run `python -m training`."""

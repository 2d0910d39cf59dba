"""Trains the two judgements. Run `python -m training`; docs/judgement.md explains it."""

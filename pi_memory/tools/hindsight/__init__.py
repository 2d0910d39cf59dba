"""Hindsight's tools for agents, and for `pi-memory hindsight tool`."""

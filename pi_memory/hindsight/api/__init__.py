"""Calls to Hindsight's REST API."""

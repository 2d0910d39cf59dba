"""Hindsight's tools for agents, and for `pi-memory hindsight tool`."""

from pi_memory.commands.hindsight_tools.offer import tools

__all__ = ["tools"]

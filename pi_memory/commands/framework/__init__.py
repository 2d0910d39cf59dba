"""Declares, parses, runs and prints a command, for a terminal or a host."""

from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import Arg, command, group

__all__ = ["Arg", "Call", "command", "group"]

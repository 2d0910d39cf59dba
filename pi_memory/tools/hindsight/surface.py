"""All of Hindsight's tools, by name."""

from difflib import get_close_matches

from pi_memory.model.errors import BadUsage
from pi_memory.tools.hindsight import administration, core, endpoints, imports
from pi_memory.tools.hindsight.declaration import PREFIX, Declaration

_TOOLS = (*core.TOOLS, *imports.TOOLS, *endpoints.TOOLS, *administration.TOOLS)
SURFACE = {it.name: it for it in _TOOLS}


def named(name: str) -> Declaration:
    """The prefix may be left off, and hyphens serve for underscores."""
    wanted = PREFIX + name.lower().replace("-", "_").removeprefix(PREFIX)
    if wanted not in SURFACE:
        close = get_close_matches(wanted[:80], SURFACE, n=1, cutoff=0.8)
        step = f"Did you mean {close[0]}?" if close else "`pi-memory hindsight tools` lists them."
        raise BadUsage(f"Hindsight has no tool {name[:80]!r}. {step}")
    return SURFACE[wanted]

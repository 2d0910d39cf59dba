"""All of Hindsight's tools, by name."""

from typing import Any

from pi_memory.engine import Engine
from pi_memory.model.errors import BadUsage
from pi_memory.model.wording import did_you_mean
from pi_memory.tools.hindsight import administration, core, endpoints, imports
from pi_memory.tools.hindsight.declaration import PREFIX
from pi_memory.tools.tool import Tool

_TOOLS = (*core.TOOLS, *imports.TOOLS, *endpoints.TOOLS, *administration.TOOLS)
SURFACE = {tool.name: tool for tool in _TOOLS}


def named(name: str) -> Tool:
    """The prefix may be left off, and hyphens serve for underscores."""
    wanted = PREFIX + name.lower().replace("-", "_").removeprefix(PREFIX)
    if wanted not in SURFACE:
        step = did_you_mean(wanted, SURFACE, "`pi-memory hindsight tools` lists them.", 0.8)
        raise BadUsage(f"Hindsight has no tool {name[:80]!r}. {step}")
    return SURFACE[wanted]


def call_for_person(engine: Engine, name: str, given: dict[str, Any]) -> dict[str, Any]:
    """A person may call a tool of any group, whatever the conversation's mode."""
    tool = named(name)
    reply: dict[str, Any] = tool.run(engine, tool.parse(given))
    return reply

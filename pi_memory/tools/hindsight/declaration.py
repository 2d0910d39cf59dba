"""What all of Hindsight's tools share: a group, the rules for changes, and bounded output."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta

from pi_memory.engine import Engine
from pi_memory.hindsight.api import replies
from pi_memory.hindsight.connection import Connection, connect
from pi_memory.hindsight.settings.schema import Group
from pi_memory.model.errors import Refused
from pi_memory.tools.tool import Arguments, Effect, Tool

PREFIX = "hindsight_"

Tags = Annotated[tuple[str, ...], Meta(max_length=100)]
TagsMatch = Literal["any", "all", "any_strict", "all_strict", "exact"]
Tokens = Annotated[int, Meta(ge=0, le=1_000_000)]
Confirm = Annotated[bool, Meta(description="Must be true. Ask the user first.")]
Run = Callable[[Connection, Any], dict[str, Any]]


class Camel(Arguments, frozen=True, kw_only=True, rename="camel"):
    """Arguments in the spelling of the tools."""


class OnBank(Camel, frozen=True, kw_only=True):
    bank: Annotated[str, Meta(description="`project`, `global` or a bank id.")] = "project"


class Confirmed(OnBank, frozen=True, kw_only=True):
    confirm: Confirm = False


def remote_tool(
    name: str, group: Group, effect: Effect, arguments: type[Arguments], description: str, run: Run
) -> Tool:
    def connected(engine: Engine, given: Any) -> dict[str, Any]:
        with connect(engine) as connection:
            if effect in (Effect.ALTERS, Effect.DESTROYS) and not given.confirm:
                raise Refused(f"{PREFIX}{name} needs `confirm: true`. Nothing was changed.")
            reply = run(connection, given)
            # A page has been cut to size already, and must keep every item that it counts.
            return reply if "nextOffset" in reply else replies.shown(connection, reply)

    return Tool(PREFIX + name, " ".join(description.split()), arguments, connected, effect, group)


def tool(
    name: str, group: Group, effect: Effect, arguments: type[Arguments]
) -> Callable[[Run], Tool]:
    """Declares a tool that takes more than one request. The docstring is its description."""
    return lambda run: remote_tool(name, group, effect, arguments, run.__doc__ or "", run)

"""What all of Hindsight's tools share: a group, the rules for changes, and bounded output."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from pi_memory.engine import Engine
from pi_memory.hindsight.api import replies
from pi_memory.hindsight.connection import Connection, connect
from pi_memory.hindsight.settings.schema import Group, Settings
from pi_memory.model.errors import BadUsage, Refused
from pi_memory.tools.tool import Arguments, Tool, require_writes

PREFIX = "hindsight_"

Tags = Annotated[tuple[str, ...], Meta(max_length=100)]
TagsMatch = Literal["any", "all", "any_strict", "all_strict", "exact"]
Tokens = Annotated[int, Meta(ge=0, le=1_000_000)]
Confirm = Annotated[bool, Meta(description="Must be true. Ask the user first.")]
Run = Callable[[Connection, Any], dict[str, Any]]


class Effect(Enum):
    READS = auto()
    WRITES = auto()
    # Needs `confirm: true`.
    ALTERS = auto()
    # Needs `confirm: true`, and cannot be taken back.
    DESTROYS = auto()


class Camel(Arguments, frozen=True, kw_only=True, rename="camel"):
    """Arguments in the spelling of the tools."""


class OnBank(Camel, frozen=True, kw_only=True):
    bank: Annotated[str, Meta(description="`project`, `global` or a bank id.")] = "project"


class Confirmed(OnBank, frozen=True, kw_only=True):
    confirm: Confirm = False


class Declaration(Struct, frozen=True, kw_only=True):
    name: str
    group: Group
    effect: Effect
    description: str
    arguments: type[Arguments]
    run: Run

    def is_offered(self, settings: Settings) -> bool:
        return self.group in settings.tools or "all" in settings.tools

    def for_agents(self) -> Tool:
        return Tool(
            name=self.name,
            description=self.description,
            arguments=self.arguments,
            run=self._for_agent,
            read_only=self.effect is Effect.READS,
            destructive=self.effect is Effect.DESTROYS,
            remote=True,
        )

    def for_person(self, engine: Engine, given: dict[str, Any]) -> dict[str, Any]:
        """A person may call a tool of any group, whatever the conversation's mode."""
        try:
            arguments = msgspec.convert(given, self.arguments, strict=False)
        except msgspec.ValidationError as error:
            raise BadUsage(
                f"Bad arguments: {str(error)[:200]}. "
                f"See `pi-memory hindsight tools {self.name.removeprefix(PREFIX)}`."
            ) from None
        with connect(engine) as connection:
            return self._call(connection, arguments)

    def _for_agent(self, engine: Engine, arguments: Any) -> dict[str, Any]:
        with connect(engine) as connection:
            # A host may keep its list of tools for longer than the settings last.
            if not self.is_offered(connection.settings):
                raise Refused(f"The user has switched {self.name} off. Go on without it.")
            if self.effect is not Effect.READS and not getattr(arguments, "dry_run", False):
                require_writes(engine)
            return self._call(connection, arguments)

    def _call(self, connection: Connection, arguments: Any) -> dict[str, Any]:
        if self.effect in (Effect.ALTERS, Effect.DESTROYS) and not arguments.confirm:
            raise Refused(f"{self.name} needs `confirm: true`. Nothing was changed.")
        reply = self.run(connection, arguments)
        # A page has been cut to size already, and must keep every item that it counts.
        return reply if "nextOffset" in reply else replies.shown(connection, reply)


def tool(
    name: str, group: Group, effect: Effect, arguments: type[Arguments]
) -> Callable[[Run], Declaration]:
    """Declares a tool that takes more than one request. The docstring is its description."""

    def declare(run: Run) -> Declaration:
        return Declaration(
            name=PREFIX + name,
            group=group,
            effect=effect,
            description=" ".join((run.__doc__ or "").split()),
            arguments=arguments,
            run=run,
        )

    return declare

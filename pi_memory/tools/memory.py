"""The agent's six tools, declared. It loads little, since a host hardly waits for their list."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from pi_memory.model.enums import SearchMode, Target
from pi_memory.model.errors import NotFound
from pi_memory.model.guard import Guard, Level
from pi_memory.tools.tool import Arguments, Effect, Tool

if TYPE_CHECKING:
    from pi_memory.engine import Engine


class ProposedGuard(Arguments, frozen=True, kw_only=True):
    command: Annotated[str | None, Meta(description="Such as git push --force.")] = None
    unless: Annotated[str | None, Meta(description="Words that let the command pass.")] = None
    edit: Annotated[str | None, Meta(description="A glob of files not to change.")] = None
    adds: Annotated[str | None, Meta(description="A regex of text not to add.")] = None
    within: Annotated[str | None, Meta(description="A glob, for adds.")] = field(
        default=None, name="in"
    )
    level: Level | None = None

    @property
    def made(self) -> Guard | None:
        """Models send empty text for what they mean to leave out."""
        command, unless, edit, within = (
            (it or "").strip() or None for it in (self.command, self.unless, self.edit, self.within)
        )
        guard = Guard(
            command=command, unless=unless, edit=edit, adds=self.adds or None, within=within
        )
        return None if guard == Guard() else replace(guard, level=self.level or Level.REMIND)


class Write(Arguments, frozen=True, kw_only=True):
    content: Annotated[
        str, Meta(description="One sentence that makes sense without the conversation.")
    ]
    target: Annotated[
        Target,
        Meta(description="long_term: a lasting rule or fact. daily: a note; mark #decision."),
    ] = Target.LONG_TERM
    scope: Literal["project", "global", "branch", "thread"] = "project"
    tags: tuple[str, ...] = ()
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    quote: Annotated[
        str, Meta(description="The user's words that it rests on, exactly as typed.")
    ] = ""
    cites: Annotated[tuple[str, ...], Meta(description="Files that it rests on.")] = ()
    applies_when: Annotated[
        tuple[str, ...], Meta(description="Commands or phrases that should call it up.")
    ] = ()
    replaces: Annotated[str, Meta(description="The id of a record that it outdates.")] = ""
    retires: Annotated[
        str, Meta(description="The id of a record that no longer holds. `content` then says why.")
    ] = ""
    guard: Annotated[
        ProposedGuard | None,
        Meta(description="Stops a call that breaks the rule. Give one of command, edit or adds."),
    ] = None


class Search(Arguments, frozen=True, kw_only=True):
    query: str
    mode: SearchMode = SearchMode.HYBRID
    limit: Annotated[int, Meta(ge=1, le=50)] = 8


class Explain(Arguments, frozen=True, kw_only=True):
    query: str


class Read(Arguments, frozen=True, kw_only=True):
    target: Annotated[
        str, Meta(description="long_term, daily, scratchpad, inbox or a record's id.")
    ]


class Scratch(Arguments, frozen=True, kw_only=True):
    action: Literal["add", "done", "undo", "clear_done", "list"]
    text: Annotated[str, Meta(description="The item, or some words of it.")] = ""

    @property
    def only_looks(self) -> bool:
        return self.action == "list"


class Sessions(Arguments, frozen=True, kw_only=True):
    query: str = ""
    session: Annotated[
        str, Meta(description="A session or turn id to read. A query then finds its parts.")
    ] = ""


def _answered_by(name: str) -> Callable[[Engine, Any], Any]:
    return lambda *given: getattr(import_module("pi_memory.tools.answers"), name)(*given)


MEMORY_TOOLS = (
    Tool(
        "memory_write",
        "Propose something for later conversations: a rule, preference, decision or fact that the"
        " code does not show. The user reviews it before it counts. Never write secrets.",
        Write,
        _answered_by("write"),
        Effect.WRITES,
    ),
    Tool(
        "memory_search",
        "Search the reviewed rules, decisions and facts of this project and its user.",
        Search,
        _answered_by("search"),
        Effect.READS,
    ),
    Tool(
        "memory_recall_xray",
        "Explain which records a prompt would recall, and why others are left out.",
        Explain,
        _answered_by("explain"),
        Effect.READS,
    ),
    Tool(
        "memory_read",
        "Read the records, the daily log, the scratchpad, the inbox or one record.",
        Read,
        _answered_by("read"),
        Effect.READS,
    ),
    Tool(
        "scratchpad",
        "Keep a checklist for this project that outlasts the conversation.",
        Scratch,
        _answered_by("scratchpad"),
        Effect.WRITES,
    ),
    Tool(
        "session_search",
        "Search what was said in this project's earlier conversations, or read one.",
        Sessions,
        _answered_by("sessions"),
        Effect.READS,
    ),
)


def offered(engine: Engine) -> list[Tool]:
    """Hindsight's tools join these once it is configured."""
    from pi_memory.tools.hindsight.offer import hindsight_tools

    return [*MEMORY_TOOLS, *hindsight_tools(engine)]


def named(engine: Engine, name: str) -> Tool:
    tools = {each.name: each for each in offered(engine)}
    if name not in tools:
        raise NotFound(f"There is no tool {name[:60]!r}. Use one of: {', '.join(tools)}.")
    return tools[name]

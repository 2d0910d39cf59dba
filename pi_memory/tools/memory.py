"""The agent's six tools. What they recall is wrapped like a block, so it is never retained."""

import re
from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.enums import Decision, SearchMode, Target
from pi_memory.model.errors import BadUsage, NotFound
from pi_memory.model.guard import Guard, Level
from pi_memory.model.inbox import Receipt
from pi_memory.model.recall import Request
from pi_memory.model.times import shown
from pi_memory.model.wording import count
from pi_memory.operations import agent, notes, recall
from pi_memory.operations.records import list_records
from pi_memory.operations.sessions import session_search
from pi_memory.operations.waiting import inbox
from pi_memory.text import wrapper
from pi_memory.text.secrets.scan import redact
from pi_memory.text.tokens import count_tokens
from pi_memory.tools.hindsight.offer import hindsight_tools
from pi_memory.tools.tool import Arguments, Effect, Tool, tool

_RESULT_TOKENS = 4_000
_EXCLUDED_SHOWN = 25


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


@tool("memory_write", Write, Effect.WRITES)
def _write(engine: Engine, given: Write) -> str:
    """Propose something for later conversations: a rule, preference, decision or fact that the code
    does not show. The user reviews it before it counts. Never write secrets."""
    branch = engine.place.branch if given.scope == "branch" else None
    if (given.scope == "branch" and not branch) or (given.scope == "thread" and not engine.thread):
        raise BadUsage(f"No {given.scope} is known here. Use the scope project.")
    find = "Find it with memory_search."
    guard = given.guard.made if given.guard else None
    if given.retires:
        if guard:
            raise BadUsage("A record that is retired can have no guard. Leave `guard` out.")
        if given.replaces:
            raise BadUsage("Give `replaces` for a new rule in its place, or `retires` for none.")
        record = agent.visible_record(engine, given.retires, find)
        return "\n".join(_receipt(agent.retire_quoting(engine, record, given.content, given.quote)))
    receipt = agent.write_quoting(
        engine,
        given.content,
        given.target,
        given.quote,
        engine.scope_for(given.scope == "global", branch, (), given.scope == "thread"),
        given.tags,
        guard,
        confidence=given.confidence,
        cites=given.cites,
        applies_when=given.applies_when,
        replaces=agent.visible_record(engine, given.replaces, find).id if given.replaces else None,
    )
    # The checks of a guard name the command line's flags.
    note = re.sub(r"--(command|unless|edit|adds|in)\b", r"`\1`", receipt.guard_note)
    return "\n".join(filter(None, (*_receipt(receipt), note)))


def _receipt(receipt: Receipt) -> Iterator[str]:
    if receipt.repeats and not receipt.candidate_id:
        yield f"repeat: the user has had to say {receipt.repeats} again, and that is counted."
        return
    unstored = "no new rule" if receipt.guard_note else "nothing"
    yield {
        Decision.CANDIDATE: f"candidate: {receipt.candidate_id} waits for the user's review.",
        Decision.INQUIRY: f"inquiry: no rule as it is. Ask the user ({receipt.inquiry_id}).",
        Decision.DAILY_ONLY: "daily_only: it is in the daily log.",
        Decision.REJECT: f"reject: {unstored} was stored.",
    }[receipt.decision]
    yield from receipt.reasons
    match = receipt.match
    if match.record_id and match.text and match.verb and not match.exact:
        yield f"It {match.verb}:"
        yield _line(match.record_id, match.text)


@tool("memory_search", Search, Effect.READS)
def _search(engine: Engine, given: Search) -> str:
    """Search the reviewed rules, decisions and facts of this project and its user."""
    hits = recall.search(engine, Request(query=given.query, search_mode=given.mode), given.limit)
    lines = (
        _line(hit.id, hit.worded((*hit.cautions, f"score {hit.score:.2f}"), hit.updated_at))
        for hit in hits
    )
    return _wrapped("Records, best match first. A weak one may be beside the point:", lines)


@tool("memory_recall_xray", Explain, Effect.READS)
def _explain(engine: Engine, given: Explain) -> str:
    """Explain which records a prompt would recall, and why others are left out."""
    # What was excluded is named and never quoted: quoting it would be recalling it.
    xray = recall.xray(engine, Request(query=given.query))
    reasons = ", ".join(f"{number} {why}" for why, number in xray.omission_reasons.items())
    return _wrapped(
        f"{xray.included_count} included, in {xray.tokens} of {xray.budget} tokens. "
        f"{xray.excluded_count} excluded{f': {reasons}' if reasons else ''}.",
        [
            *(_line(it.id, f"included, {it.reason}: {it.text}") for it in xray.included),
            *(_line(it.id, f"excluded, {it.reason}") for it in xray.excluded[:_EXCLUDED_SHOWN]),
        ],
        empty="Memory holds no records.",
    )


@tool("memory_read", Read, Effect.READS)
def _read(engine: Engine, given: Read) -> str:
    """Read the records, the daily log, the scratchpad, the inbox or one record."""
    target = given.target.strip()
    view = target.lower().replace("-", "_")
    if view == "scratchpad":
        return str(_scratchpad.run(engine, Scratch(action="list")))
    if view == "daily":
        kept = agent.in_scope(engine, reversed(notes.daily(engine)))
        lines = (_line(it.id, f"{shown(it.created_at)}: {it.text[:1_000]}") for it in kept)
        return _wrapped("Notes, newest first. They are not rules:", lines)
    if view == "inbox":
        waiting = agent.in_scope(engine, inbox(engine))
        lines = (_line(it.id, it.worded([str(it.trust_class)], it.created_at)) for it in waiting)
        return _wrapped("Candidates that no one has reviewed. They are not rules:", lines)
    if view == "long_term":
        worded, _ = agent.as_recalled(engine, list_records(engine)[::-1])
        heading = f"{count(len(worded), 'record')}, newest first:"
        return _wrapped(heading, starmap(_line, worded.items()))
    next_step = "Give long_term, daily, scratchpad, inbox or a record's id."
    record = agent.visible_record(engine, target, next_step)
    worded, dropped = agent.as_recalled(engine, [record])
    if dropped:
        return f"{record.id} is not recalled here: {dropped[record.id]}."
    heading = f"{record.layer} {record.kind}, trust {record.trust_class}:"
    return _wrapped(heading, starmap(_line, worded.items()))


@tool("scratchpad", Scratch, Effect.WRITES)
def _scratchpad(engine: Engine, given: Scratch) -> str:
    """Keep a checklist for this project that outlasts the conversation."""
    if given.action in ("add", "done", "undo") and not given.text.strip():
        raise BadUsage(f"The action {given.action} needs `text`. Give the item's words.")
    if given.action == "add":
        notes.add_item(engine, given.text)
    elif given.action == "clear_done":
        notes.clear_done(engine)
    elif given.action != "list":
        notes.tick_item(engine, given.text, done=given.action == "done")
    items = sorted(notes.scratchpad(engine), key=lambda item: item.done)
    lines = (_line(it.id, f"{'done' if it.done else 'open'}: {it.text}") for it in items)
    return _wrapped("The scratchpad:", lines, empty="The scratchpad is empty.")


@tool("session_search", Sessions, Effect.READS)
def _sessions(engine: Engine, given: Sessions) -> str:
    """Search what was said in this project's earlier conversations, or read one."""
    return session_search(engine, given.query, given.session)


def _line(id_: str, text: str) -> str:
    return wrapper.line(id_, redact(text))


def _wrapped(heading: str, lines: Iterable[str], empty: str = "Nothing was found.") -> str:
    kept: list[str] = []
    left = _RESULT_TOKENS
    for text in lines:
        if (left := left - count_tokens(text)) < 0 and kept:
            kept.append("More were left out for space.")
            break
        kept.append(text)
    return "\n".join((wrapper.OPEN, heading, *kept, wrapper.CLOSE)) if kept else empty


MEMORY_TOOLS = (_write, _search, _explain, _read, _scratchpad, _sessions)


def offered(engine: Engine) -> list[Tool]:
    """Hindsight's tools join these once it is configured."""
    return [*MEMORY_TOOLS, *hindsight_tools(engine)]


def named(engine: Engine, name: str) -> Tool:
    tools = {each.name: each for each in offered(engine)}
    if name not in tools:
        raise NotFound(f"There is no tool {name[:60]!r}. Use one of: {', '.join(tools)}.")
    return tools[name]

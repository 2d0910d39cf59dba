"""sessions: search, read and forget the turns of past conversations."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any

from pi_memory.commands.arguments import Limit, Yes
from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import Arg, command, group
from pi_memory.commands.framework.lines import (
    Line,
    Table,
    caution,
    faint,
    good,
    name,
    next_step,
    strong,
)
from pi_memory.govern.forgetting.turns import ForgottenTurns, forget_turns
from pi_memory.model.enums import SearchMode
from pi_memory.model.errors import BadUsage
from pi_memory.model.turn import StoredTurn
from pi_memory.model.wording import count
from pi_memory.recall.turns import search as turns
from pi_memory.retain.capture.turns import expire

_EXCERPT_CHARS = 240
_TITLE_CHARS = 80
_MOST_DAYS = 36_500

sessions = group(
    "sessions", "Search and read past conversations.", slash="memory-sessions", default="list"
)


def _found(result: dict[str, Any]) -> Iterator[Line]:
    if not result["results"]:
        yield "No turn matches."
        yield next_step("To bring in past conversations", "import transcript --project")
        return
    for hit in result["results"]:
        yield _heading(hit)
        yield f"  {turns.excerpt(hit.text, result['query'], _EXCERPT_CHARS)}"
    yield next_step("To read around one", f"sessions read {result['results'][0].id} --limit 10")


def _listed(result: dict[str, Any]) -> Iterator[Line]:
    if not result["results"]:
        yield "This project has no stored conversation."
        yield next_step("To bring in past ones", "import transcript --project")
        return
    rows = [
        (name(it.conversation), _when(it.ended), it.source, str(it.turns), it.title[:_TITLE_CHARS])
        for it in result["results"]
    ]
    yield Table(rows, header=("Id", "Last turn", "Source", "Turns", "Opens with"))


def _read(result: dict[str, Any]) -> Iterator[Line]:
    if not result["results"]:
        yield "There is no turn in that range."
    for turn in result["results"]:
        yield _heading(turn)
        yield from (f"  {line}" for line in turn.text.split("\n"))
        yield ""


def _decided(result: dict[str, Any]) -> Iterator[Line]:
    rows = [(name(it.id), _when(it.time), it.role.value, it.text) for it in result["results"]]
    yield Table(rows) if rows else "No turn states a decision or is marked #decision."


def _forgotten(result: ForgottenTurns) -> Iterator[Line]:
    yield good(f"Erased {count(result.turns, 'turn')} from the store and its backups.")
    if result.quoted:
        yield caution("Evidence still quotes what was said, for a candidate or a record.")
        yield next_step("To erase that too", "forget --matching TEXT --purge")
    if not result.finished:
        yield caution("Their vectors wait for a Python with sqlite-vec.")


def _expired(result: dict[str, Any]) -> Iterator[Line]:
    yield f"Deleted {count(result['expired'], 'live turn')} older than {result['days']} days."


def _heading(turn: StoredTurn) -> Line:
    return (
        strong(turn.speaker or turn.role.value),
        faint(f"  {_when(turn.time)}  "),
        name(turn.id),
    )


def _when(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}" if time else "undated"


@command("sessions search", view=_found)
def search(
    call: Call,
    query: Annotated[str, Arg("A question, or some words.", text=True)],
    *,
    limit: Annotated[int, Arg("The most results.", "N")] = 8,
    mode: Annotated[SearchMode, "How to match."] = SearchMode.HYBRID,
) -> dict[str, Any]:
    """Find the turns that best match a question.

    A date or a speaker that the question names counts towards the match.
    """
    return {"query": query, "results": turns.search_turns(call.engine, query, limit, mode)}


@command("sessions list", view=_listed)
def list_(call: Call, *, limit: Limit = None) -> dict[str, Any]:
    """List this project's conversations, the latest first."""
    return {"results": turns.list_conversations(call.engine, limit)}


@command("sessions read", view=_read)
def read(
    call: Call,
    which: Annotated[str, Arg("A conversation, or a turn to read around.", "ID")],
    *,
    offset: Annotated[int, Arg("Skip this many turns.", "N")] = 0,
    limit: Limit = None,
) -> dict[str, Any]:
    """Show the turns of a conversation."""
    return {"results": turns.read_conversation(call.engine, which, offset=offset, limit=limit)}


@command("sessions decisions", view=_decided)
def decisions(
    call: Call,
    *,
    days: Annotated[int | None, Arg("Only those of the last days.", "N")] = None,
    limit: Limit = None,
) -> dict[str, Any]:
    """List what conversations say was decided, the latest first."""
    if days is not None and not 0 < days <= _MOST_DAYS:
        raise BadUsage(f"--days is a number from 1 to {_MOST_DAYS:,}. Give one.")
    found = turns.decisions(call.engine, call.engine.now() - timedelta(days) if days else None)
    return {"results": found if limit is None else found[: turns.checked_limit(limit)]}


@command("sessions forget", view=_forgotten)
def forget(
    call: Call,
    which: Annotated[Sequence[str], Arg("Whole conversations, or single turns.", "ID")],
    *,
    yes: Yes = False,
) -> ForgottenTurns:
    """Erase conversations or turns for good.

    A later import does not bring them back. The host's own transcript is not changed.
    """
    engine, ids = call.engine, []
    for prefix in which:
        conversation, turn = turns.find_turns(engine, prefix)
        named = [turn] if turn else engine.store.turns.of(engine.place, conversation)
        ids += [it.id for it in named]
    question = f"This erases {count(len(set(ids)), 'turn')}, and cannot be undone. Erase?"
    call.confirm(question, yes=yes)
    return forget_turns(engine, list(dict.fromkeys(ids)))


@command("sessions expire", view=_expired)
def expire_(call: Call) -> dict[str, Any]:
    """Delete old live turns now, in every project.

    Turns past capture.turn_days go, unless evidence cites them. Imported turns stay.
    """
    return {"expired": expire(call.engine), "days": call.engine.policy.capture.turn_days}

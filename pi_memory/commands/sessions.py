"""sessions: search, read and forget the turns of past conversations."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Annotated

from msgspec import Struct

from pi_memory.commands import erasure
from pi_memory.commands.arguments import Limit, Results, Yes
from pi_memory.commands.framework import Arg, Call, command, group
from pi_memory.commands.lines import Line, Table, faint, good, name, next_step, strong
from pi_memory.model.enums import SearchMode
from pi_memory.model.errors import BadUsage
from pi_memory.model.times import MINUTE, shown
from pi_memory.model.turn import ConversationSummary, StatedDecision, StoredTurn, TurnHit
from pi_memory.model.wording import count
from pi_memory.operations import erase_turns as erasing
from pi_memory.operations import sessions as turns

_EXCERPT_CHARS = 240
_TITLE_CHARS = 80
_MOST_DAYS = 36_500

sessions = group(
    "sessions", "Search and read past conversations.", slash="memory-sessions", default="list"
)


class TurnHits(Struct, frozen=True):
    query: str
    results: list[TurnHit]


class Expired(Struct, frozen=True):
    expired: int
    days: int


def _found(result: TurnHits) -> Iterator[Line]:
    if not result.results:
        yield "No turn matches."
        yield next_step("To bring in past conversations", "import transcript --project")
        return
    for hit in result.results:
        yield _heading(hit)
        yield f"  {turns.excerpt(hit.text, result.query, _EXCERPT_CHARS)}"
    yield next_step("To read around one", f"sessions read {result.results[0].id} --limit 10")


def _listed(result: Results[ConversationSummary]) -> Iterator[Line]:
    if not result.results:
        yield "This project has no stored conversation."
        yield next_step("To bring in past ones", "import transcript --project")
        return
    rows = [
        (
            name(each.conversation),
            _when(each.ended),
            each.source,
            str(each.turns),
            each.title[:_TITLE_CHARS],
        )
        for each in result.results
    ]
    yield Table(rows, header=("Id", "Last turn", "Source", "Turns", "Opens with"))


def _read(result: Results[StoredTurn]) -> Iterator[Line]:
    if not result.results:
        yield "There is no turn in that range."
    for turn in result.results:
        yield _heading(turn)
        yield from (f"  {line}" for line in turn.text.split("\n"))
        yield ""


def _decided(result: Results[StatedDecision]) -> Iterator[Line]:
    rows = [(name(it.id), _when(it.time), it.role.value, it.text) for it in result.results]
    yield Table(rows) if rows else "No turn states a decision or is marked #decision."


def _forgotten(result: erasing.ForgottenTurns) -> Iterator[Line]:
    yield good(f"Erased {count(result.turns, 'turn')}.")
    yield from erasure.outcome(result, besides=["turn"])


def _expired(result: Expired) -> Iterator[Line]:
    yield f"Deleted {count(result.expired, 'live turn')} older than {result.days} days."


def _heading(turn: StoredTurn) -> Line:
    return (
        strong(turn.speaker or turn.role.value),
        faint(f"  {_when(turn.time)}  "),
        name(turn.id),
    )


def _when(time: datetime | None) -> str:
    return shown(time, MINUTE) if time else "undated"


@command("sessions search", view=_found)
def search(
    call: Call,
    query: Annotated[str, Arg("A question, or some words.", text=True)],
    *,
    limit: Annotated[int, Arg("The most results.", "N")] = 8,
    mode: Annotated[SearchMode, "How to match."] = SearchMode.HYBRID,
) -> TurnHits:
    """Find the turns that best match a question.

    A date or a speaker that the question names counts towards the match.
    """
    return TurnHits(query, turns.search_turns(call.engine, query, limit, mode))


@command("sessions list", view=_listed)
def list_(call: Call, *, limit: Limit = None) -> Results[ConversationSummary]:
    """List this project's conversations, the latest first."""
    return Results(turns.list_conversations(call.engine, limit))


@command("sessions read", view=_read)
def read(
    call: Call,
    which: Annotated[str, Arg("A conversation, or a turn to read around.", "ID")],
    *,
    offset: Annotated[int, Arg("Skip this many turns.", "N")] = 0,
    limit: Limit = None,
) -> Results[StoredTurn]:
    """Show the turns of a conversation."""
    return Results(turns.read_conversation(call.engine, which, offset=offset, limit=limit))


@command("sessions decisions", view=_decided)
def decisions(
    call: Call,
    *,
    days: Annotated[int | None, Arg("Only those of the last days.", "N")] = None,
    limit: Limit = None,
) -> Results[StatedDecision]:
    """List what conversations say was decided, the latest first."""
    if days is not None and not 0 < days <= _MOST_DAYS:
        raise BadUsage(f"--days is a number from 1 to {_MOST_DAYS:,}. Give one.")
    found = turns.decisions(call.engine, call.engine.now() - timedelta(days) if days else None)
    return Results(found if limit is None else found[: turns.checked_limit(limit)])


@command("sessions forget", view=_forgotten)
def forget(
    call: Call,
    which: Annotated[Sequence[str], Arg("Whole conversations, or single turns.", "ID")],
    *,
    yes: Yes = False,
) -> erasing.ForgottenTurns:
    """Erase conversations or turns for good.

    The candidates and evidence that were taken from them go too, and records stay.
    A later import does not bring them back. The host's own transcript is not changed.
    """
    lead = "This erases the following, and cannot be undone."
    return erasing.forget_turns(call.engine, which, erasure.asking(call, lead, "Erase?", yes=yes))


@command("sessions expire", view=_expired)
def expire_(call: Call) -> Expired:
    """Delete old live turns now, in every project.

    Turns past capture.turn_days go. Evidence keeps its own excerpt, and imported turns stay.
    """
    return Expired(erasing.expire(call.engine), call.engine.policy.capture.turn_days)

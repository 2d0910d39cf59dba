"""daily and scratchpad."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Annotated

from msgspec import Struct

from pi_memory.commands.arguments import Limit
from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Line, Table, faint, name, next_step, strong
from pi_memory.model.notes import Note, ScratchpadItem
from pi_memory.model.times import shown
from pi_memory.operations import notes

Which = Annotated[str, Arg("The item's id, or some of its words.", "ITEM", text=True)]


class DailyLog(Struct, frozen=True):
    notes: list[Note]


class Scratchpad(Struct, frozen=True):
    items: list[ScratchpadItem]


def _log(result: DailyLog) -> Iterator[Line]:
    if not result.notes:
        yield "No notes."
        yield next_step("Write one", 'write "Chose Postgres #decision" --target daily')
    for day, written in groupby(result.notes, lambda note: note.day):
        yield strong(str(day))
        yield Table([(faint(shown(it.created_at, "%H:%M")), it.text) for it in written], indent=2)


def _pad(result: Scratchpad) -> Iterator[Line]:
    rows = [("[x]" if item.done else "[ ]", name(item.id), item.text) for item in result.items]
    yield Table(rows) if rows else "The scratchpad is empty."


@command("daily", view=_log)
def daily(
    call: Call,
    day: Annotated[str | None, Arg("Only this day.", "DATE")] = None,
    *,
    decisions: Annotated[bool, "Only the notes marked #decision."] = False,
    limit: Limit = None,
) -> DailyLog:
    """Read the daily log, oldest first. --limit keeps the newest."""
    found = notes.daily(call.engine, day, decisions=decisions)
    return DailyLog(found[::-1][:limit][::-1])


@command("scratchpad list", view=_pad)
def list_(call: Call) -> Scratchpad:
    """Show the checklist."""
    return _items(call)


scratchpad = replace(list_, name="scratchpad", help="Keep a checklist for this project.")


@command("scratchpad add", view=_pad)
def add(call: Call, text: Annotated[str, Arg("The item.", text=True)]) -> Scratchpad:
    """Add an item."""
    notes.add_item(call.engine, text)
    return _items(call)


@command("scratchpad done", view=_pad)
def done(call: Call, which: Which) -> Scratchpad:
    """Tick an item."""
    notes.tick_item(call.engine, which, done=True)
    return _items(call)


@command("scratchpad undo", view=_pad)
def undo(call: Call, which: Which) -> Scratchpad:
    """Untick an item."""
    notes.tick_item(call.engine, which, done=False)
    return _items(call)


@command("scratchpad clear", view=_pad)
def clear(call: Call) -> Scratchpad:
    """Remove the ticked items."""
    notes.clear_done(call.engine)
    return _items(call)


def _items(call: Call) -> Scratchpad:
    return Scratchpad(notes.scratchpad(call.engine))

"""daily and scratchpad."""

from collections.abc import Iterator
from datetime import date
from itertools import groupby
from typing import Annotated, Any

from pi_memory.commands.arguments import Limit
from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import Arg, command
from pi_memory.commands.framework.lines import Line, Table, faint, name, next_step, strong
from pi_memory.model.notes import Note
from pi_memory.model.times import parse_time
from pi_memory.retain import notes

Which = Annotated[str, Arg("The item's id, or some of its words.", "ITEM", text=True)]


def _log(result: dict[str, Any]) -> Iterator[Line]:
    if not result["notes"]:
        yield "No notes."
        yield next_step("Write one", 'write "Chose Postgres #decision" --target daily')
    for day, written in groupby(result["notes"], _day):
        yield strong(str(day))
        yield Table(
            [(faint(f"{it.created_at.astimezone():%H:%M}"), it.text) for it in written], indent=2
        )


def _pad(result: dict[str, Any]) -> Iterator[Line]:
    rows = [("[x]" if it.done else "[ ]", name(it.id), it.text) for it in result["items"]]
    yield Table(rows) if rows else "The scratchpad is empty."


@command("daily", view=_log)
def daily(
    call: Call,
    day: Annotated[str | None, Arg("Only this day.", "DATE")] = None,
    *,
    decisions: Annotated[bool, "Only the notes marked #decision."] = False,
    limit: Limit = None,
) -> dict[str, Any]:
    """Read the daily log, oldest first. --limit keeps the newest."""
    engine = call.engine
    today = engine.now().astimezone().date()
    named = {"today": today, "yesterday": date.fromordinal(today.toordinal() - 1)}
    wanted = (named.get(day.lower()) or parse_time(day).date()) if day else None
    found = [
        note
        for note in engine.store.notes.all(engine.place)
        if wanted in (None, _day(note)) and (note.decision or not decisions)
    ]
    found.sort(key=lambda note: note.created_at)
    return {"notes": found if limit is None else found[max(0, len(found) - limit) :]}


@command("scratchpad", view=_pad)
def scratchpad(call: Call) -> dict[str, Any]:
    """Keep a checklist for this project."""
    return _items(call)


@command("scratchpad list", view=_pad)
def list_(call: Call) -> dict[str, Any]:
    """Show the checklist."""
    return _items(call)


@command("scratchpad add", view=_pad)
def add(call: Call, text: Annotated[str, Arg("The item.", text=True)]) -> dict[str, Any]:
    """Add an item."""
    notes.add_item(call.engine, text)
    return _items(call)


@command("scratchpad done", view=_pad)
def done(call: Call, which: Which) -> dict[str, Any]:
    """Tick an item."""
    notes.tick_item(call.engine, which, done=True)
    return _items(call)


@command("scratchpad undo", view=_pad)
def undo(call: Call, which: Which) -> dict[str, Any]:
    """Untick an item."""
    notes.tick_item(call.engine, which, done=False)
    return _items(call)


@command("scratchpad clear", view=_pad)
def clear(call: Call) -> dict[str, Any]:
    """Remove the ticked items."""
    notes.clear_done(call.engine)
    return _items(call)


def _items(call: Call) -> dict[str, Any]:
    return {"items": call.engine.store.scratchpad.all(call.engine.place)}


def _day(note: Note) -> date:
    return note.created_at.astimezone().date()

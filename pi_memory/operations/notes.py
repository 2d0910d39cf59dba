"""Reads the daily log, and keeps the scratchpad."""

from datetime import timedelta

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.errors import Ambiguous, BadInput, NotFound
from pi_memory.model.limits import STATEMENT_CHARS, check_text
from pi_memory.model.notes import Note, ScratchpadItem
from pi_memory.model.times import local, parse_time
from pi_memory.model.values import new_id


def daily(engine: Engine, day: str | None = None, *, decisions: bool = False) -> list[Note]:
    """Oldest first. `day` is a date, today or yesterday, in the user's own zone."""
    today = local(engine.now()).date()
    named = {"today": today, "yesterday": today - timedelta(days=1)}
    wanted = (named.get(day.lower()) or local(parse_time(day, typed=True)).date()) if day else None
    notes = [note for note in engine.store.notes.all(engine.place) if wanted in (None, note.day)]
    return sorted(
        (note for note in notes if note.decision or not decisions), key=lambda it: it.created_at
    )


def scratchpad(engine: Engine) -> list[ScratchpadItem]:
    return engine.store.scratchpad.all(engine.place)


def add_item(engine: Engine, text: str) -> ScratchpadItem:
    check_text(text, STATEMENT_CHARS, "scratchpad item")
    with engine.write():
        if not (text := engine.screen.clean(text).strip()):
            raise BadInput("That is recalled text, which is never stored again. Use your own.")
        item = ScratchpadItem(
            id=new_id("item"), scope=engine.place.scope, created_at=engine.now(), text=text
        )
        engine.store.scratchpad.add(item)
    return item


def tick_item(engine: Engine, which: str, *, done: bool) -> ScratchpadItem:
    """Mark the one item that has this id, or these words in it, as done or not done."""
    with engine.write():
        items = engine.store.scratchpad.all(engine.place, done=not done)
        wanted = which.strip().casefold()
        found = (
            [it for it in items if wanted in (it.id, it.text.casefold())][:1]
            or [it for it in items if wanted in it.text.casefold()]
            or [it for it in items if it.id.startswith((wanted, f"item_{wanted}"))]
        )
        if not found or not wanted:
            state = "open" if done else "finished"
            raise NotFound(f"No {state} item matches that. See `pi-memory scratchpad`.")
        if len(found) > 1:
            raise Ambiguous(f"{len(found)} items match that. Give more words, or the item's id.")
        engine.store.scratchpad.replace(item := replace(found[0], done=done))
    return item


def clear_done(engine: Engine) -> int:
    with engine.write():
        done = engine.store.scratchpad.all(engine.place, done=True)
        engine.store.scratchpad.remove(item.id for item in done)
    return len(done)

"""The daily log and the scratchpad."""

import re
from datetime import datetime

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.screen import clean
from pi_memory.model.errors import Ambiguous, BadInput, NotFound
from pi_memory.model.limits import STATEMENT_CHARS, WRITE_CHARS, check_text
from pi_memory.model.notes import Note, ScratchpadItem
from pi_memory.model.scope import Scope
from pi_memory.model.values import new_id
from pi_memory.text.marks import FORGOTTEN

DECISION = re.compile(r"(?<![\w#])#decision\b", re.IGNORECASE)


def add_note(
    engine: Engine, text: str, scope: Scope | None = None, at: datetime | None = None
) -> Note | None:
    """None when nothing is left once recalled and purged text is taken out."""
    check_text(text, WRITE_CHARS, "note")
    with engine.write():
        text = clean(engine, text).strip()
        if not text.replace(FORGOTTEN, "").strip():
            return None
        note = Note(
            id=new_id("note"),
            scope=scope or engine.place.scope,
            created_at=at or engine.now(),
            text=text,
            decision=bool(DECISION.search(text)),
        )
        engine.store.notes.add(note)
    return note


def add_item(engine: Engine, text: str) -> ScratchpadItem:
    check_text(text, STATEMENT_CHARS, "scratchpad item")
    with engine.write():
        if not (text := clean(engine, text).strip()):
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

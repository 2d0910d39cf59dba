"""The daily log."""

import re
from datetime import datetime

from pi_memory.engine import Engine
from pi_memory.model.limits import WRITE_CHARS, check_text
from pi_memory.model.notes import Note
from pi_memory.model.scope import Scope
from pi_memory.model.values import new_id
from pi_memory.text.marks import says_something

DECISION = re.compile(r"(?<![\w#])#decision\b", re.IGNORECASE)


def add_note(
    engine: Engine, text: str, scope: Scope | None = None, at: datetime | None = None
) -> Note | None:
    """None when nothing is left once recalled and purged text is taken out."""
    check_text(text, WRITE_CHARS, "note")
    with engine.write():
        text = engine.screen.clean(text).strip()
        if not says_something(text):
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

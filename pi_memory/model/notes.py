"""L3: the daily log and the scratchpad. Freely written, never authoritative."""

from datetime import date, datetime

from msgspec import Struct

from pi_memory.model.prose import Prose
from pi_memory.model.scope import Scope


class Note(Struct, frozen=True, kw_only=True):
    id: str
    scope: Scope
    created_at: datetime
    text: Prose[str]
    decision: bool = False

    @property
    def day(self) -> date:
        return self.created_at.astimezone().date()


class ScratchpadItem(Struct, frozen=True, kw_only=True):
    id: str
    scope: Scope
    created_at: datetime
    text: Prose[str]
    done: bool = False

"""L3: the daily log and the scratchpad. Freely written, never authoritative."""

from datetime import datetime

from msgspec import Struct

from pi_memory.model.scope import Scope


class Note(Struct, frozen=True, kw_only=True):
    id: str
    scope: Scope
    created_at: datetime
    text: str
    decision: bool = False


class ScratchpadItem(Struct, frozen=True, kw_only=True):
    id: str
    scope: Scope
    created_at: datetime
    text: str
    done: bool = False

"""All that a person has erased or kept off the record, as one value that can travel."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from pi_memory.model.conversation import Conversation
from pi_memory.model.enums import Redaction
from pi_memory.model.errors import PiMemoryError, StoreDamaged
from pi_memory.model.evidence import Evidence
from pi_memory.model.tombstone import Tombstone
from pi_memory.model.turn import PlacedTurn
from pi_memory.store import tables
from pi_memory.store.conversations import Conversations
from pi_memory.store.copies import check_store, scratch_copy
from pi_memory.store.database import Database
from pi_memory.store.driver import Access
from pi_memory.store.migrate import REVISIONS, revision_of
from pi_memory.store.rows import Rows
from pi_memory.store.tombstones import Tombstones
from pi_memory.store.turns import turns

T = TypeVar("T")


class Erasures(Struct, frozen=True, kw_only=True):
    """It holds none of the erased text."""

    tombstones: Sequence[Tombstone] = ()
    # Those without text.
    turns: Sequence[PlacedTurn] = ()
    # That which was deleted.
    evidence: Sequence[Evidence] = ()
    # Those with pauses.
    conversations: Sequence[Conversation] = ()
    # False when damage kept some of it from being read.
    whole: bool = True


def erasures_in(db: Database, *, salvage: bool = False) -> Erasures:
    """With `salvage`, a damaged table costs only its own part."""
    lost = []

    def read(part: Callable[[], list[T]]) -> list[T]:
        try:
            return part()
        except StoreDamaged:
            if not salvage:
                raise
            lost.append(part)
            return []

    def emptied() -> list[PlacedTurn]:
        found = db.rows(turns.select().where(turns.c.text == ""))
        return [msgspec.convert(row, PlacedTurn, from_attributes=True) for row in found]

    evidence = Rows(db, tables.evidence, Evidence, "evidence", "evidence")
    return Erasures(
        tombstones=read(Tombstones(db).all),
        turns=read(emptied),
        evidence=read(lambda: evidence.all(redaction=Redaction.DELETED)),
        conversations=read(Conversations(db).with_pauses),
        whole=not lost,
    )


def salvaged(path: Path) -> Erasures:
    """What can still be read of a file that may be damaged, or of an earlier schema."""
    try:
        check_store(path)
        with closing(Database(path, access=Access.READ)) as db:
            if revision_of(db) == REVISIONS[-1]:
                return erasures_in(db, salvage=True)
        with closing(scratch_copy(path)) as db:
            return erasures_in(db, salvage=True)
    except PiMemoryError:
        return Erasures(whole=False)

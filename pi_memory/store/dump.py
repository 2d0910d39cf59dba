"""Reads out, and puts back, what a whole export holds besides plain rows: history and turns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec
from msgspec import Struct

from pi_memory.model.record import Record
from pi_memory.model.turn import Arrival, PlacedTurn
from pi_memory.model.values import batches
from pi_memory.store.rows import stream
from pi_memory.store.store import Store
from pi_memory.store.tables import ledger, versions
from pi_memory.store.turns import turns

TURN_KEY = "turn_key"


class VersionMade(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The version of a record that the op at `position` made."""

    record_id: str
    version: int
    position: int
    # It was part of a purge, and erased the versions before it.
    erases: bool = False
    # None for a version that was erased, and for the latest, which is the record itself.
    record: Record | None = None


class Application(Struct, frozen=True, kw_only=True):
    """One entry of the ledger, without the salts and hashes that are one store's own."""

    patch_id: str
    at: datetime
    approved_by: str
    changes: tuple[VersionMade, ...] = ()


def history(store: Store) -> list[Application]:
    latest = {row[0]: row[1] for row in store.db.rows("SELECT id, version FROM memories")}
    changes: dict[int, list[VersionMade]] = defaultdict(list)
    for row in stream(store.db, versions, list(versions.c)):
        is_past = row.state and row.version != latest.get(row.record_id)
        changes[row.entry].append(
            VersionMade(
                record_id=row.record_id,
                version=row.version,
                position=row.position,
                erases=row.erases,
                record=store.ledger.decode(row.state) if is_past else None,
            )
        )
    return [
        Application(
            patch_id=row.patch_id,
            at=row.at,
            approved_by=row.approved_by,
            changes=tuple(changes[row.seq]),
        )
        for row in stream(store.db, ledger, list(ledger.c))
    ]


def lineages(store: Store) -> dict[str, list[str]]:
    """For each record, the patch that made each of its versions."""
    found: dict[str, list[str]] = defaultdict(list)
    for record_id, patch_id in store.db.rows(
        "SELECT record_id, patch_id FROM versions JOIN ledger ON ledger.seq = entry "
        "ORDER BY versions.seq"
    ):
        found[record_id].append(patch_id)
    return dict(found)


def all_turns(store: Store) -> Iterator[PlacedTurn]:
    """Forgotten ones too, whose empty rows keep a transcript from bringing them back."""
    for row in stream(
        store.db, turns, list(turns.c), store.turns.unexpired() | (turns.c.text == "")
    ):
        yield msgspec.convert(row, PlacedTurn, from_attributes=True)


def unknown_turns(store: Store, arriving: Iterable[PlacedTurn]) -> list[PlacedTurn]:
    """Ids depend on a store's key, so a turn is also known by its place in its conversation."""
    seen = {name for turn in all_turns(store) for name in _names(turn)}
    new = [turn for turn in arriving if seen.isdisjoint(_names(turn))]
    erased = store.turns.erased([Arrival(turn, turn.wording or "") for turn in new])
    return [turn for turn in new if turn.id not in erased]


def add_turns(store: Store, arriving: Iterable[PlacedTurn], key: str | None) -> None:
    """A store without turns takes on their key, so that it knows them in a transcript."""
    last = store.db.scalar("SELECT max(seq) FROM turns") or 0
    if key and not last:
        store.meta.set(TURN_KEY, key)
    for batch in batches(enumerate(arriving, last + 1)):
        rows = [msgspec.structs.asdict(turn) | {"seq": seq} for seq, turn in batch]
        store.db.rows(turns.insert().prefix_with("OR IGNORE"), rows)
    store.turns.reindex(
        seq for (seq,) in store.db.rows("SELECT seq FROM turns WHERE seq > ?", (last,))
    )


def _names(turn: PlacedTurn) -> list[tuple[object, ...]]:
    shelf = (turn.profile, turn.resource, turn.project)
    names: list[tuple[object, ...]] = [(*shelf, id_) for id_ in (turn.id, turn.twin) if id_]
    if turn.turn_id or turn.time:
        names.append((*shelf, turn.conversation, turn.role, turn.turn_id, turn.time))
    return names

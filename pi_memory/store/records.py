"""The table `memories`, with its two indexes."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Integer, and_, func, select

from pi_memory.model.enums import Status
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Place
from pi_memory.model.values import batches
from pi_memory.store import tables
from pi_memory.store.database import Database
from pi_memory.store.keywords import KeywordIndex
from pi_memory.store.rows import Rows, shelf_of
from pi_memory.store.vectors import VectorIndex
from pi_memory.text.normalise import text_key
from pi_memory.text.terms import terms


def terms_of(statement: Statement) -> list[str]:
    return terms(" ".join((statement.passage, *statement.tags)), stop_words=True)


class Cued(NamedTuple):
    applies_when: tuple[str, ...]
    paths: tuple[str, ...]
    seqs: tuple[int, ...]


class Records(Rows[Record]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, tables.memories, Record, "record", "list")
        self.keywords = KeywordIndex(db, "record_terms")
        self.vectors = VectorIndex(db, "record")
        # How many this process has given new text, and so a vector to wait for.
        self.indexed = 0

    def save(self, records: Sequence[Record], before: dict[str, Record]) -> None:
        """Write new and changed records, and index them. Triggers allow it only within a patch."""
        self.add(*(record for record in records if record.id not in before))
        self.replace(*(record for record in records if record.id in before))
        seqs = self.seqs(record.id for record in records)
        purged = [seqs[record.id] for record in records if record.is_purged]
        self.keywords.remove(purged)
        self.vectors.remove(purged)
        moved = {
            seqs[record.id]: record
            for record in records
            if not record.is_purged and _indexed(record) != _indexed(before.get(record.id))
        }
        self._index(moved)
        self.indexed += len(moved)

    def reindex(self) -> None:
        """Rebuild the keyword index from the records, and queue any vector that is missing."""
        self.keywords.remove(self.keywords.seqs())
        unclaimed = self.vectors.seqs()
        for batch in batches(seq for (seq,) in self.db.rows(select(self.table.c.seq))):
            live = {seq: record for seq, record in self.at(batch).items() if not record.is_purged}
            self.keywords.put((seq, shelf_of(it.scope), terms_of(it)) for seq, it in live.items())
            known = self.vectors.get(live) if self.db.has_vectors else unclaimed
            self.vectors.expect(
                (seq, shelf_of(record.scope)) for seq, record in live.items() if seq not in known
            )
            unclaimed.difference_update(live)
        self.vectors.remove(unclaimed)

    def at(self, seqs: Iterable[int]) -> dict[int, Record]:
        return {row.seq: self.from_row(row) for row in self.among("seq", seqs)}

    def passages(self, seqs: Iterable[int]) -> dict[int, str]:
        return {seq: record.passage for seq, record in self.at(seqs).items()}

    def seqs(self, ids: Iterable[str]) -> dict[str, int]:
        query = "SELECT id, seq FROM memories WHERE id IN (SELECT value FROM json_each(?))"
        return {
            id_: seq
            for batch in batches(ids)
            for id_, seq in self.db.rows(query, (msgspec.json.encode(batch).decode(),))
        }

    def saying(self, texts: Iterable[str]) -> list[Record]:
        """The records, of any scope and status, that equal one of the texts once normalised."""
        rows = self.among("text_key", {text_key(text) for text in texts})
        return [self.from_row(row) for row in sorted(rows, key=lambda row: row.seq)]

    def keys_in_doubt(self, ids: Collection[str]) -> set[str]:
        """The `text_key` of each contested record, in any scope, and of each of these."""
        found = self.db.rows(
            "SELECT text_key FROM memories INDEXED BY memories_contested "
            "WHERE status = 'contested' UNION ALL "
            "SELECT text_key FROM memories WHERE id IN (SELECT value FROM json_each(?))",
            (msgspec.json.encode(list(ids)).decode(),),
        )
        return {key for (key,) in found}

    def by_claim(self, ids: Collection[str]) -> list[str]:
        """The ids of these records: the narrowest first, then the surest, then the newest."""
        found = self.db.rows(
            "SELECT id FROM memories WHERE id IN (SELECT value FROM json_each(?)) ORDER BY "
            "applies_when = '[]', paths = '[]', confidence DESC, updated_at DESC, id",
            (msgspec.json.encode(list(ids)).decode(),),
        )
        return [id_ for (id_,) in found]

    def outline(self, place: Place) -> list[tuple[str, str, bool]]:
        """Of each current record here, oldest first: its id, its text and whether it is guarded."""
        where, parameters = self.where(place)
        found = self.db.rows(
            f"SELECT id, text, guards != '[]' FROM memories WHERE {where} "
            "AND status IN ('active', 'contested') ORDER BY seq",
            parameters,
        )
        return [(id_, text, bool(guarded)) for id_, text, guarded in found]

    def standing(self, place: Place) -> list[Record]:
        # Spelled as in the partial index, or SQLite could not use it.
        found = self.db.rows(
            "SELECT seq FROM memories INDEXED BY memories_standing "
            "WHERE (layer = 'L1' OR pinned) AND status = 'active' "
            "AND profile = ? AND resource = ? AND ifnull(project, ?) = ?",
            (place.profile, place.resource, place.project, place.project),
        )
        return [record for _, record in sorted(self.at(seq for (seq,) in found).items())]

    def guarded(self, place: Place) -> list[Record]:
        """Those with a guard, in any of this user's projects and of any status."""
        found = self.db.rows(
            "SELECT seq FROM memories INDEXED BY memories_guarded WHERE guards != '[]' "
            "AND profile = ? AND resource = ?",
            (place.profile, place.resource),
        )
        return [record for _, record in sorted(self.at(seq for (seq,) in found).items())]

    def cued(self, place: Place) -> list[Cued]:
        """The records here that have cues or path globs, grouped by them."""
        found = self.db.rows(
            "SELECT json_array(json(applies_when), json(paths), json_group_array(seq)) "
            "FROM memories INDEXED BY memories_cued WHERE (applies_when != '[]' OR paths != '[]') "
            "AND (project = ? OR project IS NULL) AND profile = ? AND resource = ? "
            "GROUP BY applies_when, paths",
            (place.project, place.profile, place.resource),
        )
        return [msgspec.json.decode(row, type=Cued) for (row,) in found]

    def changed_since(self, place: Place, moment: datetime) -> list[Record]:
        """Those that existed at that moment and have changed since, wherever they are now."""
        column = self.table.c
        mine = (column.profile == place.profile, column.resource == place.resource)
        return self.select(*mine, column.created_at <= moment, column.updated_at > moment)

    def census(self, place: Place) -> list[tuple[bool, Status, int]]:
        """How many records there are, by whether they are visible here and by status."""
        here = and_(*self.visible(place)).cast(Integer)
        query = select(here, self.table.c.status, func.count()).group_by(here, self.table.c.status)
        return [(bool(row[0]), Status(row[1]), row[2]) for row in self.db.rows(query)]

    def evidence_in_use(self, besides: Collection[str]) -> set[str]:
        """The ids of the evidence that records other than these rest on."""
        found = self.db.rows("SELECT memories.id, value FROM memories, json_each(evidence_ids)")
        return {evidence_id for record_id, evidence_id in found if record_id not in besides}

    def resting_on(self, evidence_ids: Collection[str]) -> set[str]:
        found = self.db.rows("SELECT memories.id, value FROM memories, json_each(evidence_ids)")
        return {record_id for record_id, evidence_id in found if evidence_id in evidence_ids}

    def _index(self, records: dict[int, Record]) -> None:
        shelved = [(seq, shelf_of(record.scope), record) for seq, record in records.items()]
        self.keywords.put((seq, shelf, terms_of(record)) for seq, shelf, record in shelved)
        self.vectors.expect((seq, shelf) for seq, shelf, _ in shelved)


def _indexed(record: Record | None) -> Any:
    return record and (record.passage, record.tags, record.scope.shelf)

"""The inbox."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from typing import TYPE_CHECKING, Any

import msgspec
from sqlalchemy import Boolean, func, literal_column, select

from pi_memory.model.enums import CandidateStatus
from pi_memory.model.inbox import Candidate
from pi_memory.model.scope import Place
from pi_memory.store import tables
from pi_memory.store.database import Database
from pi_memory.store.rows import Rows
from pi_memory.store.vectors import pack, unpack
from pi_memory.text.normalise import text_key

if TYPE_CHECKING:
    from pi_memory.text.embedder import Vector

_SAID = """EXISTS (
    SELECT 1 FROM json_each(candidates.evidence_ids) AS cited
    JOIN evidence ON evidence.id = cited.value WHERE instr(evidence.source, 'conversation ')
)"""


class Candidates(Rows[Candidate]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, tables.candidates, Candidate, "candidate", "inbox")

    def pending(self, place: Place | None) -> list[Candidate]:
        return self.all(place, status=CandidateStatus.NEW)

    def waiting(self, place: Place) -> tuple[int, datetime | None]:
        """How many are pending, and since when the oldest has been."""
        column = self.table.c
        query = select(func.count(), func.min(column.created_at)).where(
            *self.visible(place), column.status == CandidateStatus.NEW
        )
        count, oldest = self.db.rows(query)[0]
        return count, oldest

    def saying(self, text: str) -> list[Candidate]:
        """Those of any scope and status that equal the text once normalised."""
        return self.all(text_key=text_key(text))

    def live(self, place: Place, limit: int) -> list[tuple[Candidate, Vector | None]]:
        """The newest pending ones in the user's own words, each with its vector if it has one."""
        where, parameters = self.where(place, status=CandidateStatus.NEW, live=True)
        return [
            (self.from_row(row), unpack(row.vector) if row.vector else None)
            for row in self.matching(f"{where} ORDER BY seq DESC LIMIT ?", *parameters, limit)
        ]

    def unapproved(self, place: Place, limit: int) -> list[Candidate]:
        """The newest that wait or were rejected."""
        unapproved = self.table.c.status != CandidateStatus.PATCHED
        return self.select(*self.visible(place), unapproved, limit=limit, latest_by="seq")

    def said(self, place: Place, limit: int) -> list[Candidate]:
        """The newest that rest on someone's words in a conversation, and were not rejected."""
        kept, said = self.table.c.status != CandidateStatus.REJECTED, literal_column(_SAID, Boolean)
        return self.select(*self.visible(place), kept, said, limit=limit, latest_by="seq")

    def disputed(self, place: Place) -> set[str]:
        """The ids of the records that the user has taken back, and not yet retired."""
        found = self.all(place, status=CandidateStatus.NEW, live=True, disputes=True)
        return {candidate.replaces for candidate in found if candidate.replaces}

    def amend(self, *values: Candidate) -> None:
        """Like `replace`, for a change that leaves the text, and so the vector, as it is."""
        for value in values:
            row = {name: it for name, it in self.to_row(value).items() if name != "vector"}
            self.db.rows(self.table.update().where(self.table.c.id == value.id).values(row))

    def set_vector(self, candidate_id: str, vector: Vector) -> None:
        self.db.rows("UPDATE candidates SET vector = ? WHERE id = ?", (pack(vector), candidate_id))

    def unlink(self, record_ids: Collection[str]) -> None:
        """Have none resemble or replace these records, which are gone."""
        ids = msgspec.json.encode(list(record_ids)).decode()
        among = "IN (SELECT value FROM json_each(?))"
        self.db.rows(f"UPDATE candidates SET replaces = NULL WHERE replaces {among}", (ids,))
        matched = f"""json_extract("match", '$.record_id') {among}"""
        self.db.rows(f"""UPDATE candidates SET "match" = '{{}}' WHERE {matched}""", (ids,))

    def drop_vectors(self) -> None:
        self.db.rows("UPDATE candidates SET vector = NULL WHERE vector IS NOT NULL")

    def to_row(self, value: Candidate) -> dict[str, Any]:
        row = super().to_row(value)
        # A copy of the matched record's text would outlive an edit or a purge of that record.
        row["match"]["text"] = None
        return row | {"vector": None}

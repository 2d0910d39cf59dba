"""What an import will add besides records, and what stays out. Merge and restoration share it."""

from collections.abc import Iterable, Sequence
from datetime import time
from functools import lru_cache
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine.screen import Screen, refuse_secret
from pi_memory.exchange.bundle import Bundle
from pi_memory.exchange.stores.report import ImportReport
from pi_memory.model.errors import BadInput, Refused
from pi_memory.model.evidence import Evidence, Reinforcement
from pi_memory.model.inbox import Candidate, Inquiry
from pi_memory.model.limits import EXCERPT_CHARS, STATEMENT_CHARS, WRITE_CHARS
from pi_memory.model.notes import Note, ScratchpadItem
from pi_memory.model.record import Record
from pi_memory.model.times import start_of
from pi_memory.model.values import map_text, new_id
from pi_memory.store.rows import Rows
from pi_memory.store.store import Store
from pi_memory.text.marks import says_something
from pi_memory.text.secrets.scan import redact

V = TypeVar("V", bound=Struct)
Row = TypeVar("Row", Evidence, Inquiry, Reinforcement)
Jotting = TypeVar("Jotting", Note, ScratchpadItem)


class ImportPlan:
    """Nothing is written before `store_rows`. An `exact` plan keeps ids and lengths."""

    def __init__(
        self, store: Store, bundle: Bundle, screen: Screen, report: ImportReport, exact: bool
    ) -> None:
        self.screen = screen
        # The ids of the records and candidates that stay out.
        self.out: set[str | None] = set()
        self._store = store
        self._bundle = bundle
        self._report = report
        self._exact = exact
        self._rows: list[tuple[Rows[Any], Sequence[Any]]] = []
        # A file can hide a secret in any field. Ids, scopes and tags come again and again.
        self._refuse_secret = lru_cache(maxsize=4096)(refuse_secret)
        self._redact = lru_cache(maxsize=4096)(redact)

    def check(self, statement: Record | Candidate, *, in_force: bool) -> None:
        map_text(statement, self._refuse_secret)
        if not (isinstance(statement, Record) and statement.is_purged):
            self.screen.check(statement, in_force=in_force)

    def admits(
        self, statement: Record | Candidate, in_force: bool, past: Iterable[Record] = ()
    ) -> bool:
        """`past` holds the earlier versions that would come in with a record."""
        try:
            self.check(statement, in_force=in_force)
            for earlier in past:
                self.check(earlier, in_force=False)
        except (BadInput, Refused) as error:
            return self.refuse(statement, str(error))
        return True

    def refuse(self, statement: Record | Candidate, problem: str) -> bool:
        self._report.problems.append(f"{statement.id}: {problem}")
        self.out.add(statement.id)
        return False

    def leave_out_restatements(self) -> None:
        """A candidate that became a record which stays out, or rewords one, stays out with it."""
        self.out |= {
            candidate.id
            for candidate in self._bundle.candidates
            if not self.out.isdisjoint((candidate.record_id, candidate.match.reworded_id))
        }

    def cleaned(self, row: V, limit: int = WRITE_CHARS) -> V:
        return self.screen.clean_row(map_text(row, self._redact), None if self._exact else limit)

    def add(self, table: Rows[V], rows: Sequence[V]) -> None:
        self._rows.append((table, rows))

    def add_evidence(
        self, kind: str, found: Sequence[Evidence], past: Iterable[Record] = ()
    ) -> None:
        """Without what only the statements that stay out rest on."""
        # The evidence of a record that was purged at its source has been erased there.
        records = (record for record in self._bundle.records if not record.is_purged)
        statements: list[Record | Candidate] = [*records, *past]
        statements += self._bundle.candidates
        orphans = {id_ for each in statements if each.id in self.out for id_ in each.evidence_ids}
        orphans -= {
            id_ for each in statements if each.id not in self.out for id_ in each.evidence_ids
        }
        self._add_unknown(kind, self._store.evidence, found, orphans, EXCERPT_CHARS)

    def add_remarks(self, inquiries: Sequence[Inquiry], mine: bool = True) -> None:
        """Inquiries and reinforcements, without those about a record that stays out."""
        store = self._store
        # A repeat puts a record in the briefing, so someone else's is only a confirmation.
        events = [replace(it, repeat=it.repeat and mine) for it in self._bundle.reinforcements]
        moot = {it.id for it in inquiries if self.out.intersection((*it.record_ids, it.settled_by))}
        self._add_unknown("inquiries", store.inquiries, inquiries, moot, STATEMENT_CHARS)
        moot = {event.id for event in events if event.record_id in self.out}
        self._add_unknown("reinforcements", store.reinforcements, events, moot, STATEMENT_CHARS)

    def add_notes(self) -> None:
        self._add_unsaid("notes", self._store.notes, self._bundle.notes, "note")
        self._add_unsaid("scratchpad", self._store.scratchpad, self._bundle.scratchpad, "item")

    def add_sightings(self) -> None:
        """Only for rules of which this store has seen nothing later, as their order counts."""
        table, found = self._store.sightings, self._bundle.sightings
        ids = {it.id for it in found}
        known = {it.id: it for it in table.stream()}
        apart = {(it.scope, it.rule) for it in known.values() if it.id not in ids}
        out = self.out - {None}
        new = (it for it in found if it.id not in known and (it.scope, it.rule) not in apart)
        self.add(
            table,
            [self.cleaned(it) for it in new if out.isdisjoint((it.record_id, it.candidate_id))],
        )

    def store_rows(self) -> None:
        """Call within the write in which it was planned."""
        for table, rows in self._rows:
            if rows:
                table.add(*rows)

    def _add_unknown(
        self, kind: str, table: Rows[Row], found: Sequence[Row], unwanted: set[str], limit: int
    ) -> None:
        known = table.get_many(row.id for row in found)
        new = [row for row in found if row.id not in known and row.id not in unwanted]
        self.add(table, [self.cleaned(row, limit) for row in new])
        self._report.count(kind, found=len(found), added=len(new), known=len(known))

    def _add_unsaid(
        self, kind: str, table: Rows[Jotting], found: Sequence[Jotting], prefix: str
    ) -> None:
        """One may have had no id, or have been given another, so it is known by what it says."""

        def name(row: Jotting) -> object:
            return (row.created_at, row.text) if isinstance(row, Note) else row.text

        known = table.get_many(row.id for row in found if self._exact)
        said = {name(row) for row in table.stream() if row.id not in known}
        # Version 1.0 put a day's log at midnight in UTC, and not in the user's zone.
        for row in table.stream() if not self._exact else ():
            if isinstance(row, Note) and row.created_at.time() == time.min:
                said.add((start_of(row.created_at.date()), row.text))
        rows = [self.cleaned(row) for row in found if row.id not in known]
        rows = [row for row in rows if says_something(row.text) or self._exact]
        new = [row for row in rows if name(row) not in said]
        self.add(table, new if self._exact else [replace(row, id=new_id(prefix)) for row in new])
        stored = len(known) + len(rows) - len(new)
        self._report.count(kind, found=len(found), added=len(new), known=stored)

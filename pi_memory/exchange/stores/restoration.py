"""Restores a person's own JSON export, history and all, into any store."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.bundle import Bundle
from pi_memory.exchange.sieve import Sieve, restates
from pi_memory.exchange.stores.ids import is_plain, unsaid
from pi_memory.exchange.stores.report import ImportReport
from pi_memory.govern.evidence import erased
from pi_memory.govern.forgetting.purge import enforce
from pi_memory.govern.patches.audit import audit
from pi_memory.govern.patches.replay import replay
from pi_memory.model.enums import CandidateStatus, DeletionMode, OpStatus, Redaction
from pi_memory.model.errors import BadInput, Refused
from pi_memory.model.inbox import Candidate
from pi_memory.model.patch import Op, Patch
from pi_memory.model.record import Record, Statement
from pi_memory.model.values import map_text
from pi_memory.model.wording import count
from pi_memory.store import dump
from pi_memory.store.dump import Application, VersionMade
from pi_memory.text.secrets.scan import redact

_JOTTINGS = ("notes", "scratchpad")
_ROWS = ("evidence", "candidates", "inquiries", "reinforcements", *_JOTTINGS)


class Restoration:
    """A record moves forward only if all that happened to it here has happened in the file too."""

    def __init__(self, engine: Engine, bundle: Bundle) -> None:
        self._engine = engine
        self._store = engine.store
        self._bundle = bundle
        self._versions: dict[str, list[tuple[str, VersionMade]]] = defaultdict(list)
        for application in bundle.history:
            for change in application.changes:
                self._versions[change.record_id].append((application.patch_id, change))
        self._check()

    def plan(self, report: ImportReport) -> None:
        """Decide on every row, and write nothing."""
        bundle, store = self._bundle, self._store
        self._report = report
        local, theirs = store.tombstones.all(), set(bundle.tombstones)
        self._sieve = Sieve([it for it in local if it not in theirs], bundle.tombstones)
        self._was_empty = not (
            any(getattr(store, name).count() for name in ("records", "patches", *_ROWS))
            or next(dump.all_turns(store), None)
        )
        # The records to bring forward, each with the number of its versions that are here.
        self._records: dict[str, Record] = {}
        self._have: dict[str, int] = {}
        # The ids of what stays out, and of the records whose history here is not the file's.
        self._out: set[str] = set()
        self._apart: set[str] = set()
        self._plan_records()
        self._plan_tombstones({it.id for it in local})
        self._plan_rows()
        self._plan_history()
        turns = dump.unknown_turns(store, bundle.turns) if bundle.turns else []
        self._turns = [self._sieve.cleaned(turn, None) for turn in turns]
        found = len(bundle.turns)
        report.count("turns", found=found, added=len(turns), known=found - len(turns))

    def apply(self) -> None:
        """Call within the write in which it was planned."""
        engine, store = self._engine, self._store
        # Purges first, to sweep what is here. Deletions last, as the history may carry them out.
        purges = [it for it in self._tombstones if it.mode is DeletionMode.PRIVACY_PURGE]
        if purges and not self._was_empty:
            enforce(engine, purges)
            self.plan(replace(self._report, counts={}, problems=[]))
        self._settle_rows()
        for name, rows in self._rows.items():
            getattr(store, name).add(*rows)
        replay(engine, self._patches, self._history, self._records)
        dump.add_turns(store, self._turns, self._bundle.turn_key)
        if self._was_empty:
            store.tombstones.add(*self._tombstones)
        elif self._tombstones:
            enforce(engine, self._tombstones)
        if self._history and (faults := audit(engine)):
            raise BadInput(
                f"With this file the store would fail verification: {faults[0]} Nothing was "
                "imported. Run `pi-memory verify`, or import the file without --as-mine."
            )

    def _check(self) -> None:
        bundle = self._bundle
        patches = {patch.id for patch in bundle.patches}
        fits = all(it.patch_id in patches for it in bundle.history) and all(
            len({it.id for it in rows}) == len(rows)
            for rows in (
                getattr(bundle, name) for name in ("records", "patches", "tombstones", *_ROWS)
            )
        )
        misfit = next((it for it in bundle.records if not self._fits(it)), None)
        if misfit or not fits:
            what = redact(misfit.id)[:80] if misfit else "its rows"
            raise BadInput(
                f"The file's history does not account for {what}, so it was changed after its "
                "export. Import it without --as-mine."
            )

    def _fits(self, record: Record) -> bool:
        changes = [change for _, change in self._versions.get(record.id, ())]
        kept_from = max((it.version for it in changes if it.erases), default=1)
        return (
            is_plain(record.id, "mem")
            and len(changes) == record.version > 0
            and all(it.version == number for number, it in enumerate(changes, 1))
            and changes[-1].record is None
            and all(
                it.record and (it.record.id, it.record.version) == (record.id, it.version)
                for it in changes[kept_from - 1 : -1]
            )
        )

    def _plan_records(self) -> None:
        records, report = self._bundle.records, self._report
        lineages = dump.lineages(self._store)
        here = self._store.records.get_many(it.id for it in records)
        known = 0
        for record in records:
            versions, ours = self._versions[record.id], lineages.get(record.id, [])
            theirs = [patch_id for patch_id, _ in versions]
            if len(theirs) > len(ours) and theirs[: len(ours)] == ours:
                past = [it.record for _, it in versions[len(ours) :] if it.record]
                if self._passes(record.id, record, record.is_current, past):
                    self._records[record.id], self._have[record.id] = record, len(ours)
                continue
            known += 1
            local = here[record.id]
            if local.is_purged:
                self._out.add(record.id)
            if theirs != ours:
                self._apart.add(record.id)
            differs = (local.text, local.status) != (record.text, record.status)
            if ours[: len(theirs)] != theirs and differs and not local.is_purged:
                report.problems.append(
                    f"{record.id} was changed both here and in the file, and stays as it is here."
                )
        report.count("records", found=len(records), added=len(self._records), known=known)

    def _passes(
        self, id_: str, statement: Statement, in_force: bool, past: Sequence[Record] = ()
    ) -> bool:
        try:
            self._sieve.check(statement, in_force=in_force)
            for earlier in past:
                self._sieve.check(earlier, in_force=False)
        except (BadInput, Refused) as error:
            self._report.problems.append(f"{id_}: {error}")
            self._out.add(id_)
            return False
        return True

    def _plan_tombstones(self, known: set[str]) -> None:
        """A deletion that was undone here since must not be carried out again."""
        found = self._bundle.tombstones
        self._tombstones = [
            self._sieve.cleaned(it)
            for it in found
            if it.id not in known
            if it.mode is DeletionMode.PRIVACY_PURGE or it.record_id not in self._apart
        ]
        purges = sum(it.mode is DeletionMode.PRIVACY_PURGE for it in self._tombstones)
        if purges and self._report.dry_run and not self._was_empty:
            self._report.problems.append(
                f"--apply also carries out the file's {count(purges, 'purge')} here, for good."
            )
        added = len(self._tombstones)
        self._report.count("tombstones", found=len(found), added=added, known=len(found) - added)

    def _plan_rows(self) -> None:
        bundle, out = self._bundle, self._out
        known = {
            name: getattr(self._store, name).get_many(it.id for it in getattr(bundle, name))
            for name in _ROWS
        }
        new: dict[str, list[Any]] = {
            name: [it for it in getattr(bundle, name) if it.id not in known[name]] for name in _ROWS
        }
        out.update([it.id for it in bundle.candidates if restates(it, out)])
        candidates = [
            it
            for it in new["candidates"]
            if it.id not in out and self._passes(it.id, it, it.status is CandidateStatus.NEW)
        ]
        unwanted = self._evidence_left_over()
        new["evidence"] = [it for it in new["evidence"] if it.id not in unwanted]
        new["inquiries"] = [
            it for it in new["inquiries"] if out.isdisjoint((*it.record_ids, it.settled_by))
        ]
        new["reinforcements"] = [it for it in new["reinforcements"] if it.record_id not in out]
        self._rows = {
            name: [self._sieve.cleaned(it) for it in new[name]]
            for name in _ROWS
            if name != "candidates"
        }
        self._rows["candidates"] = candidates
        for name in _ROWS:
            rows, theirs = self._rows[name], getattr(bundle, name)
            if name in _JOTTINGS:
                # A plain import of this file gave them other ids.
                here = getattr(self._store, name).stream()
                self._rows[name] = unsaid(rows, (it for it in here if it.id not in known[name]))
            added = len(self._rows[name])
            stored = len(known[name]) + len(rows) - added
            self._report.count(name, found=len(theirs), added=added, known=stored)

    def _evidence_left_over(self) -> set[str]:
        """The evidence that only statements which stay out rest on."""
        past = (
            it.record for versions in self._versions.values() for _, it in versions if it.record
        )
        statements: list[Record | Candidate] = [*self._bundle.records, *past]
        statements += self._bundle.candidates
        out = {id_ for it in statements if it.id in self._out for id_ in it.evidence_ids}
        return out.difference(*(it.evidence_ids for it in statements if it.id not in self._out))

    def _settle_rows(self) -> None:
        """Rows that are here too, and that have been settled or withdrawn there since."""
        store, bundle = self._store, self._bundle
        settled = {op.candidate_id for patch in self._patches for op in patch.ops}
        for theirs in bundle.candidates:
            ours = store.candidates.get(theirs.id) if theirs.id in settled else None
            if ours and ours.status is CandidateStatus.NEW and theirs.status is not ours.status:
                store.candidates.replace(
                    replace(ours, status=theirs.status, record_id=theirs.record_id)
                )
        asked = store.inquiries.get_many(it.id for it in bundle.inquiries)
        later = (
            it
            for it in bundle.inquiries
            if it.id in asked and it.updated_at > asked[it.id].updated_at
        )
        store.inquiries.replace(*map(self._sieve.cleaned, later))
        withdrawn = (it.id for it in bundle.evidence if it.redaction is Redaction.DELETED)
        found = store.evidence.get_many(withdrawn).values()
        store.evidence.replace(*(erased(it, Redaction.DELETED) for it in found))

    def _plan_history(self) -> None:
        bundle = self._bundle
        known = self._store.patches.get_many(it.id for it in bundle.patches)
        self._history: list[Application] = []
        for application in bundle.history:
            changes = tuple(
                it
                for it in application.changes
                if it.record_id in self._records and it.version > self._have[it.record_id]
            )
            if changes or not (application.changes or application.patch_id in known):
                header = self._sieve.cleaned(replace(application, changes=()))
                self._history.append(replace(header, changes=changes))
        replayed = {it.patch_id for it in self._history}
        unapplied = {it.id for it in bundle.patches} - {it.patch_id for it in bundle.history}
        wanted = replayed | (unapplied - known.keys())
        self._patches = [self._patch(it) for it in bundle.patches if it.id in wanted]
        added = len(wanted - known.keys())
        self._report.count("patches", found=len(bundle.patches), added=added, known=len(known))

    def _patch(self, patch: Patch) -> Patch:
        header = self._sieve.cleaned(replace(patch, ops=()))
        return replace(header, ops=tuple(map(self._op, patch.ops)))

    def _op(self, op: Op) -> Op:
        """An op that is about something that stays out keeps its place, but not what it held."""
        bare = self._sieve.cleaned(replace(op, record=None, changes={}))
        if self._out.isdisjoint((op.record_id, op.candidate_id, op.record and op.record.id)):
            with suppress(BadInput, Refused):
                if op.record and op.record != self._records.get(op.record.id):
                    self._sieve.check(op.record, in_force=False)
                map_text(op.changes, self._sieve.check_text)
                return replace(bare, record=op.record, changes=op.changes)
        status = OpStatus.BLOCKED if op.status is OpStatus.PENDING else op.status
        return replace(bare, reason="", status=status, problem="What it held was not imported.")

"""Restores a person's own JSON export, history and all, into any store."""

from collections import defaultdict
from contextlib import suppress

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.screen import Screen, refuse_secret
from pi_memory.exchange.bundle import Bundle
from pi_memory.exchange.stores.ids import is_plain
from pi_memory.exchange.stores.plan import ImportPlan
from pi_memory.exchange.stores.report import ImportReport
from pi_memory.govern.evidence import erased
from pi_memory.govern.forgetting.enforce import enforce
from pi_memory.govern.patches.audit import audit
from pi_memory.govern.patches.replay import replay
from pi_memory.model.enums import CandidateStatus, DeletionMode, OpStatus, Redaction
from pi_memory.model.errors import BadInput, Refused
from pi_memory.model.patch import Op, Patch
from pi_memory.model.record import Record
from pi_memory.model.tombstone import Tombstone
from pi_memory.model.values import map_text
from pi_memory.model.wording import count
from pi_memory.store import dump
from pi_memory.store.dump import Application, VersionMade
from pi_memory.store.erasures import Erasures, erasures_in
from pi_memory.text.secrets.scan import redact

_ROWS = (
    "evidence",
    "candidates",
    "inquiries",
    "reinforcements",
    "notes",
    "scratchpad",
    "sightings",
)


class Restoration:
    """A record moves forward only if all that happened to it here has happened in the file too."""

    def __init__(self, engine: Engine, bundle: Bundle, report: ImportReport) -> None:
        """Decides on every row, and writes nothing."""
        store = engine.store
        self._engine, self._store, self._bundle, self._report = engine, store, bundle, report
        self._versions: dict[str, list[tuple[str, VersionMade]]] = defaultdict(list)
        for application in bundle.history:
            for change in application.changes:
                self._versions[change.record_id].append((application.patch_id, change))
        self._check()
        local, theirs = store.tombstones.all(), set(bundle.tombstones)
        screen = Screen([it for it in local if it not in theirs], bundle.tombstones)
        self._plan = ImportPlan(store, bundle, screen, report, exact=True)
        self._was_empty = store.is_empty()
        # The records to bring forward, each with the number of its versions that are here.
        self._records: dict[str, Record] = {}
        self._have: dict[str, int] = {}
        # The ids of the records whose history here is not the file's.
        self._apart: set[str] = set()
        self._plan_records()
        self._tombstones = self._plan_tombstones({tombstone.id for tombstone in local})
        self._plan_rows()
        self._history, self._patches = self._plan_history()
        turns = dump.unknown_turns(store, bundle.turns) if bundle.turns else []
        self._turns = [self._plan.cleaned(turn) for turn in turns]
        found = len(bundle.turns)
        report.count("turns", found=found, added=len(turns), known=found - len(turns))

    def apply(self) -> None:
        """Call within the write in which it was planned."""
        # Purges first, to sweep what is here. Deletions last, as the history may carry them out.
        purges = [it for it in self._tombstones if it.mode is DeletionMode.PRIVACY_PURGE]
        if purges and not self._was_empty:
            enforce(self._engine, Erasures(tombstones=purges))
            unreported = replace(self._report, counts={}, problems=[])
            Restoration(self._engine, self._bundle, unreported)._write()
        else:
            self._write()

    def _write(self) -> None:
        engine, store = self._engine, self._store
        self._settle_rows()
        self._plan.store_rows()
        replay(engine, self._patches, self._history, self._records)
        dump.add_turns(store, self._turns, self._bundle.turn_key)
        if self._was_empty:
            store.tombstones.add(*self._tombstones)
        # The file's erasures reach what was here, and this store's reach what the file brought.
        ours, bundle = erasures_in(store.db), self._bundle
        erasures = Erasures(
            tombstones=self._tombstones,
            turns=[it for it in (*ours.turns, *bundle.turns) if it.forgotten and not it.text],
            conversations=[*ours.conversations, *map(self._plan.cleaned, bundle.conversations)],
        )
        enforce(engine, erasures)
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
        misfit = next((record for record in bundle.records if not self._fits(record)), None)
        if misfit or not fits:
            what = redact(misfit.id)[:80] if misfit else "its rows"
            raise BadInput(
                f"The file's history does not account for {what}, so it was changed after its "
                "export. Import it without --as-mine."
            )

    def _fits(self, record: Record) -> bool:
        changes = [change for _, change in self._versions.get(record.id, ())]
        kept_from = max((made.version for made in changes if made.erases), default=1)
        return (
            is_plain(record.id, "mem")
            and len(changes) == record.version > 0
            and all(made.version == number for number, made in enumerate(changes, 1))
            and changes[-1].record is None
            and all(
                made.record and (made.record.id, made.record.version) == (record.id, made.version)
                for made in changes[kept_from - 1 : -1]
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
                past = [made.record for _, made in versions[len(ours) :] if made.record]
                if self._plan.admits(record, record.is_current, past):
                    self._records[record.id], self._have[record.id] = record, len(ours)
                continue
            known += 1
            local = here[record.id]
            if local.is_purged:
                self._plan.out.add(record.id)
            if theirs != ours:
                self._apart.add(record.id)
            differs = (local.text, local.status) != (record.text, record.status)
            if ours[: len(theirs)] != theirs and differs and not local.is_purged:
                report.problems.append(
                    f"{record.id} was changed both here and in the file, and stays as it is here."
                )
        report.count("records", found=len(records), added=len(self._records), known=known)
        states = (it for new in self._records.values() for it in (new, here.get(new.id)) if it)
        if report.dry_run and any(it.guards for it in states):
            report.problems.append("--apply first shows you any guard that it arms or disarms.")

    def _plan_tombstones(self, known: set[str]) -> list[Tombstone]:
        """A deletion that was undone here since must not be carried out again."""
        found = self._bundle.tombstones
        new = [
            self._plan.cleaned(tombstone)
            for tombstone in found
            if tombstone.id not in known
            if tombstone.mode is DeletionMode.PRIVACY_PURGE
            or tombstone.record_id not in self._apart
        ]
        purges = sum(it.mode is DeletionMode.PRIVACY_PURGE for it in new)
        if purges and self._report.dry_run and not self._was_empty:
            self._report.problems.append(
                f"--apply also carries out the file's {count(purges, 'purge')} here, for good."
            )
        self._report.count(
            "tombstones", found=len(found), added=len(new), known=len(found) - len(new)
        )
        return new

    def _plan_rows(self) -> None:
        plan, found = self._plan, self._bundle.candidates
        plan.leave_out_restatements()
        known = self._store.candidates.get_many(candidate.id for candidate in found)
        new = [
            candidate
            for candidate in found
            if candidate.id not in known and candidate.id not in plan.out
            if plan.admits(candidate, candidate.status is CandidateStatus.NEW)
        ]
        plan.add(self._store.candidates, new)
        self._report.count("candidates", found=len(found), added=len(new), known=len(known))
        past = (made.record for it in self._versions.values() for _, made in it if made.record)
        plan.add_evidence("evidence", self._bundle.evidence, past)
        plan.add_remarks(self._bundle.inquiries)
        plan.add_notes()
        plan.add_sightings()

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
            inquiry
            for inquiry in bundle.inquiries
            if inquiry.id in asked and inquiry.updated_at > asked[inquiry.id].updated_at
        )
        store.inquiries.replace(*map(self._plan.cleaned, later))
        withdrawn = (it.id for it in bundle.evidence if it.redaction is Redaction.DELETED)
        found = store.evidence.get_many(withdrawn).values()
        store.evidence.replace(*(erased(it, Redaction.DELETED) for it in found))

    def _plan_history(self) -> tuple[list[Application], list[Patch]]:
        bundle = self._bundle
        known = self._store.patches.get_many(it.id for it in bundle.patches)
        history = []
        for application in bundle.history:
            changes = tuple(
                made
                for made in application.changes
                if made.record_id in self._records and made.version > self._have[made.record_id]
            )
            if changes or not (application.changes or application.patch_id in known):
                header = self._plan.cleaned(replace(application, changes=()))
                history.append(replace(header, changes=changes))
        replayed = {it.patch_id for it in history}
        unapplied = {it.id for it in bundle.patches} - {it.patch_id for it in bundle.history}
        wanted = replayed | (unapplied - known.keys())
        added = len(wanted - known.keys())
        self._report.count("patches", found=len(bundle.patches), added=added, known=len(known))
        return history, [self._patch(patch) for patch in bundle.patches if patch.id in wanted]

    def _patch(self, patch: Patch) -> Patch:
        header = self._plan.cleaned(replace(patch, ops=()))
        return replace(header, ops=tuple(map(self._op, patch.ops)))

    def _op(self, op: Op) -> Op:
        """An op that is about something that stays out keeps its place, but not what it held."""
        bare = self._plan.cleaned(replace(op, record=None, changes={}))
        if self._plan.out.isdisjoint((op.record_id, op.candidate_id, op.record and op.record.id)):
            with suppress(BadInput, Refused):
                if op.record and op.record != self._records.get(op.record.id):
                    self._plan.check(op.record, in_force=False)
                map_text(op.changes, self._checked)
                return replace(bare, record=op.record, changes=op.changes)
        status = OpStatus.BLOCKED if op.status is OpStatus.PENDING else op.status
        return replace(bare, reason="", status=status, problem="What it held was not imported.")

    def _checked(self, text: str) -> str:
        if self._plan.screen.holds_purged(refuse_secret(text)):
            raise Refused("It was purged.")
        return text

"""Removes purged text from every table, working from its tombstones' marks."""

import re
from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.evidence import erased
from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import op_on
from pi_memory.model.enums import DeletionReason, OpKind, OpStatus, Redaction
from pi_memory.model.inbox import Match
from pi_memory.model.patch import Op, Patch
from pi_memory.model.record import LABEL_LISTS, Record
from pi_memory.model.tombstone import Tombstone
from pi_memory.model.values import map_text, new_id
from pi_memory.model.wording import count
from pi_memory.store.meta import PURGE_PENDING
from pi_memory.text.marks import TombstoneIndex, spellings
from pi_memory.text.normalise import fold, words

_MOST_HINTS = 200


class TablePurge:
    """`known` holds the texts behind the marks where they are at hand, which speeds the search."""

    def __init__(
        self,
        engine: Engine,
        tombstones: Sequence[Tombstone],
        *,
        phrase: str | None = None,
        known: Sequence[str] = (),
    ) -> None:
        self._engine = engine
        self._store = engine.store
        self._tombstones = tombstones
        self._phrase = phrase
        # The words in which a run found the phrase.
        self.spellings: set[str] = set()
        marks, self._may_hold = TombstoneIndex(tombstones, phrase), _hint(known)
        self._scrub = self._only_if_hinted(marks.scrub)
        self._trim = self._only_if_hinted(marks.trim)

    def run(self, *, by: str) -> Patch:
        """Call within a write. The bytes stay in the file until `finish_purge`."""
        store = self._store
        purged, trimmed = self._reach()
        affected = purged | trimmed
        history = [version.record for version in store.ledger.history(affected) if version.record]
        ops = [replace(op_on(record, OpKind.DELETE), purge=True) for record in purged.values()]
        ops += [
            replace(op_on(record, OpKind.UPDATE), record=self._trimmed(record), purge=True)
            for record in trimmed.values()
        ]
        store.tombstones.add(*self._tombstones, *self._for_unnamed(purged))
        earlier_ops = store.patches.ops_on(affected)
        patch = commit(self._engine, "forget", f"Purge {count(len(purged), 'record')}", ops, by=by)
        self._erase_ops(earlier_ops, purged)
        evidence_ids = {id_ for it in history if it.id in purged for id_ in it.evidence_ids}
        self._erase_evidence(evidence_ids | self._erase_candidates(purged), purged)
        self._erase_remarks(purged)
        store.scrub(self._scrub)
        store.meta.renew(PURGE_PENDING)
        return patch

    def _reach(self) -> tuple[dict[str, Record], dict[str, Record]]:
        """The records to purge whole, and those that only lose a sentence and their history."""
        store = self._store
        named = {tombstone.record_id or "" for tombstone in self._tombstones}
        holding = {
            record_id
            for record_id, state in store.ledger.states()
            if record_id not in named and self._may_hold(state)
            if (record := store.ledger.decode(state)).map_prose(self._trim) != record
        }
        found = [it for it in store.records.get_many(named | holding).values() if not it.is_purged]
        purged = {it.id: it for it in found if it.id in named or not words(self._trim(it.text))}
        return purged, {it.id: it for it in found if it.id not in purged}

    def spared(self) -> list[str]:
        """After a run: the records that still hold some of the text, if only in their scope."""
        return [
            record.id
            for record in self._store.records.stream()
            for scope in [record.scope]
            if not record.is_purged
            if any(
                self._scrub(it) != it for it in (record.passage, scope.branch or "", *scope.paths)
            )
        ]

    def _trimmed(self, record: Record) -> Record:
        record = record.map_prose(self._trim)
        kept = {name: tuple(filter(None, getattr(record, name))) for name in LABEL_LISTS}
        return replace(record, cites=tuple(it for it in record.cites if it.path), **kept)

    def _for_unnamed(self, purged: dict[str, Record]) -> list[Tombstone]:
        """A record that goes because it says the same gets a tombstone of its own."""
        named = {tombstone.record_id for tombstone in self._tombstones}
        return [
            replace(
                self._tombstones[0],
                id=new_id("tomb"),
                scope=replace(record.scope, thread=None, branch=None, paths=()),
                record_id=record.id,
                origin=record.origin,
                reason=DeletionReason.USER_REQUESTED,
                marks=(),
                part_marks=(),
            )
            for record in purged.values()
            if record.id not in named
        ]

    def _erase_ops(self, on_affected: list[tuple[str, Op]], purged: Collection[str]) -> None:
        proposals = [
            (patch_id, op)
            for patch_id, op in self._store.patches.unapplied_ops()
            if map_text(op.changes, self._trim) != op.changes
            or (op.record and op.record.map_prose(self._trim) != op.record)
        ]
        self._store.patches.replace_ops(
            (patch_id, _emptied(op, op.record_id in purged or op.record_id is None))
            for patch_id, op in (*on_affected, *proposals)
        )

    def _erase_candidates(self, purged: Collection[str]) -> set[str]:
        """Returns the ids of the evidence that the removed ones rested on."""
        candidates, gone = self._store.candidates, []
        for candidate in candidates.stream():
            points_at = candidate.match.record_id in purged
            if (
                candidate.record_id in purged
                or candidate.match.reworded_id in purged
                or candidate.map_prose(self._trim) != candidate
            ):
                gone.append(candidate)
            elif points_at or candidate.replaces in purged:
                candidates.replace(replace(candidate, match=Match(), replaces=None))
        candidates.remove(candidate.id for candidate in gone)
        return {evidence_id for candidate in gone for evidence_id in candidate.evidence_ids}

    def _erase_evidence(self, evidence_ids: set[str], purged: Collection[str]) -> None:
        store = self._store
        shared = store.records.evidence_in_use(besides=purged)
        shared |= {id_ for candidate in store.candidates.stream() for id_ in candidate.evidence_ids}
        # Its id is a hash of its content, so evidence that nothing else needs goes altogether.
        store.evidence.remove(evidence_ids - shared)
        kept = store.evidence.get_many(evidence_ids & shared).values()
        store.evidence.replace(
            *(
                erased(evidence, Redaction.REDACTED)
                for evidence in kept
                if evidence.excerpt and self._about(evidence.excerpt)
            )
        )

    def _about(self, excerpt: str) -> bool:
        """False when scrubbing will take the purged sentence out and leave the rest."""
        return self._scrub(excerpt) == excerpt

    def _erase_remarks(self, purged: Collection[str]) -> None:
        store = self._store
        store.inquiries.remove(
            inquiry.id
            for inquiry in store.inquiries.all()
            if any(id_ in purged for id_ in (*inquiry.record_ids, inquiry.settled_by))
            or self._scrub(inquiry.question) != inquiry.question
        )
        store.reinforcements.remove(
            event.id for event in store.reinforcements.all() if event.record_id in purged
        )

    def _only_if_hinted(self, change: Callable[[str], str]) -> Callable[[str], str]:
        def changed(text: str) -> str:
            if not self._may_hold(text):
                return text
            if self._phrase:
                self.spellings |= spellings(text, self._phrase)
            return change(text)

        return changed


def _emptied(op: Op, whole: bool) -> Op:
    op = replace(op, record=None, changes={}, reason="" if whole else op.reason)
    if op.status is OpStatus.PENDING:
        return replace(op, status=OpStatus.BLOCKED, problem="What it held has been purged.")
    return op


def _hint(known: Sequence[str]) -> Callable[[str], bool]:
    """A quick test that no text holding one of these can fail: it has that one's longest word."""
    runs = [re.findall(r"\w+", " ".join(words(text)).casefold()) for text in known]
    hints = {max(found, key=len, default="") for found in runs}
    if not hints or "" in hints or len(hints) > _MOST_HINTS:
        return lambda _text: True
    pattern = re.compile("|".join(map(re.escape, hints)))
    return lambda text: pattern.search(fold(text).casefold()) is not None

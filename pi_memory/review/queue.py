"""What waits for a person, and all that they need to see to decide on one item."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.commands.diff import Change, changes_of
from pi_memory.engine import Engine
from pi_memory.govern.curate import promotions
from pi_memory.govern.matching import match
from pi_memory.govern.patches.propose import new_record
from pi_memory.model.enums import (
    InquiryStatus,
    Layer,
    Level,
    MatchKind,
    OpKind,
    OpStatus,
    PatchStatus,
)
from pi_memory.model.evidence import Evidence
from pi_memory.model.inbox import Candidate, Inquiry, Match
from pi_memory.model.patch import Op, Patch
from pi_memory.model.recall import Request
from pi_memory.model.record import Record
from pi_memory.policy.rules import USER_TRUST, risk_of
from pi_memory.recall.pipeline import search

Subject = Candidate | Patch | Inquiry

_CHOICES = 5


class WaitingItem(Struct, frozen=True):
    """One line of the queue. A patch holds only its pending ops."""

    subject: Subject
    # What it is, in a word: new, repeat, conflict, replace, patch or inquiry.
    label: str
    text: str
    # An inquiry has none, since it proposes no change.
    risk: Level | None

    @property
    def id(self) -> str:
        return self.subject.id

    @property
    def created_at(self) -> datetime:
        return self.subject.created_at

    def matches(self, words: Iterable[str]) -> bool:
        """Whether every word, in lower case, is in its text or among its traits."""
        subject = self.subject
        traits = [self.id, self.label, self.text, f"risk:{self.risk or ''}"]
        if isinstance(subject, Candidate):
            who = "user" if subject.trust_class in USER_TRUST else ""
            scope = "project" if subject.scope.project else "global"
            traits += ["candidate", subject.layer, subject.heading, *subject.tags]
            traits += [f"trust:{subject.trust_class}", f"trust:{who}", f"scope:{scope}"]
        if not isinstance(subject, Inquiry):
            traits.append(f"source:{subject.source}")
        else:
            traits.append("inquiry")
        known = "\n".join(traits).casefold()
        return all(word in known for word in words)


class Case(Struct, frozen=True, kw_only=True):
    """An item as the store has it at this moment."""

    subject: Subject
    # What approving it would apply.
    ops: tuple[Op, ...] = ()
    # A patch's ops, each with what it changes.
    changes: tuple[Change, ...] = ()
    # The records that the ops, the match or the inquiry name.
    records: dict[str, Record] = {}
    match: Match = Match()
    evidence: tuple[Evidence, ...] = ()

    @property
    def risk(self) -> Level:
        return _highest(self.ops)

    @property
    def rival(self) -> Record | None:
        """The record that a candidate replaces, resembles or contradicts."""
        replaced = self.ops[0].record_id if self.ops else None
        return self.records.get(replaced or self.match.record_id or "")

    @property
    def sides(self) -> tuple[Record, ...]:
        """The two records of a conflict, the older first. Empty for any other item."""
        inquiry = self.subject
        if not (isinstance(inquiry, Inquiry) and inquiry.conflict and len(self.records) == 2):
            return ()
        named = (self.records[id_] for id_ in inquiry.record_ids if id_ in self.records)
        return tuple(sorted(named, key=lambda record: record.created_at))


def waiting(engine: Engine) -> list[WaitingItem]:
    """Candidates, then patches, then inquiries, each oldest first."""
    store, place = engine.store, engine.place
    with store.read():
        candidates = store.candidates.pending(place)
        patches = [
            store.patches.with_ops(patch)
            for status in (PatchStatus.PROPOSED, PatchStatus.PARTIALLY_APPLIED)
            for patch in store.patches.all(place, status=status)
        ]
        inquiries = store.inquiries.all(place, status=InquiryStatus.OPEN)
        sides = store.records.get_many(
            id_ for it in inquiries if it.conflict for id_ in it.record_ids
        )
    items = [candidate_item(engine, candidate) for candidate in candidates]
    # An op on a candidate that has been settled since has nothing left to do.
    unsettled = {None, *(candidate.id for candidate in candidates)}
    for patch in patches:
        pending = (op for op in patch.ops if op.status is OpStatus.PENDING)
        if ops := tuple(op for op in pending if op.candidate_id in unsettled):
            items.append(
                WaitingItem(replace(patch, ops=ops), "patch", patch.summary, _highest(ops))
            )
    for inquiry in inquiries:
        texts = [sides[id_].text for id_ in inquiry.record_ids if inquiry.conflict and id_ in sides]
        label = "conflict" if inquiry.conflict else "inquiry"
        items.append(WaitingItem(inquiry, label, " ≠ ".join(texts) or inquiry.question, None))
    return items


def candidate_item(engine: Engine, candidate: Candidate) -> WaitingItem:
    """Judged by the match that was stored with it. `examine` matches it afresh."""
    conflict = candidate.match.kind is MatchKind.CONFLICT
    op = Op(
        kind=OpKind.SUPERSEDE if candidate.replaces else OpKind.ADD,
        record=new_record(engine, candidate),
        conflicts_with=candidate.match.record_id if conflict else None,
    )
    labels = {MatchKind.NEW: "new", MatchKind.DUPLICATE: "repeat", MatchKind.CONFLICT: "conflict"}
    label = "replace" if candidate.replaces else labels[candidate.match.kind]
    return WaitingItem(candidate, label, candidate.text, risk_of(op, None, engine.policy))


def examine(engine: Engine, subject: Subject) -> Case:
    store, found = engine.store, Match()
    if isinstance(subject, Candidate):
        ops, found = preview(engine, [subject]), match(engine, subject)
        named, evidence_ids = [found.record_id], subject.evidence_ids
    elif isinstance(subject, Patch):
        ops, named, evidence_ids = subject.ops, [], ()
    else:
        ops, named, evidence_ids = (), list(subject.record_ids), subject.evidence_ids
    named += [id_ for op in ops for id_ in (op.record_id, op.replacement_id, op.conflicts_with)]
    return Case(
        subject=subject,
        ops=ops,
        changes=tuple(changes_of(engine, subject)) if isinstance(subject, Patch) else (),
        records=store.records.get_many(filter(None, named)),
        match=found,
        evidence=tuple(store.evidence.get_many(evidence_ids).values()),
    )


def preview(engine: Engine, candidates: Sequence[Candidate]) -> tuple[Op, ...]:
    """The ops that would approve these candidates, each with its risk."""
    ops = promotions(engine, candidates)
    targets = engine.store.records.get_many(op.record_id for op in ops if op.record_id)
    return tuple(
        replace(op, risk=risk_of(op, targets.get(op.record_id or ""), engine.policy)) for op in ops
    )


def nearest(engine: Engine, candidate: Candidate) -> list[Record]:
    """The records that a person might mean a candidate to supersede or join."""
    hits = search(engine, Request(query=candidate.text), _CHOICES)
    return [engine.store.records.find(hit.id) for hit in hits]


def is_grave(op: Op, records: dict[str, Record]) -> bool:
    """Whether an op needs a confirmation of its own: it deletes, or it touches L1."""
    touched = (op.record, records.get(op.record_id or ""), records.get(op.replacement_id or ""))
    layers = {record.layer for record in touched if record} | {op.changes.get("layer")}
    return op.kind is OpKind.DELETE or op.purge or Layer.L1 in layers


def _highest(ops: Iterable[Op]) -> Level:
    return max((op.risk for op in ops), key=list(Level).index, default=Level.LOW)

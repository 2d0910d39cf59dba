"""All that a person needs to see in order to decide on one item that waits."""

from collections.abc import Sequence

from msgspec import Struct, convert
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.matching import match
from pi_memory.govern.patches.propose import new_record
from pi_memory.govern.promotion import promotion
from pi_memory.model.enums import Layer, Level, MatchKind, OpKind
from pi_memory.model.evidence import Evidence
from pi_memory.model.guard import Guard
from pi_memory.model.inbox import Candidate, Inquiry, Match, Sibling
from pi_memory.model.patch import Op, Patch
from pi_memory.model.recall import Request
from pi_memory.model.record import Record, Statement
from pi_memory.operations.offers import ended_by, joined_by, offer_on
from pi_memory.operations.patches import Change, changes_of
from pi_memory.operations.waiting import in_context
from pi_memory.policy.rules import highest_risk, risk_of
from pi_memory.recall.pipeline import search
from pi_memory.retain.siblings import Siblings

Subject = Candidate | Patch | Inquiry


_CHOICES = 5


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
    # For a candidate, as in `ShownCandidate`.
    quote: str = ""
    before: str = ""
    times_said: int = 0
    siblings: tuple[Sibling, ...] = ()
    # The record that it may be added to as evidence, since that seems to say the same.
    twin: Record | None = None
    offered_paths: tuple[str, ...] = ()
    # The guard that a person may arm along with a candidate.
    offer: Guard | None = None

    @property
    def risk(self) -> Level:
        return highest_risk(self.ops)

    @property
    def rival(self) -> Record | None:
        """The record that a candidate replaces, resembles or contradicts."""
        replaced = self.ops[0].record_id if self.ops else None
        return self.records.get(replaced or self.match.record_id or "")

    @property
    def concerns(self) -> list[str]:
        """A candidate's, but for those about a record. `rival` has that as it is now."""
        noted = self.subject.concerns if isinstance(self.subject, Candidate) else ()
        return [it for it in noted if not it.endswith(" a record")]

    @property
    def ended(self) -> tuple[Guard, ...]:
        """The guards that end if it is approved."""
        return tuple(guard for op in self.ops for guard in ended_by(op, self.records))

    @property
    def guarded(self) -> list[tuple[Statement, Guard]]:
        """The guards to test: a candidate's offer, or those that a patch would give a record."""
        if isinstance(self.subject, Candidate):
            joined = joined_by(self.ops[0], self.records)
            return [(joined or self.subject, self.offer)] if self.offer else []
        changed = ((op, self.records.get(op.record_id or "")) for op in self.ops)
        return [
            (record, guard)
            for op, record in changed
            for guard in convert(op.changes.get("guards", ()), list[Guard])
            if record and guard not in record.guards
        ]

    @property
    def sides(self) -> tuple[Record, ...]:
        """The two records of a conflict, the older first. Empty for any other item."""
        inquiry = self.subject
        if not (isinstance(inquiry, Inquiry) and inquiry.is_choice and len(self.records) == 2):
            return ()
        named = (self.records[id_] for id_ in inquiry.record_ids if id_ in self.records)
        return tuple(sorted(named, key=lambda record: record.created_at))


def examine(engine: Engine, subject: Subject) -> Case:
    store, found = engine.store, Match()
    if isinstance(subject, Candidate):
        found = Match() if subject.retires else match(engine, subject)
        ops = with_risks(engine, [promotion(engine, subject, found, {})])
        named, evidence_ids = [found.record_id], subject.evidence_ids
    elif isinstance(subject, Patch):
        ops, named, evidence_ids = subject.ops, [], ()
    else:
        ops, named, evidence_ids = (), list(subject.record_ids), subject.evidence_ids
    named += [id_ for op in ops for id_ in (op.record_id, op.replacement_id, op.conflicts_with)]
    records, offer = store.records.get_many(filter(None, named)), None
    if isinstance(subject, Candidate) and ops[0].kind is not OpKind.REJECT_CANDIDATE:
        offer = offer_on(subject, joined_by(ops[0], records))
    case = Case(
        offer=offer,
        subject=subject,
        ops=ops,
        changes=tuple(changes_of(engine, subject)) if isinstance(subject, Patch) else (),
        records=records,
        match=found,
        evidence=tuple(store.evidence.get_many(evidence_ids).values()),
    )
    if not isinstance(subject, Candidate):
        return case
    siblings = Siblings(engine)
    shown = in_context(engine, subject, siblings)
    twins = [it for it in siblings.of(subject) if isinstance(it, Record)]
    if found.kind is MatchKind.DUPLICATE and case.rival:
        twins.append(case.rival)
    return replace(
        case,
        quote=shown.quote,
        before=shown.before,
        times_said=shown.times_said,
        siblings=shown.siblings,
        twin=twins[0] if twins and ops[0].kind is OpKind.ADD else None,
        offered_paths=shown.offered_paths,
    )


def with_risks(engine: Engine, ops: Sequence[Op]) -> tuple[Op, ...]:
    targets = engine.store.records.get_many(op.record_id for op in ops if op.record_id)
    return tuple(
        replace(op, risk=risk_of(op, targets.get(op.record_id or ""), engine.policy)) for op in ops
    )


def nearest(engine: Engine, candidate: Candidate) -> list[Record]:
    """The records that a person might mean a candidate to supersede or join."""
    hits = search(engine, Request(query=candidate.text), _CHOICES)
    return [engine.store.records.find(hit.id) for hit in hits]


def is_grave(op: Op, records: dict[str, Record]) -> bool:
    """Whether an op needs a confirmation of its own: it deletes, ends a guard or touches L1."""
    touched = (op.record, records.get(op.record_id or ""), records.get(op.replacement_id or ""))
    layers = {record.layer for record in touched if record} | {op.changes.get("layer")}
    deletes = op.kind is OpKind.DELETE or op.purge
    return deletes or bool(ended_by(op, records)) or Layer.L1 in layers


def risk_of_candidate(engine: Engine, candidate: Candidate) -> Level:
    """By the match that was stored with it. `examine` matches it afresh."""
    conflict = candidate.match.kind is MatchKind.CONFLICT
    op = Op(
        kind=OpKind.SUPERSEDE if candidate.replaces else OpKind.ADD,
        record=new_record(engine, candidate),
        conflicts_with=candidate.match.record_id if conflict else None,
    )
    return risk_of(op, None, engine.policy)

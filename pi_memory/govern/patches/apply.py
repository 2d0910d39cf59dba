"""Applies a stored patch: records, indexes, ledger entry and sync jobs in one transaction."""

from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.screen import forgotten
from pi_memory.govern import inquiries
from pi_memory.govern.forgetting import tombstones
from pi_memory.govern.patches.effects import effect
from pi_memory.govern.patches.propose import propose
from pi_memory.model.enums import (
    CandidateStatus,
    DeletionReason,
    OpKind,
    OpStatus,
    PatchStatus,
    Status,
)
from pi_memory.model.errors import NotFound, Outdated, Refused
from pi_memory.model.inbox import Candidate
from pi_memory.model.patch import Op, Patch
from pi_memory.model.prose import texts_of
from pi_memory.model.record import Record
from pi_memory.model.values import batches
from pi_memory.policy.rules import why_held
from pi_memory.store.ledger import LedgerEntry

# The channel of a patch that no person approved.
AUTO = "auto"

# Up to this many ops, vectors are committed with the patch. A larger one's follow it.
_WITH_VECTORS = 8


def apply_patch(
    engine: Engine, patch_id: str, *, by: str, only: Collection[int] | None = None
) -> Patch:
    """Apply the pending ops, or those at the given positions. One that cannot be is reported."""
    patches = engine.store.patches
    with engine.write(embeds=_has_new_text(patches.with_ops(patches.find(patch_id)).ops)):
        patch = patches.with_ops(patches.find(patch_id))
        pending = {op.position for op in patch.ops if op.status is OpStatus.PENDING}
        if not pending:
            raise Refused(f"{patch.id} is {patch.status}, with no op left to apply.")
        if missing := sorted(set(only or ()) - pending):
            raise NotFound(
                f"{patch.id} has no pending op {missing[0]}. See `pi-memory patch show {patch.id}`."
            )
        return _apply(engine, patch, pending if only is None else set(only), by, strict=False)


def commit(
    engine: Engine,
    source: str,
    summary: str,
    ops: Iterable[Op],
    *,
    by: str,
    strict: bool = True,
    undoes: str | None = None,
) -> Patch:
    """Propose and apply in one step. If `strict`, one op that cannot be applied refuses it all."""
    ops = list(ops)
    with engine.write(embeds=_has_new_text(ops)):
        patch = propose(engine, source, summary, ops, undoes=undoes)
        return _apply(engine, patch, range(1, len(ops) + 1), by, strict=strict)


def _apply(
    engine: Engine, patch: Patch, chosen: Collection[int], by: str, *, strict: bool
) -> Patch:
    store = engine.store
    run = _Application(engine, patch.id, by, strict)
    ops = list(patch.ops)
    for batch in batches(op for op in patch.ops if op.position in chosen):
        settled = run.apply(batch)
        store.patches.settle_ops(patch.id, settled)
        for op in settled:
            ops[op.position - 1] = op
    if not ops:
        # A purge may reach no record, only notes or candidates. It belongs in the ledger too.
        run.save([], {})
    statuses = {op.status for op in ops}
    if run.entry:
        run.entry.seal()
        whole = statuses <= {OpStatus.APPLIED}
        status = PatchStatus.APPLIED if whole else PatchStatus.PARTIALLY_APPLIED
        patch = replace(patch, status=status, applied_at=run.now, approved_by=by)
    elif not statuses & {OpStatus.PENDING, OpStatus.APPLIED, OpStatus.UNDONE}:
        patch = replace(patch, status=PatchStatus.REJECTED)
    store.patches.replace(patch)
    if len(chosen) <= _WITH_VECTORS and _has_new_text(ops):
        engine.embedding.fill(store.records, store.records.vectors.pending(len(chosen)))
    return replace(patch, ops=tuple(ops))


class _Application:
    """One application of a patch, a batch of ops at a time."""

    def __init__(self, engine: Engine, patch_id: str, by: str, strict: bool) -> None:
        self._engine = engine
        self._store = engine.store
        self._patch_id = patch_id
        self._by = by
        self._strict = strict
        self.now = engine.now()
        self.entry: LedgerEntry | None = None

    def apply(self, ops: Sequence[Op]) -> list[Op]:
        before = self._store.records.get_many({id_ for op in ops for id_ in _named_by(op)})
        candidates = self._store.candidates.get_many(
            op.candidate_id for op in ops if op.candidate_id
        )
        records, versions, settled = dict(before), [], []
        for op in ops:
            try:
                results = effect(op, records, self.now)
                self._admit(op, results, records, candidates.get(op.candidate_id or ""))
            except Refused as refusal:
                settled.append(self._refused(op, refusal))
                continue
            self._follow_up(op, results, records, candidates)
            records |= {record.id: record for record in results}
            versions += [(op.position, record, op.purge) for record in results]
            settled.append(replace(op, status=OpStatus.APPLIED))
        if any(op.status is OpStatus.APPLIED for op in settled):
            self.save(versions, before)
        return settled

    def _admit(
        self, op: Op, results: list[Record], records: dict[str, Record], candidate: Candidate | None
    ) -> None:
        pending = candidate is not None and candidate.status is CandidateStatus.NEW
        if op.candidate_id and op.kind is not OpKind.REVERT and not pending:
            raise Outdated(f"The candidate {op.candidate_id} has been settled since.")
        if self._by == AUTO and (reason := why_held(op, candidate, self._engine.policy)):
            raise Refused(f"It needs a person: {reason}.")
        for record in results:
            old = records.get(record.id)
            returns = old is not None and record.is_current and not old.is_current
            if op.purge or (old and not returns and _said(old) == _said(record)):
                continue
            against = [
                tombstone
                for tombstone in self._engine.screen.against(record, in_force=record.is_current)
                if not (op.kind is OpKind.REVERT and tombstone.record_id == record.id)
            ]
            if against and not op.overrule:
                raise forgotten(against[0])
            if against:
                tombstones.overrule(
                    self._engine, against, [*texts_of(record, "stated"), *record.scope.names]
                )

    def _refused(self, op: Op, refusal: Refused) -> Op:
        if self._strict or self._by == AUTO:
            raise refusal
        status = OpStatus.OUTDATED if isinstance(refusal, Outdated) else OpStatus.BLOCKED
        return replace(op, status=status, problem=str(refusal))

    def _follow_up(
        self,
        op: Op,
        results: list[Record],
        records: dict[str, Record],
        candidates: dict[str, Candidate],
    ) -> None:
        """What an op changes besides records."""
        engine, store = self._engine, self._store
        target = records.get(op.record_id or "")
        if candidate := candidates.get(op.candidate_id or ""):
            candidates[candidate.id] = _settled(candidate, op, results)
            store.candidates.replace(candidates[candidate.id])
        if op.kind is OpKind.DELETE and target and not op.purge:
            reason = op.deletion_reason or DeletionReason.USER_REQUESTED
            store.tombstones.add(tombstones.deletion_tombstone(engine, target, reason))
        if op.kind is OpKind.REVERT and target and target.status is Status.DELETED:
            store.tombstones.remove(it.id for it in store.tombstones.all(record_id=target.id))
        if (other := records.get(op.conflicts_with or "")) and other.is_current:
            # `maintain` flags only what it is sure of, and a candidate may name what it replaces.
            sure = (
                op.kind is OpKind.FLAG_FOR_REVIEW or (candidate and candidate.replaces) == other.id
            )
            reworded = "text" in op.changes
            inquiries.flag_conflict(engine, other, results[-1], sure=sure, reworded=reworded)

    def save(self, versions: list[tuple[int, Record, bool]], before: dict[str, Record]) -> None:
        store = self._store
        self.entry = self.entry or store.ledger.open_entry(self._patch_id, self.now, self._by)
        self.entry.add(versions)
        latest = list({record.id: record for _, record, _ in versions}.values())
        store.records.save(latest, before)
        store.sync.records_changed(latest, before, self.now)
        retired = {record.id for record in latest if not record.is_current}
        inquiries.settle_conflicts(self._engine, retired, self._patch_id)


def _settled(candidate: Candidate, op: Op, results: list[Record]) -> Candidate:
    if op.kind is OpKind.REVERT:
        return replace(candidate, status=CandidateStatus(op.changes["status"]))
    if op.kind is OpKind.REJECT_CANDIDATE:
        return replace(candidate, status=CandidateStatus.REJECTED, record_id=None)
    return replace(candidate, status=CandidateStatus.PATCHED, record_id=results[-1].id)


def _named_by(op: Op) -> list[str]:
    ids = (op.record_id, op.replacement_id, op.conflicts_with, op.record and op.record.id)
    return [id_ for id_ in ids if id_]


def _said(record: Record) -> object:
    return (record.passage, record.tags, record.does_not_apply_when, record.scope, record.guards)


def _has_new_text(ops: Iterable[Op]) -> bool:
    indexed = {"text", "heading", "tags", "applies_when", "scope"}
    return any((op.record and not op.purge) or indexed & set(op.changes) for op in ops)

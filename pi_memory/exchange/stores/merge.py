"""Merges rows whose history is unknown. Records enter by a new patch; some wait for a person."""

from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.screen import Screen
from pi_memory.exchange.bundle import Bundle
from pi_memory.exchange.guards import AS_AT_SOURCE, Following
from pi_memory.exchange.pi.to_bundle import REFERENCE
from pi_memory.exchange.stores.plan import ImportPlan
from pi_memory.exchange.stores.report import ImportReport
from pi_memory.govern import matching
from pi_memory.govern.forgetting.enforce import enforce, keep_pauses
from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.effects import purged
from pi_memory.govern.patches.propose import op_on, propose
from pi_memory.govern.verification import verify_candidate
from pi_memory.model.enums import (
    CandidateStatus,
    DeletionMode,
    Layer,
    MatchKind,
    OpKind,
    Status,
    TrustClass,
)
from pi_memory.model.guard import Guard
from pi_memory.model.inbox import RESEMBLES_FORGOTTEN, Candidate, Inquiry, Match
from pi_memory.model.limits import STATEMENT_CHARS
from pi_memory.model.patch import Op
from pi_memory.model.record import Record, Statement
from pi_memory.model.tombstone import Tombstone
from pi_memory.model.values import new_id
from pi_memory.model.wording import count, sentence
from pi_memory.policy.rules import LOW_TRUST, confidence_for
from pi_memory.store.erasures import Erasures, erasures_in
from pi_memory.text.normalise import text_key
from pi_memory.text.wrapper import strip_recalled

S = TypeVar("S", bound=Statement)

# Past this many statements, conflicts with what is here already are left to `maintain`.
MOST_MATCHED = 2_000


class Likeness(NamedTuple):
    matches: dict[str, Match]
    # The ids of the statements that seem to reword a record that was deleted here.
    reworded: set[str]


def likeness_of(engine: Engine, bundle: Bundle) -> Likeness:
    """Found first, as the model is too slow to run while the store is locked."""
    found, records = Likeness({}, set()), engine.store.records
    here = records.get_many(record.id for record in bundle.records)
    new: list[Record | Candidate] = [
        record for record in bundle.records if record.is_current and record.id not in here
    ]
    new += [candidate for candidate in bundle.candidates if candidate.status is CandidateStatus.NEW]
    if not records.count() or len(new) > MOST_MATCHED:
        return found
    with engine.progress("Matching", len(new)) as advance:
        for statement in new:
            if len(statement.text) <= STATEMENT_CHARS:
                found.matches[statement.id] = matching.match(engine, statement)
                if matching.resembles_forgotten(engine, statement):
                    found.reworded.add(statement.id)
            advance(1)
    return found


class Merge:
    """With `believed`, a person has vouched for the file: its trust holds and L1 is applied."""

    def __init__(
        self,
        engine: Engine,
        bundle: Bundle,
        report: ImportReport,
        likeness: Likeness,
        believed: bool,
    ) -> None:
        """Decides on every row, and writes nothing."""
        store = engine.store
        self._engine, self._store, self._bundle, self._report = engine, store, bundle, report
        self._matches, self._reworded = likeness
        self._believed = believed
        self._ops: list[Op] = []
        self._held: list[Op] = []
        self._here = store.records.get_many(
            {it.id for it in bundle.records} | {it.record_id or "" for it in bundle.tombstones}
        )
        self._proposed = {_subject(op) for _, op in store.patches.unapplied_ops()}
        self._following = Following(store)
        self._lost: dict[str, set[Guard]] = {}
        for past in (made.record for it in bundle.history for made in it.changes if made.record):
            self._lost.setdefault(past.id, set()).update(past.guards)
        self._evidence = {
            item.id: replace(item, trust_class=self._trust(item.trust_class))
            for item in bundle.evidence
        }
        local = store.tombstones.all()
        known = {tombstone.id for tombstone in local}
        new = [tombstone for tombstone in bundle.tombstones if tombstone.id not in known]
        self._plan = plan = ImportPlan(store, bundle, Screen([*local, *new]), report, exact=False)
        self._plan_tombstones(new)
        self._plan_records()
        plan.leave_out_restatements()
        plan.add(store.candidates, list(filter(None, map(self._candidate, bundle.candidates))))
        evidence = self._evidence.values()
        plan.add_evidence("evidence", [it for it in evidence if not it.id.startswith(REFERENCE)])
        plan.add_evidence("references", [it for it in evidence if it.id.startswith(REFERENCE)])
        plan.add_remarks(list(map(self._inquiry, bundle.inquiries)), mine=believed)
        plan.add_notes()

    def apply(self, source: str, by: str) -> None:
        """Call within the write in which it was planned."""
        engine, report = self._engine, self._report
        self._plan.store_rows()
        self._keep_erasures()
        # Apart, since a patch that holds a purge cannot be undone.
        if stubs := [op for op in self._ops if op.purge]:
            commit(engine, source, f"Import {count(len(stubs), 'purge')}", stubs, by=by)
        if ops := [op for op in self._ops if not op.purge]:
            report.patch_id = commit(
                engine, source, f"Import {count(len(ops), 'record')}", ops, by=by
            ).id
        if self._held:
            summary = f"Import {count(len(self._held), 'change')} that a person must approve"
            report.waiting_patch_id = propose(engine, source, summary, self._held).id

    def _keep_erasures(self) -> None:
        """The file's pauses keep turns out, and what quotes a turn forgotten here stays out."""
        theirs, conversations = self._bundle.conversations, self._store.conversations
        known = conversations.get_many(it.id for it in theirs)
        keep_pauses(self._store, [self._plan.cleaned(it) for it in theirs if it.id not in known])
        enforce(
            self._engine,
            Erasures(turns=[it for it in erasures_in(self._store.db).turns if it.forgotten]),
        )

    def _plan_tombstones(self, new: list[Tombstone]) -> None:
        """A file can keep text out. Only a person can delete what is here already."""
        tally = self._report.tally("tombstones", len(self._bundle.tombstones))
        tally.known = tally.found - len(new)
        kept = []
        for tombstone in new:
            record = self._here.get(tombstone.record_id or "")
            if record is None:
                kept.append(self._plan.cleaned(tombstone))
                tally.added += 1
            elif self._forget_later(record, tombstone):
                tally.waiting += 1
            else:
                tally.known += 1
        self._plan.add(self._store.tombstones, kept)

    def _forget_later(self, record: Record, tombstone: Tombstone) -> bool:
        if tombstone.mode is DeletionMode.PRIVACY_PURGE and not record.is_purged:
            self._report.problems.append(
                f"{record.id} was purged at its source. To purge it here too, run "
                f"`pi-memory forget {record.id} --purge`."
            )
        deletion = op_on(record, OpKind.DELETE, "It was deleted at its source.")
        return record.status is not Status.DELETED and self._hold(
            replace(deletion, deletion_reason=tombstone.reason)
        )

    def _plan_records(self) -> None:
        records = self._bundle.records
        tally = self._report.tally("records", len(records))
        saying: dict[str, list[Record]] = {}
        for said in self._store.records.saying(it.text[:STATEMENT_CHARS] for it in records):
            if said.is_current:
                saying.setdefault(text_key(said.text), []).append(said)
        for record in records:
            local = self._here.get(record.id)
            if record.is_purged or (local and local.is_purged):
                self._plan.out.add(record.id)
            same = saying.get(text_key(record.text), []) if saying else []
            if local:
                outcome = "waiting" if self._follow(local, record) else "known"
            elif record.is_current and (
                same := [it for it in same if it.scope.covers(record.scope)]
            ):
                guards = self._following.wanted(same[0], record.guards, newer=False)
                outcome = "waiting" if self._hold_guards(same[0], guards) else "known"
            else:
                outcome = self._add(record)
            setattr(tally, outcome, getattr(tally, outcome) + 1)

    def _add(self, record: Record) -> str:
        if record.is_purged:
            self._ops.append(
                Op(
                    kind=OpKind.ADD,
                    record=replace(purged(record), supersedes=(), superseded_by=()),
                    purge=True,
                )
            )
            return "added"
        if not self._passes(record, in_force=record.is_current):
            return "refused"
        found = self._matches.get(record.id, Match())
        rival = found.record_id if found.kind is MatchKind.CONFLICT else None
        record = self._as_kept(record)
        # A retired record's guards would be armed, unseen, if it were ever brought back.
        record = record if record.is_current else replace(record, guards=())
        op = Op(kind=OpKind.ADD, record=record, conflicts_with=rival)
        if (reason := self._why_held(record, rival)) is None:
            if _subject(op) in self._proposed and not self._believed:
                return "known"
            self._ops.append(replace(op, record=replace(record, guards=())))
            self._hold_guards(replace(record, version=1), record.guards or None)
            return "added"
        return "waiting" if self._hold(replace(op, reason=reason)) else "known"

    def _why_held(self, record: Record, rival: str | None) -> str | None:
        if rival:
            return f"It may contradict {rival}."
        if record.id in self._reworded:
            return sentence(RESEMBLES_FORGOTTEN)
        if self._believed or record.status is Status.DELETED:
            return None
        if record.layer is Layer.L1 or record.pinned:
            return "It would be shown with every prompt."
        if record.trust_class is None and self._engine.policy.governance.require_trust:
            return "It has no trust class, and the policy requires one."
        return None

    def _follow(self, local: Record, record: Record) -> bool:
        """Propose what has happened to a record at its source since it was imported."""
        newer = record.updated_at >= local.updated_at
        if local.is_current and newer and record.status in (Status.SUPERSEDED, Status.DEPRECATED):
            return self._hold(
                op_on(local, OpKind.DEPRECATE, f"It is {record.status} at its source.")
            )
        if not (local.is_current and record.is_current):
            return False
        lost = self._lost.get(record.id, ())
        guards = self._following.wanted(local, record.guards, newer=newer, lost=lost)
        if newer and record.text != local.text and self._passes(record, in_force=True):
            # In one op, as a second would expect a version that may never be.
            changes: dict[str, object] = {} if guards is None else {"guards": guards}
            changes |= {"text": record.text, "trust_class": self._as_kept(record).trust_class}
            if self._hold(op_on(local, OpKind.UPDATE, "It was reworded at its source.", **changes)):
                return True
        return self._hold_guards(local, guards)

    def _hold_guards(self, record: Record, guards: tuple[Guard, ...] | None) -> bool:
        """Whoever vouches for the file, a guard is armed or ended only by a person who saw it."""
        if guards is not None:
            self._held.append(op_on(record, OpKind.UPDATE, AS_AT_SOURCE, guards=guards))
        return guards is not None

    def _hold(self, op: Op) -> bool:
        """False if it was proposed before, whether it still waits or was turned down."""
        if _subject(op) in self._proposed:
            return False
        self._proposed.add(_subject(op))
        self._held.append(op)
        return True

    def _candidate(self, candidate: Candidate) -> Candidate | None:
        engine, candidates = self._engine, self._store.candidates
        tally = self._report.tally("candidates", len(self._bundle.candidates))
        is_new = candidate.status is CandidateStatus.NEW
        if candidate.id in self._plan.out or not self._passes(candidate, in_force=is_new):
            tally.refused += 1
            return None
        same = matching.exact_match(engine, candidate) if is_new else None
        earlier = candidates.saying(candidate.text)
        if (same and same.exact) or any(
            it.id == candidate.id or it.scope.covers(candidate.scope) for it in earlier
        ):
            tally.known += 1
            return None
        reworded = candidate.id in self._reworded
        candidate = replace(
            self._as_kept(candidate),
            id=new_id("cap") if candidates.get(candidate.id) else candidate.id,
            live=False,
            match=self._matches.get(candidate.id, Match()),
        )
        support = [self._evidence[id_] for id_ in candidate.evidence_ids]
        verdict, concerns = verify_candidate(candidate, support, engine.policy, forgotten=reworded)
        tally.added += 1
        return replace(candidate, verification=verdict, concerns=concerns)

    def _inquiry(self, inquiry: Inquiry) -> Inquiry:
        """An open conflict silences its records, so a file may raise one only among its own."""
        own = inquiry.conflict and not self._store.records.get_many(inquiry.record_ids)
        return replace(inquiry, conflict=own)

    def _passes(self, statement: Record | Candidate, *, in_force: bool) -> bool:
        if strip_recalled(statement.text) != statement.text:
            return self._plan.refuse(
                statement, "It holds recalled text, which is never stored again."
            )
        return self._plan.admits(statement, in_force)

    def _as_kept(self, statement: S) -> S:
        trust_class = statement.trust_class and self._trust(statement.trust_class)
        statement = replace(
            statement,
            trust_class=trust_class,
            evidence_ids=tuple(id_ for id_ in statement.evidence_ids if id_ in self._evidence),
        )
        if self._believed:
            return statement
        earned = confidence_for(trust_class, statement.confidence, self._engine.policy)
        return replace(statement, confidence=earned)

    def _trust(self, claimed: TrustClass) -> TrustClass:
        """Anyone can write a high class into a file. A low one is no gain to forge."""
        return claimed if self._believed or claimed in LOW_TRUST else TrustClass.AGENT_INFERENCE


def _subject(op: Op) -> tuple[object, ...]:
    """What makes two proposals the same one."""
    return op.kind, op.record.id if op.record else op.record_id, op.changes.get("text")

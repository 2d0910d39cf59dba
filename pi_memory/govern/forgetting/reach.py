"""Works out what an erasure takes from the tables. It only reads, and asks no model."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from pi_memory.govern.forgetting.needles import Needles
from pi_memory.govern.forgetting.plan import EARLIER, GUARD, Item, Plan, item_of
from pi_memory.model.enums import CandidateStatus
from pi_memory.model.guard import Guard
from pi_memory.model.inbox import Candidate, Inquiry
from pi_memory.model.patch import Op
from pi_memory.model.prose import texts_of
from pi_memory.model.record import LABEL_LISTS, Record, Statement
from pi_memory.model.tombstone import Tombstone
from pi_memory.model.turn import Role
from pi_memory.model.values import map_text, new_id, strings_in
from pi_memory.store.scrub import NAMES, Written, written
from pi_memory.store.store import Store
from pi_memory.text.marks import TombstoneIndex, says_something
from pi_memory.text.normalise import fold, sentences, words

Said = TypeVar("Said", Record, Candidate)
S = TypeVar("S", bound=Statement)

_KINDS = {
    "inquiries": "inquiry",
    "ops": "patch",
    "patches": "patch",
    "scratchpad": "scratchpad item",
    "sync_jobs": "sync job",
}


def plan_purge(
    store: Store, tombstones: Sequence[Tombstone], needles: Needles, phrase: str | None = None
) -> Plan:
    """`phrase` only serves to name the longer words that stay."""
    return _Purge(store, tombstones, needles, phrase).plan


def plan_forgetting(store: Store, turn_ids: Sequence[str]) -> Plan:
    """Turns go with the evidence, candidates and inquiries taken from them. Records stay."""
    plan = Plan(turns=list(turn_ids))
    turns = [turn for turn in store.turns.with_ids(turn_ids) if turn.text]
    plan.goes += (Item("turn", turn.id, turn.project, turn.text) for turn in turns)
    typed = [turn for turn in turns if turn.role is Role.USER]
    for inquiry in store.inquiries.all(conflict=False) if typed else ():
        here = (turn for turn in typed if turn.project == inquiry.scope.project)
        said = inquiry.context.rpartition("\n")[2] or inquiry.question
        if any(said in turn.text for turn in here):
            _take_inquiry(plan, inquiry)
    quotes = {row.id for row in store.evidence.among("turn", turn_ids)}
    if not quotes:
        return plan
    quoting = [it for it in store.candidates.stream() if not quotes.isdisjoint(it.evidence_ids)]
    _take_candidates(plan, (it for it in quoting if not _said_elsewhere(store, it, quotes)))
    adding = (found for found in store.patches.unapplied_ops() if found[1].record)
    _take_ops(plan, (found for found in adding if found[1].candidate_id in plan.candidates))
    _take_evidence(store, plan, quotes, lambda _excerpt: True)
    resting = store.records.get_many(store.records.resting_on(quotes)).values()
    plan.stays += (item_of(record) for record in resting if not record.is_purged)
    return plan


def _said_elsewhere(store: Store, candidate: Candidate, quotes: set[str]) -> bool:
    """Whether other turns bear a candidate out, and hold any words of the user's that it quotes."""
    others = store.evidence.get_many(set(candidate.evidence_ids) - quotes).values()
    return any(candidate.own_words in evidence.excerpt for evidence in others)


class _Purge:
    def __init__(
        self, store: Store, tombstones: Sequence[Tombstone], needles: Needles, phrase: str | None
    ) -> None:
        self._store = store
        self._marks = TombstoneIndex(tombstones)
        self._may_hold = needles.in_text
        spelled = r"[\W_]*".join(map(re.escape, (phrase or "").split()))
        self._longer = phrase and re.compile(rf"[^\W_]*{spelled}[^\W_]*", re.IGNORECASE)
        self.plan = Plan(tombstones=list(tombstones))
        self._records()
        self._ops()
        self._evidence(self._candidates())
        self._remarks()
        self._prose()
        self.plan.longer_words -= {(phrase or "").casefold()}

    def _records(self) -> None:
        store, plan = self._store, self.plan
        named = {tombstone.record_id or "" for tombstone in plan.tombstones}
        lost: dict[str, list[str]] = {}
        guards: dict[str, list[Guard]] = {}
        for record_id, state in store.ledger.states():
            if record_id not in named and self._may_hold(state):
                version = store.ledger.decode(state)
                lost.setdefault(record_id, []).extend(self._lost(version))
                guards.setdefault(record_id, []).extend(self._lost_guards(version.guards))
        for record in store.records.get_many([*named, *lost]).values():
            if record.is_purged:
                continue
            if record.id in named or not words(self._marks.trim(record.text)):
                plan.purged[record.id] = record
                plan.goes += [item_of(record), *_guard_items(record, record.guards)]
                plan.tombstones += [] if record.id in named else [self._tombstone_of(record)]
                continue
            if lost[record.id] or guards[record.id]:
                record = plan.trimmed[record.id] = self._trimmed(record)
                if gone := " ".join(dict.fromkeys(lost[record.id])):
                    plan.goes.append(Item("record", record.id, record.scope.project, gone, False))
                plan.goes += _guard_items(record, guards[record.id])
                plan.goes += self._earlier_wordings(record)
            self._name_if_held(item_of(record), [record.passage], parts=True)

    def _earlier_wordings(self, trimmed: Record) -> list[Item]:
        """A record's history goes with what it loses."""
        versions = (it.record for it in self._store.ledger.history([trimmed.id]) if it.record)
        other = dict.fromkeys(it.text for it in versions if self._trim(it.text) != trimmed.text)
        return [Item(EARLIER, trimmed.id, trimmed.scope.project, text) for text in other]

    def _ops(self) -> None:
        patches, plan = self._store.patches, self.plan
        affected = plan.purged | plan.trimmed
        # These only repeat versions of the records, which the plan shows.
        plan.ops |= {(patch_id, op.position) for patch_id, op in patches.ops_on(affected)}
        _take_ops(
            plan,
            (found for found in patches.unapplied_ops() if self._is_held_by(found[1])),
        )

    def _is_held_by(self, op: Op) -> bool:
        changes = dict(op.changes)
        guards = msgspec.convert(changes.pop("guards", ()), list[Guard])
        return bool(
            any(self._trim(text) != text for text in strings_in(changes))
            or self._lost_guards([*guards, *(op.record.guards if op.record else ())])
            or (op.record and self._lost(op.record))
        )

    def _candidates(self) -> set[str]:
        """Returns the ids of the evidence that those which go rested on."""
        plan, gone = self.plan, []
        for candidate in self._store.candidates.stream():
            waiting = candidate.status is CandidateStatus.NEW
            lost = self._lost(candidate, names=False)
            guards = self._lost_guards(filter(None, [candidate.guard]))
            said = (candidate.text, candidate.own_words, candidate.heading)
            if candidate.record_id in plan.purged or any(self._trim(it) != it for it in said):
                gone.append(candidate)
            elif lost or guards:
                plan.relabelled.append(self._trimmed(candidate))
                if lost:
                    plan.goes.append(replace(item_of(candidate), text=" ".join(lost), whole=False))
                plan.goes += _guard_items(candidate, guards)
            elif waiting and candidate.match.reworded_id in plan.purged:
                plan.stays.append(item_of(candidate))
            elif self._may_hold(candidate.passage):
                self._name_if_held(item_of(candidate), [candidate.passage], parts=True)
        _take_candidates(plan, gone)
        return {id_ for candidate in gone for id_ in candidate.evidence_ids}

    def _evidence(self, of_candidates: set[str]) -> None:
        history = (version.record for version in self._store.ledger.history(self.plan.purged))
        ids = of_candidates | {id_ for it in history if it for id_ in it.evidence_ids}
        # Where scrubbing takes the purged sentence out, the rest of an excerpt can stay.
        _take_evidence(self._store, self.plan, ids, lambda text: self._marks.scrub(text) == text)

    def _remarks(self) -> None:
        store, plan = self._store, self.plan
        for inquiry in store.inquiries.all():
            about = any(id_ in plan.purged for id_ in (*inquiry.record_ids, inquiry.settled_by))
            if about or not says_something(self._marks.scrub(inquiry.question)):
                _take_inquiry(plan, inquiry)
        events = store.reinforcements.among("record_id", plan.purged)
        plan.reinforcements |= {row.id for row in events}

    def _prose(self) -> None:
        plan = self.plan
        taken = plan.candidates | plan.evidence | plan.redacted
        taken |= plan.inquiries | plan.reinforcements
        for row in written(self._store.db, self._may_hold):
            if row.id in taken:
                continue
            after = {
                name: map_text(value, self._marks.rename if name in NAMES else self._marks.scrub)
                for name, value in row.values.items()
            }
            kind = _KINDS.get(row.table, row.table.removesuffix("s"))
            left = strings_in(list(after.values()))
            if changed := {name: it for name, it in after.items() if it != row.values[name]}:
                plan.rewrites.append(Written(*row[:-1], changed))
                gone = " ".join(_gone(strings_in(list(row.values.values())), left))
                whole = not says_something(after.get("text") or after.get("excerpt") or "rest")
                plan.goes.append(Item(kind, row.id, row.project, gone, whole))
            self._name_if_held(Item(kind, row.id, row.project, ""), left)

    def _name_if_held(self, item: Item, texts: Iterable[str], parts: bool = False) -> None:
        for text in filter(self._may_hold, texts):
            if self._longer:
                self.plan.longer_words |= {it.casefold() for it in self._longer.findall(fold(text))}
            elif hit := next((it for it in self._marks.hits(text) if it.whole or parts), None):
                said = hit.said
                self.plan.stays.append(replace(item, text=item.text or said))
                return

    def _trim(self, text: str) -> str:
        return self._marks.trim(text) if self._may_hold(text) else text

    def _lost(self, statement: Statement, *, names: bool = True) -> list[str]:
        """The sentences and names of a statement that hold what is purged."""
        said = texts_of(self._without_guards(statement), "stated")
        named = strings_in([statement.scope.names, statement.origin]) if names else []
        renamed = (name for name in named if self._marks.rename(name) != name)
        return [*(it for text in said for it in _gone([text], [self._trim(text)])), *renamed]

    def _lost_guards(self, guards: Iterable[Guard]) -> list[Guard]:
        return [it for it in guards if it.holds(lambda text: self._trim(text) != text)]

    def _without_guards(self, statement: S) -> S:
        """Without those that go."""
        if isinstance(statement, Record) and (lost := self._lost_guards(statement.guards)):
            return replace(statement, guards=tuple(it for it in statement.guards if it not in lost))
        if isinstance(statement, Candidate) and self._lost_guards(filter(None, [statement.guard])):
            return replace(statement, guard=None)
        return statement

    def _trimmed(self, record: Said) -> Said:
        record, rename = self._without_guards(record).map_prose(self._trim), self._marks.rename
        names = {name: map_text(getattr(record.scope, name), rename) for name in NAMES}
        return replace(
            record,
            scope=replace(record.scope, **names),
            origin=self._origin_of(record),
            cites=tuple(it for it in record.cites if it.path),
            **{name: tuple(filter(None, getattr(record, name))) for name in LABEL_LISTS},
        )

    def _origin_of(self, record: Statement) -> str | None:
        origin = record.origin
        return origin if origin and self._marks.rename(origin) == origin else None

    def _tombstone_of(self, record: Record) -> Tombstone:
        """A record that goes because it says the same gets a tombstone of its own."""
        return replace(
            self.plan.tombstones[0],
            id=new_id("tomb"),
            scope=replace(record.scope, thread=None, branch=None, paths=()),
            record_id=record.id,
            origin=self._origin_of(record),
            marks=(),
            part_marks=(),
        )


def _guard_items(owner: Record | Candidate, guards: Iterable[Guard]) -> list[Item]:
    return [Item(GUARD, owner.id, owner.scope.project, it.wording) for it in dict.fromkeys(guards)]


def _take_candidates(plan: Plan, candidates: Iterable[Candidate]) -> None:
    for candidate in candidates:
        plan.candidates.add(candidate.id)
        plan.goes.append(item_of(candidate))


def _take_inquiry(plan: Plan, inquiry: Inquiry) -> None:
    plan.inquiries.add(inquiry.id)
    plan.goes.append(Item("inquiry", inquiry.id, inquiry.scope.project, inquiry.question))


def _take_ops(plan: Plan, ops: Iterable[tuple[str, Op]]) -> None:
    for patch_id, op in ops:
        if (patch_id, op.position) not in plan.ops:
            plan.ops.add((patch_id, op.position))
            text = op.record.text if op.record else " ".join(strings_in(list(op.changes.values())))
            project = op.record.scope.project if op.record else None
            plan.goes.append(Item("patch", patch_id, project, text, False))


def _take_evidence(
    store: Store, plan: Plan, ids: Collection[str], is_about: Callable[[str], bool]
) -> None:
    """Its id is a hash of its content, so evidence that nothing else needs goes altogether."""
    if not ids:
        return
    others = (it for it in store.candidates.stream() if it.id not in plan.candidates)
    needed: set[str | None] = {id_ for candidate in others for id_ in candidate.evidence_ids}
    needed |= store.records.evidence_in_use(besides=plan.purged)
    events = store.reinforcements.among("evidence_id", ids)
    needed |= {row.evidence_id for row in events if row.record_id not in plan.purged}
    for evidence in store.evidence.get_many(ids).values():
        if evidence.id not in needed:
            plan.evidence.add(evidence.id)
        elif evidence.excerpt and is_about(evidence.excerpt):
            plan.redacted.add(evidence.id)
        else:
            continue
        plan.goes.append(Item("evidence", evidence.id, evidence.scope.project, evidence.excerpt))


def _gone(before: Sequence[str], after: Sequence[str]) -> list[str]:
    if before == after:
        return []
    left = {" ".join(part.split()) for text in after for part in sentences(text)}
    said = (part for text in before for part in sentences(text))
    return [part for part in said if not any(" ".join(part.split()) in it for it in left)] or [
        text for text in before if text not in after
    ]

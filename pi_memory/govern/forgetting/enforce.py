"""Brings a person's erasures into a store that lacks them: a backup, or one on another machine."""

from collections.abc import Sequence

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.evidence import erased
from pi_memory.govern.forgetting.carry_out import carry_out
from pi_memory.govern.forgetting.delete import delete
from pi_memory.govern.forgetting.needles import Needles
from pi_memory.govern.forgetting.reach import plan_forgetting, plan_purge
from pi_memory.model.conversation import ALWAYS, Conversation
from pi_memory.model.enums import DeletionMode, Redaction, Status
from pi_memory.model.evidence import Evidence
from pi_memory.model.record import Record
from pi_memory.model.tombstone import Tombstone
from pi_memory.model.turn import StoredTurn
from pi_memory.store.erasures import Erasures
from pi_memory.store.meta import PURGE_PENDING
from pi_memory.store.store import Store
from pi_memory.text.normalise import words

_BY = "tombstone"


def enforce(engine: Engine, erasures: Erasures, needles: Needles | None = None) -> None:
    """`needles` must cover every purge that the store does not know."""
    store = engine.store
    with store.write():
        closed_off = _closed_off(store, erasures.conversations)
        keep_pauses(store, erasures.conversations)
        _delete_evidence(store, erasures.evidence)
        known = store.tombstones.get_many(tombstone.id for tombstone in erasures.tombstones)
        new = [tombstone for tombstone in erasures.tombstones if tombstone.id not in known]
        if purges := [it for it in new if it.mode is DeletionMode.PRIVACY_PURGE]:
            carry_out(engine, plan_purge(store, purges, needles or Needles()), by=_BY)
        if deletions := [it for it in new if it.mode is DeletionMode.AUDIT_PRESERVING]:
            _delete(engine, deletions)
        _erase_turns(engine, erasures, closed_off)


def keep_pauses(store: Store, conversations: Sequence[Conversation]) -> None:
    for theirs in conversations:
        ours = store.conversations.get(theirs.id)
        if (both := ours.with_pauses_of(theirs) if ours else theirs) != ours:
            store.conversations.save(both)


def _delete_evidence(store: Store, deleted: Sequence[Evidence]) -> None:
    here = store.evidence.get_many(evidence.id for evidence in deleted)
    kept = (it for it in here.values() if it.redaction is not Redaction.DELETED)
    store.evidence.replace(*(erased(evidence, Redaction.DELETED) for evidence in kept))
    # Its empty row keeps the same words from becoming evidence again.
    store.evidence.add(*(erased(it, Redaction.DELETED) for it in deleted if it.id not in here))


def _closed_off(store: Store, conversations: Sequence[Conversation]) -> list[str]:
    """The turns of forgotten conversations. A store that knew has only turns from afterwards."""
    found = []
    for theirs in conversations:
        ours = store.conversations.get(theirs.id)
        known = (ours and ours.forgotten_until) or ALWAYS
        if theirs.forgotten_until and theirs.forgotten_until > known:
            found += store.turns.said_before(theirs.id, theirs.forgotten_until)
    return found


def _erase_turns(engine: Engine, erasures: Erasures, closed_off: list[str]) -> None:
    store = engine.store
    forgotten = store.turns.copies_of([turn for turn in erasures.turns if turn.forgotten])
    forgotten += closed_off
    forgotten += (turn.id for turn in erasures.turns if turn.forgotten)
    if (plan := plan_forgetting(store, list(dict.fromkeys(forgotten)))).goes:
        _unqueue(store, store.turns.with_ids(plan.turns))
        carry_out(engine, plan, by=_BY)
    if store.turns.keep_erased(erasures.turns):
        store.meta.renew(PURGE_PENDING)


def _unqueue(store: Store, turns: Sequence[StoredTurn]) -> None:
    """The store where they were erased sees to the server. Here they only must not be sent."""
    said = {
        (turn.text, time and time.isoformat(timespec="seconds"))
        for turn in turns
        for time in (turn.time, turn.created_at)
    }
    jobs = store.sync.jobs
    for job in jobs.all():
        if isinstance(sent := job.content, list):
            rest = [it for it in sent if (it.get("content"), it.get("timestamp")) not in said]
            if not rest:
                jobs.remove([job.id])
            elif rest != sent:
                jobs.replace(replace(job, content=rest))


def _delete(engine: Engine, deletions: Sequence[Tombstone]) -> None:
    engine.store.tombstones.add(*deletions)
    named = {tombstone.record_id for tombstone in deletions}
    blocked = [
        record
        for record in engine.store.records.stream()
        if record.status is not Status.DELETED
        if record.id in named or _says_the_same(engine, record, deletions)
    ]
    if blocked:
        delete(engine, blocked, by=_BY)


def _says_the_same(engine: Engine, record: Record, deletions: Sequence[Tombstone]) -> bool:
    return record.is_current and any(
        tombstone in deletions and tombstone.scope.covers(record.scope)
        for tombstone in engine.tombstones.blocking(record.text, record.scope)
        if tombstone.marks and tombstone.marks[0].words == len(words(record.text))
    )

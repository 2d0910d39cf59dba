"""Counts how often a person has had to say something."""

from collections.abc import Iterable

from pi_memory.engine import Engine
from pi_memory.govern.evidence import keep
from pi_memory.govern.reinforce import reinforce
from pi_memory.model.evidence import Evidence
from pi_memory.model.record import Record, Statement


def count_repeat(engine: Engine, record_id: str, conversation: str, evidence: Evidence) -> bool:
    """Once for each conversation. False if these are the very words that the record came from."""
    store = engine.store
    with engine.write():
        sources = store.evidence.get_many(store.records.find(record_id).evidence_ids).values()
        if evidence.turn and evidence.turn in (item.turn for item in sources):
            return False
        if not store.reinforcements.count(record_id=record_id, thread=conversation, repeat=True):
            kept = keep(engine, evidence)
            reinforce(engine.at(thread=conversation), record_id, evidence_id=kept.id, repeat=True)
    return True


def times_said(engine: Engine, statement: Statement) -> int:
    """In how many conversations, as far as its evidence and its repeats show."""
    store = engine.store
    evidence: Iterable[Evidence] = store.evidence.get_many(statement.evidence_ids).values()
    said = {item.conversation for item in evidence if item.conversation}
    if isinstance(statement, Record):
        repeats = store.reinforcements.all(record_id=statement.id, repeat=True)
        said |= {repeat.thread for repeat in repeats if repeat.thread}
    return len(said)

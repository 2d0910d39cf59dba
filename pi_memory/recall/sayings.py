"""How often a person has said what a record says."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from pi_memory.engine import Engine
from pi_memory.model.record import Record
from pi_memory.policy.rules import USER_TRUST


class Sayings(NamedTuple):
    # In how many conversations it was said since the record was made. A merged candidate counts.
    repeated: int = 0
    # The same, with the repeats from before that.
    again: int = 0
    # Whether the person has said it since, in a conversation or with a command.
    restated: bool = False


def sayings_of(engine: Engine, records: Collection[Record]) -> dict[str, Sayings]:
    store, repeats = engine.store, defaultdict[str, set[str | None]](set)
    for repeat in store.reinforcements.all(repeat=True):
        repeats[repeat.record_id].add(repeat.thread)
    several = [record for record in records if len(record.evidence_ids) > 1]
    # An imported record may come with evidence of any date.
    brought = {
        it.record_id: it.record.evidence_ids
        for it in store.ledger.history(record.id for record in several)
        if it.record and it.record.version == 1
    }
    evidence = store.evidence.get_many({id_ for it in several for id_ in it.evidence_ids})
    found = {}
    for record in records:
        own = [evidence[id_] for id_ in record.evidence_ids if id_ in evidence]
        added = (it for it in own if it.id not in brought.get(record.id, ()))
        later = [it for it in added if it.created_at > record.created_at]
        since = repeats[record.id] | {it.conversation for it in later if it.conversation}
        before = {it.conversation for it in own if it.conversation} - since
        restated = bool(since) or any(it.trust_class in USER_TRUST for it in later)
        found[record.id] = Sayings(len(since), len(since) + max(len(before) - 1, 0), restated)
    return found

"""The block for what the agent just did. Cues choose its records, and recall's filters apply."""

from collections.abc import Collection

from pi_memory.engine import Engine
from pi_memory.model.enums import BlockMode
from pi_memory.model.recall import Block, Request, Tier
from pi_memory.recall.action import Action, cued_by
from pi_memory.recall.block import Layout, line_for
from pi_memory.recall.filters import Filters
from pi_memory.store import precheck


def block_for(
    engine: Engine, action: Action, in_context: Collection[str], budget: int
) -> tuple[Block, dict[str, str]]:
    """Also returns why each id was called up, whether or not the block then took it."""
    store, place, policy = engine.store, engine.place, engine.policy.recall
    layout = Layout(budget)
    filters = Filters(engine, place, Request(query=action.text, paths=action.paths))
    with store.read():
        cues = precheck.cues(store.db.rows, place.scope.shelf, action.needles)
        reasons = cued_by(action, (it for it in cues if it.id not in in_context))
        if policy.mode is not BlockMode.SCOPED:
            return layout.block(), reasons
        records = [it for it in store.records.get_many(reasons).values() if not filters.drop(it)]
        # The narrower a record's own claim to this moment, the earlier it comes.
        records.sort(
            key=lambda it: (
                bool(it.applies_when),
                bool(it.scope.paths),
                it.confidence,
                it.updated_at,
            ),
            reverse=True,
        )
        for record in records[: policy.max_records]:
            tier = Tier.WARNING if filters.contested(record) else Tier.RELEVANT
            text = line_for(record.id, record, record.updated_at, filters.cautions(record))
            layout.add(tier, record.id, text)
        candidates = [
            it
            for it in store.candidates.get_many(reasons).values()
            if not (filters.out_of_scope(it.scope) or filters.excepted(it))
        ]
        candidates.sort(key=lambda it: it.created_at, reverse=True)
        for it in candidates[: policy.max_unreviewed]:
            layout.add(Tier.UNREVIEWED, it.id, line_for(it.id, it, it.created_at))
    return layout.block(), reasons

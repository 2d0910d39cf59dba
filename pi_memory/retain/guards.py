"""An agent's proposal of a guard. It waits for a person, with its rule or as a patch."""

from msgspec.structs import replace

from pi_memory.calls.making import check_guard, rooted
from pi_memory.engine import Engine
from pi_memory.engine.screen import refuse_secret
from pi_memory.govern.patches.propose import op_on, propose
from pi_memory.judge.guards.offer import adds_to, offered
from pi_memory.model.enums import OpKind, OpStatus
from pi_memory.model.errors import Forgotten, TooLarge
from pi_memory.model.guard import Guard, with_guard
from pi_memory.model.record import Record
from pi_memory.model.values import map_text

# The source of a patch that only proposes a guard.
SOURCE = "proposed guard"


def screened(engine: Engine, guard: Guard) -> Guard:
    """Checked apart from its rule, so that a bad guard does not cost the rule."""
    if map_text(guard, refuse_secret).holds(engine.screen.holds_purged):
        raise Forgotten("The guard holds words that the user asked to forget. Leave them out.")
    check_guard(guard)
    return rooted(guard, engine.place.root, engine.place.root)


def propose_guard(engine: Engine, known_id: str, guard: Guard) -> str:
    """For a rule that is a record or a candidate already. Returns what became of the guard."""
    store = engine.store
    with engine.write():
        if waiting := store.candidates.get(known_id):
            store.candidates.amend(replace(waiting, guard=guard))
            return f"The guard waits for the user's review with {known_id}."
        return _for_record(engine, store.records.find(known_id), guard)


def offer_on_record(engine: Engine, record: Record) -> Guard | None:
    """For one with no guard. What was proposed with its candidate comes before a suggestion."""
    if record.guards or not record.is_current:
        return None
    proposed = [it.guard for it in engine.store.candidates.all(record_id=record.id) if it.guard]
    return offered(record.text, proposed[-1] if proposed else None)


def _for_record(engine: Engine, record: Record, guard: Guard) -> str:
    if not adds_to(record.guards, guard):
        return f"{record.id} has that guard already."
    patches, reason = engine.store.patches, "The agent proposed this guard."
    op = op_on(record, OpKind.UPDATE, reason, guards=with_guard(record.guards, guard))
    for patch in map(patches.with_ops, patches.all(source=SOURCE)):
        for earlier in (it for it in patch.ops if it.record_id == record.id):
            same = list(earlier.changes.get("guards", ())) == list(op.changes["guards"])
            if same and earlier.status is OpStatus.REJECTED:
                return f"The user turned that guard down, in {patch.id}."
            fresh = earlier.expected_version == record.version
            if same and fresh and earlier.status is OpStatus.PENDING:
                return f"The guard waits for the user's review already, as {patch.id}."
    try:
        patch = propose(engine, SOURCE, f"Guard {record.id}", [op])
    except TooLarge as error:
        return f"The guard was left out. {error}"
    return f"The guard waits for the user's review, as {patch.id}."

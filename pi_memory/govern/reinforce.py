"""Notes how a record fared in use. `maintain` turns that into proposals."""

from pi_memory.engine import Engine
from pi_memory.model.enums import Outcome
from pi_memory.model.errors import Refused
from pi_memory.model.evidence import Reinforcement
from pi_memory.model.limits import EXCERPT_CHARS, check_length
from pi_memory.model.values import new_id


def reinforce(
    engine: Engine,
    record_id: str,
    outcome: Outcome = Outcome.EXPLICIT_REINFORCEMENT,
    *,
    note: str = "",
    evidence_id: str | None = None,
    repeat: bool = False,
) -> Reinforcement:
    """One conversation counts once for each record and outcome."""
    check_length(note, EXCERPT_CHARS, "note")
    store = engine.store
    with engine.write():
        record = store.records.find(record_id)
        if not record.is_current:
            raise Refused(f"{record.id} is {record.status}. Only a current record is reinforced.")
        known = store.reinforcements.all(
            record_id=record.id, outcome=outcome, thread=engine.thread, repeat=repeat
        )
        if engine.thread and known:
            return known[0]
        reinforcement = Reinforcement(
            id=new_id("rein"),
            record_id=record.id,
            created_at=engine.now(),
            outcome=outcome,
            thread=engine.thread,
            evidence_id=evidence_id,
            note=engine.screen.clean(note),
            repeat=repeat,
        )
        store.reinforcements.add(reinforcement)
    return reinforcement

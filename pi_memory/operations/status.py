"""How well the rules are holding."""

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.retain.repeats import repeats_of


class RuleStatus(Struct, frozen=True):
    id: str
    text: str
    # The conversations in which the user has had to say it again.
    repeated: int


class Status(Struct, frozen=True):
    rules: list[RuleStatus]


def status(engine: Engine) -> Status:
    """The current records here, the most repeated first."""
    store = engine.store
    with store.read():
        current = [record for record in store.records.all(engine.place) if record.is_current]
        repeats = repeats_of(engine, current)
        rules = [RuleStatus(record.id, record.text, repeats[record.id]) for record in current]
    return Status(sorted(rules, key=lambda rule: -rule.repeated))

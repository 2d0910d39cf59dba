"""Opens what is known of the shared rules, and notes a new state of one."""

from collections.abc import Iterable
from typing import Any

from pi_memory.engine import Engine
from pi_memory.model.record import Record
from pi_memory.model.sharing import Sighting
from pi_memory.model.values import new_id
from pi_memory.recall.shared.links import Links
from pi_memory.text.shared.rule import SharedRule, guard_digest, rule_of


def links_of(engine: Engine, names: Iterable[str] = ()) -> Links:
    place = engine.place
    return Links(engine.store, place, engine.store.sightings.all(place), names)


def sighting(
    engine: Engine,
    links: Links,
    file: str,
    rule: SharedRule | str,
    record: Record | None,
    **fields: Any,
) -> Sighting:
    """`rule` is only an id if the rule has gone."""
    state: dict[str, Any] = {"rule": rule, "gone": True}
    if isinstance(rule, SharedRule):
        guards = tuple(map(guard_digest, rule.guards))
        state = {"rule": rule.id, "words": rule.words, "guards": guards}
    if record:
        state |= {"record_id": record.id, "held": "" if record.is_purged else rule_of(record).words}
    return Sighting(
        id=new_id("seen"),
        scope=engine.place.scope,
        created_at=engine.now(),
        file=file,
        head=links.files.head,
        checkout=links.checkout,
        **state | fields,
    )

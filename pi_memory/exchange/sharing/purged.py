"""Finds purged words in shared sections, which a purge does not change."""

from collections.abc import Sequence
from pathlib import Path

from pi_memory.engine import Engine
from pi_memory.engine.screen import Screen
from pi_memory.model.tombstone import Tombstone
from pi_memory.recall.shared.files import SharedFiles, marked_files
from pi_memory.text.shared.rule import SharedRule


def holds_purged(screen: Screen, rule: SharedRule) -> bool:
    is_purged = screen.holds_purged
    said = (rule.text, *rule.paths, *rule.applies_when, *rule.exceptions, *rule.unread)
    return any(map(is_purged, said)) or any(it.holds(is_purged) for it in rule.guards)


def holding(engine: Engine, tombstones: Sequence[Tombstone]) -> tuple[Path, ...]:
    """In this checkout, and in every other in which a rule has been seen."""
    screen, names = Screen(tombstones), {engine.place.root: marked_files(engine.place.root)}
    for sighting in engine.store.sightings.all():
        names.setdefault(Path(sighting.checkout), []).append(sighting.file)
    found = []
    for root in filter(Path.is_absolute, names):
        files = SharedFiles(root, dict.fromkeys(names[root]))
        for name in files.having:
            # A section that cannot be read may hold anything.
            rules = files.documents[name].rules.values() if name in files.documents else None
            if rules is None or any(holds_purged(screen, it) for it in rules):
                found.append(root / name)
    return tuple(found)

"""When and where records say that they apply, read without loading the records."""

from typing import NamedTuple

import msgspec

from pi_memory.model.scope import Place
from pi_memory.store.database import Database


class Cued(NamedTuple):
    applies_when: tuple[str, ...]
    paths: tuple[str, ...]
    seqs: tuple[int, ...]


def cued_at(db: Database, place: Place) -> list[Cued]:
    """The records here that have cues or path globs, grouped by them."""
    found = db.rows(
        "SELECT json_array(json(applies_when), json(paths), json_group_array(seq)) "
        "FROM memories INDEXED BY memories_cued WHERE (applies_when != '[]' OR paths != '[]') "
        "AND (project = ? OR project IS NULL) AND profile = ? AND resource = ? "
        "GROUP BY applies_when, paths",
        (place.project, place.profile, place.resource),
    )
    return [msgspec.json.decode(row, type=Cued) for (row,) in found]

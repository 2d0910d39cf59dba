"""Rewrites every column that holds prose, in every table."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import literal_column

from pi_memory.store.database import Database
from pi_memory.store.rows import stream


def scrub_prose(db: Database, change: Callable[[str], str]) -> dict[str, list[int]]:
    """Apply `change` to each string. Returns the rowids that changed, by table."""
    changed: dict[str, list[int]] = {}
    for table, names in db.prose_columns.items():
        if not (columns := [table.c[name] for name in names]):
            continue
        for *old, rowid in stream(db, table, columns):
            new = [_map_values(value, change) for value in old]
            if new != old:
                values = dict(zip(columns, new, strict=True))
                db.rows(table.update().where(literal_column("rowid") == rowid).values(values))
                changed.setdefault(table.name, []).append(rowid)
    return changed


def _map_values(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_values(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_values(item, change) for item in value]
    return change(value) if value and isinstance(value, str) else value

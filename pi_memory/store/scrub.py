"""Finds and rewrites what someone wrote or named, in every table but that of the records."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import JSON, literal_column

from pi_memory.store import tables
from pi_memory.store.database import Database
from pi_memory.store.rows import BATCH

# The columns of a scope that a person chooses the words of.
NAMES = ("thread", "branch", "paths")


class Written(NamedTuple):
    """Some columns of one row."""

    table: str
    rowid: int
    id: str
    project: str | None
    values: dict[str, Any]


def written(db: Database, may_hold: Callable[[str], bool]) -> Iterator[Written]:
    """The prose and names that pass a quick test. Other rows are never decoded."""
    for table, prose in db.prose_columns.items():
        names = [*prose, *(name for name in NAMES if name in table.c)]
        if not names or table is tables.memories:
            continue
        id_ = "id" if "id" in table.c else "patch_id"
        project = "project" if "project" in table.c else "NULL"
        joined = " || ' ' || ".join(f"ifnull({name}, '')" for name in names)
        query = f"SELECT rowid, {joined} FROM {table.name} WHERE rowid > ? ORDER BY 1 LIMIT {BATCH}"
        whole = f"SELECT {id_}, {project}, {', '.join(names)} FROM {table.name} WHERE rowid = ?"
        last = -1
        while batch := db.rows(query, (last,)):
            last = batch[-1][0]
            for rowid in (rowid for rowid, text in batch if may_hold(text)):
                its_id, its_project, *stored = db.rows(whole, (rowid,))[0]
                with db.translated():
                    values = {
                        name: msgspec.json.decode(it)
                        if isinstance(table.c[name].type, JSON)
                        else it
                        for name, it in zip(names, stored, strict=True)
                        if it
                    }
                yield Written(table.name, rowid, its_id, its_project, values)


def rewrite(db: Database, rows: Iterable[Written]) -> None:
    for row in rows:
        table = tables.metadata.tables[row.table]
        db.rows(table.update().where(literal_column("rowid") == row.rowid).values(row.values))

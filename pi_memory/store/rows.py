"""Keeps one kind of frozen value in one table."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any, Generic, TypeVar

import msgspec
from sqlalchemy import (
    ColumnElement,
    Executable,
    Table,
    bindparam,
    func,
    literal_column,
    or_,
    select,
)

from pi_memory.model.errors import Ambiguous, NotFound
from pi_memory.model.prose import marked
from pi_memory.model.scope import Place, Scope
from pi_memory.model.values import batches, map_text
from pi_memory.store.database import AnyRow, Database, damaged
from pi_memory.text.normalise import text_key
from pi_memory.text.secrets.scan import redact

V = TypeVar("V", bound=msgspec.Struct)

BATCH = 500


def shelf_of(scope: Scope) -> int:
    """The number under which the indexes keep one profile, resource and project apart."""
    name = "\x1f".join(part or "" for part in scope.shelf)
    return int.from_bytes(hashlib.blake2b(name.encode(errors="replace"), digest_size=5).digest())


def shelves_at(place: Place) -> tuple[int, int]:
    return shelf_of(place.scope), shelf_of(place.global_scope)


class Rows(Generic[V]):
    """A value's fields are its table's columns. Its `scope` is spread over columns too."""

    def __init__(self, db: Database, table: Table, kind: type[V], noun: str, listing: str) -> None:
        self.db = db
        self.table = table
        self._kind = kind
        self._noun = noun
        self._listing = listing
        self._scoped = "scope" in kind.__struct_fields__
        self._names = [str(name) for name in table.c.keys()]  # noqa: SIM118 - not a dict
        self._prose = db.prose_columns[table] = marked(kind)

    def add(self, *values: V) -> None:
        for batch in batches(values):
            self.db.rows(self.table.insert(), [self.to_row(value) for value in batch])

    def replace(self, *values: V) -> None:
        change = self.table.update().where(self.table.c.id == bindparam("which"))
        for batch in batches(values):
            self.db.rows(change, [(row := self.to_row(v)) | {"which": row["id"]} for v in batch])

    def remove(self, ids: Iterable[str]) -> None:
        for batch in batches(ids):
            self.db.rows(self.table.delete().where(self.table.c.id.in_(batch)))

    def get(self, id_: str) -> V | None:
        return self.get_many([id_]).get(id_)

    def get_many(self, ids: Iterable[str]) -> dict[str, V]:
        return {row.id: self.from_row(row) for row in self.among("id", ids)}

    def among(self, column: str, values: Iterable[Any]) -> Iterator[AnyRow]:
        """The rows whose column holds one of the values."""
        for batch in batches(values):
            yield from self.db.rows(_among(self.table, column), {"values": batch})

    def find(self, prefix: str) -> V:
        """The one value whose id starts so. The part before the underscore may be left off."""
        id_ = self.table.c.id
        wanted = prefix.strip()
        found = list(self.get_many([wanted]).values())
        if wanted and not found:
            rest = func.substr(id_, func.instr(id_, "_") + 1)
            starts = (part.startswith(wanted, autoescape=True) for part in (id_, rest))
            found = self.select(or_(*starts), limit=2)
        shown = redact(wanted)[:60]
        if not found:
            raise NotFound(
                f"No {self._noun} has the id {shown!r}. See `pi-memory {self._listing}`."
            )
        if len(found) > 1:
            raise Ambiguous(
                f"More than one {self._noun} id starts with {shown!r}. Give more of it."
            )
        return found[0]

    def all(self, place: Place | None = None, **equal: Any) -> list[V]:
        """Oldest first: those of this project and the global ones, or with no place, every one."""
        return self.select(*self._where(place, equal))

    def count(self, place: Place | None = None, **equal: Any) -> int:
        query = select(func.count()).select_from(self.table).where(*self._where(place, equal))
        return int(self.db.scalar(query))

    def select(
        self, *where: ColumnElement[bool], limit: int | None = None, latest_by: str | None = None
    ) -> list[V]:
        """Oldest first, or with `latest_by`, from the greatest value of that column down."""
        order = self.table.c[latest_by].desc() if latest_by else self.table.c.seq
        query = self.table.select().where(*where).order_by(order).limit(limit)
        return [self.from_row(row) for row in self.db.rows(query)]

    def stream(self, *where: ColumnElement[bool]) -> Iterator[V]:
        """Like `select`, in bounded memory."""
        for row in stream(self.db, self.table, list(self.table.c), *where):
            yield self.from_row(row)

    def visible(self, place: Place) -> list[ColumnElement[bool]]:
        column = self.table.c
        return [
            column.profile == place.profile,
            column.resource == place.resource,
            or_(column.project == place.project, column.project.is_(None)),
        ]

    def to_row(self, value: V) -> dict[str, Any]:
        row: dict[str, Any] = msgspec.to_builtins(value, builtin_types=(datetime,))
        if self._scoped:
            row |= map_text(row.pop("scope"), redact)
        for name in self._prose:
            row[name] = map_text(row[name], redact)
        if "text_key" in self._names:
            row["text_key"] = text_key(row["text"])
        return {name: row[name] for name in self._names if name in row}

    def from_row(self, row: AnyRow) -> V:
        fields = dict(zip(self._names, row, strict=False))
        if self._scoped:
            fields["scope"] = fields
        try:
            return msgspec.convert(fields, self._kind)
        except msgspec.ValidationError as error:
            raise damaged(self.db.path, f"a row of {self.table.name} is not valid") from error

    def _where(self, place: Place | None, equal: dict[str, Any]) -> list[ColumnElement[bool]]:
        same = [self.table.c[name] == value for name, value in equal.items()]
        return [*self.visible(place), *same] if place else same


@cache
def _among(table: Table, column: str) -> Executable:
    # Built once: building a statement takes longer than running it.
    return table.select().where(table.c[column].in_(bindparam("values", expanding=True)))


def stream(
    db: Database, table: Table, wanted: Sequence[ColumnElement[Any]], *where: ColumnElement[bool]
) -> Iterator[AnyRow]:
    """Rows in rowid order, a batch at a time. Each ends with its rowid."""
    rowid: ColumnElement[int] = literal_column(f"{table.name}.rowid")
    query = select(*wanted, rowid).select_from(table).where(*where).order_by(rowid).limit(BATCH)
    last = -1
    while batch := db.rows(query.where(rowid > last)):
        yield from batch
        last = batch[-1][-1]


def starts(column: ColumnElement[str], prefix: str) -> ColumnElement[bool]:
    """Unlike LIKE, it can use an index."""
    return column.between(prefix, f"{prefix}\U0010ffff")

"""Keeps one kind of frozen value in one table."""

from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from sqlalchemy import (
    JSON,
    Boolean,
    ColumnElement,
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
from pi_memory.store.database import AnyRow, Database, damaged, slots
from pi_memory.store.shelves import number_of
from pi_memory.store.tables import UtcTime, stamp
from pi_memory.text.normalise import text_key
from pi_memory.text.secrets.scan import redact

V = TypeVar("V", bound=msgspec.Struct)

BATCH = 500

_VISIBLE = "profile = ? AND resource = ? AND (project = ? OR project IS NULL)"
_DECODERS: dict[type, tuple[type, Callable[[Any], Any]]] = {
    JSON: (str, msgspec.json.decode),
    UtcTime: (str, datetime.fromisoformat),
    Boolean: (int, bool),
}


def shelf_of(scope: Scope) -> int:
    """The number under which the indexes keep one profile, resource and project apart."""
    return number_of(scope.shelf)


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
            yield from self.matching(f"[{column}] IN ({slots(batch)})", *batch)

    def matching(self, where: str, *parameters: Any) -> list[AnyRow]:
        """`where` is SQL. It is for hooks: SQLAlchemy takes ten times as long over a few rows."""
        query, make, decoders = _reader(self.table)
        found = []
        with self.db.translated():
            for stored in self.db.rows(f"{query} WHERE {where}", parameters):
                values = list(stored)
                for at, kind, decode in decoders:
                    if type(value := values[at]) is kind:
                        values[at] = decode(value)
                found.append(make(values))
        return found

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
        where, parameters = self.where(place, **equal)
        return [self.from_row(row) for row in self.matching(f"{where} ORDER BY seq", *parameters)]

    def count(self, place: Place | None = None, **equal: Any) -> int:
        where, parameters = self.where(place, **equal)
        query = f"SELECT count(*) FROM {self.table.name} WHERE {where}"
        return int(self.db.scalar(query, parameters))

    def where(self, place: Place | None = None, **equal: Any) -> tuple[str, tuple[Any, ...]]:
        """The SQL and the parameters that choose what `all` returns."""
        tests = [_VISIBLE if place else "1"]
        parameters: list[Any] = [place.profile, place.resource, place.project] if place else []
        for name, value in equal.items():
            # Spelled out, so that a partial index can serve.
            if value is None or isinstance(value, bool):
                tests.append(f"[{name}] IS NULL" if value is None else f"[{name}] = {value:d}")
            else:
                tests.append(f"[{name}] = ?")
                parameters.append(stamp(value) if isinstance(value, datetime) else value)
        return " AND ".join(tests), tuple(parameters)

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

    def _equal(self, values: dict[str, Any]) -> list[ColumnElement[bool]]:
        return [self.table.c[name] == value for name, value in values.items()]


class _Reader(NamedTuple):
    query: str
    make: Callable[[list[Any]], Any]
    # A column's position, the type that it is stored as, and what makes a value of that.
    decoders: list[tuple[int, type, Callable[[Any], Any]]]


@cache
def _reader(table: Table) -> _Reader:
    names = [column.name for column in table.c]
    row: Any = namedtuple("Row", names)  # type: ignore[misc]
    decoders = [
        (at, *decoder)
        for at, column in enumerate(table.c)
        if (decoder := _DECODERS.get(type(column.type)))
    ]
    # In double quotes, the name of a column that is missing would be read as text.
    listed = ", ".join(f"[{name}]" for name in names)
    return _Reader(f"SELECT {listed} FROM {table.name}", row._make, decoders)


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

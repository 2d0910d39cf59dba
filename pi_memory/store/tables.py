"""The core tables. A test holds them to what the migrations make."""

from collections.abc import Container
from datetime import UTC, datetime
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Dialect,
    Float,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

from pi_memory.model.evidence import Evidence, Reinforcement
from pi_memory.model.inbox import Candidate, Inquiry
from pi_memory.model.notes import Note, ScratchpadItem
from pi_memory.model.patch import Op, PatchHeader
from pi_memory.model.record import Record
from pi_memory.model.scope import Project
from pi_memory.model.sharing import Sighting
from pi_memory.model.tombstone import Tombstone

metadata = MetaData()
Json = JSON(none_as_null=True)


class UtcTime(TypeDecorator[datetime]):
    """UTC at a fixed width, so that text order is time order."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> str | None:
        return stamp(value) if value else None

    def process_result_value(self, value: str | None, dialect: Dialect) -> datetime | None:
        return datetime.fromisoformat(value) if value else None


_PLAIN_TYPES = {bool: Boolean, int: Integer, float: Float, str: Text, datetime: UtcTime}


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


def columns(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def table_of(name: str, kind: type, *more: Column[Any], without: Container[str] = ()) -> Table:
    """A column for each field of a value, and for each field of its scope."""
    hints = get_type_hints(kind)
    hints |= get_type_hints(hints.pop("scope")) if "scope" in hints else {}
    fields = (
        Column(field, _column_type(it)) for field, it in hints.items() if field not in without
    )
    return Table(name, metadata, Column("seq", Integer, primary_key=True), *fields, *more)


def _column_type(hint: Any) -> Any:
    optional = get_origin(hint) in (Union, UnionType)
    kind, *others = set(get_args(hint)) - {NoneType} if optional else [hint]
    if others or get_origin(kind):
        return Json
    return next((column for base, column in _PLAIN_TYPES.items() if issubclass(kind, base)), Json)


projects = table_of("projects", Project)
memories = table_of("memories", Record, Column("text_key", Text))
candidates = table_of(
    "candidates", Candidate, Column("text_key", Text), Column("vector", LargeBinary)
)
patches = table_of("patches", PatchHeader)
ops = table_of("ops", Op, Column("patch_id", Text))
evidence = table_of("evidence", Evidence)
inquiries = table_of("inquiries", Inquiry)
notes = table_of("notes", Note)
scratchpad = table_of("scratchpad", ScratchpadItem)
reinforcements = table_of("reinforcements", Reinforcement)
sightings = table_of("sightings", Sighting)
tombstones = table_of("tombstones", Tombstone)

meta = Table("meta", metadata, Column("key", Text, primary_key=True), Column("value", Text))


aliases = Table(
    "aliases",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("value", Text, primary_key=True),
    Column("project", Text),
)


versions = Table(
    "versions",
    metadata,
    Column("seq", Integer, primary_key=True),
    *columns(Integer, "version", "entry", "position"),
    *columns(Text, "record_id", "digest", "salt", "state"),
    Column("erases", Boolean),
)

ledger = Table(
    "ledger",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("at", UtcTime),
    *columns(Text, "patch_id", "approved_by", "hash"),
)


recalls = Table(
    "recalls",
    metadata,
    Column("record_id", Text, primary_key=True),
    Column("last_at", UtcTime),
    *columns(Integer, "times", "conversations"),
)


stops = Table(
    "stops",
    metadata,
    Column("seq", Integer, primary_key=True),
    *columns(Text, "record_id", "level"),
    Column("at", UtcTime),
)


embeddings = Table(
    "embeddings",
    metadata,
    Column("collection", Text, primary_key=True),
    Column("seq", Integer, primary_key=True),
    *columns(Integer, "shelf", "stamp"),
)

"""The core tables, as the migrations leave them."""

from datetime import UTC, datetime
from typing import Any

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


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


def prose(name: str, kind: Any = Text) -> Column[Any]:
    """A column that holds what someone wrote. Secrets are redacted from it and purges reach it."""
    return Column(name, kind, info={"prose": True})


def columns(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names]


def row_columns() -> list[Column[Any]]:
    return [
        Column("seq", Integer, primary_key=True),
        Column("id", Text),
        Column("created_at", UtcTime),
    ]


def scope_columns() -> list[Column[Any]]:
    return [
        *columns(Text, "profile", "resource", "project", "thread", "branch"),
        Column("paths", Json),
    ]


def _statement_columns() -> list[Column[Any]]:
    # Not `prose`: a statement with a secret is refused whole, and a purge changes one by patch.
    return [
        *row_columns(),
        *scope_columns(),
        *columns(Text, "text", "text_key", "layer", "kind", "rule_type", "trust_class"),
        *columns(Text, "heading", "origin", "status"),
        *columns(Json, "tags", "domains", "applies_when", "does_not_apply_when"),
        *columns(Json, "known_exceptions", "cites", "evidence_ids"),
        Column("confidence", Float),
        Column("pinned", Boolean),
    ]


meta = Table("meta", metadata, Column("key", Text, primary_key=True), Column("value", Text))

projects = Table(
    "projects", metadata, Column("seq", Integer, primary_key=True), *columns(Text, "id", "name")
)

aliases = Table(
    "aliases",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("value", Text, primary_key=True),
    Column("project", Text),
)

memories = Table(
    "memories",
    metadata,
    *_statement_columns(),
    *columns(UtcTime, "updated_at", "review_at", "decayed_at", "valid_from", "valid_to"),
    *columns(Integer, "version", "review_days"),
    *columns(Text, "stability", "change_condition", "flag"),
    *columns(Json, "supersedes", "superseded_by"),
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

patches = Table(
    "patches",
    metadata,
    *row_columns(),
    *columns(Text, "profile", "resource", "project", "source", "status", "risk"),
    *columns(Text, "approved_by", "undoes"),
    Column("applied_at", UtcTime),
    prose("summary"),
)

ops = Table(
    "ops",
    metadata,
    Column("seq", Integer, primary_key=True),
    *columns(Integer, "position", "expected_version"),
    *columns(Text, "patch_id", "kind", "record_id", "replacement_id", "candidate_id"),
    *columns(Text, "conflicts_with", "deletion_reason", "risk", "status", "problem"),
    *columns(Json, "record", "changes"),
    *columns(Boolean, "purge", "overrule"),
    prose("reason"),
)

evidence = Table(
    "evidence",
    metadata,
    *row_columns(),
    *scope_columns(),
    *columns(Text, "source_kind", "trust_class", "polarity", "redaction", "turn"),
    prose("excerpt"),
    prose("source"),
    prose("cites", Json),
    prose("analysis", Json),
)

candidates = Table(
    "candidates",
    metadata,
    *_statement_columns(),
    *columns(Text, "source", "durability", "replaces", "verification", "record_id"),
    *columns(Json, "match", "concerns"),
    Column("live", Boolean),
    Column("worth_score", Float),
    Column("vector", LargeBinary),
    prose("worth_reasons", Json),
)

inquiries = Table(
    "inquiries",
    metadata,
    *row_columns(),
    *scope_columns(),
    *columns(Text, "status", "priority", "settled_by"),
    *columns(Json, "record_ids", "evidence_ids"),
    Column("updated_at", UtcTime),
    Column("conflict", Boolean),
    prose("question"),
    prose("context"),
    prose("answer"),
    prose("tags", Json),
)

notes = Table(
    "notes", metadata, *row_columns(), *scope_columns(), prose("text"), Column("decision", Boolean)
)

scratchpad = Table(
    "scratchpad", metadata, *row_columns(), *scope_columns(), prose("text"), Column("done", Boolean)
)

reinforcements = Table(
    "reinforcements",
    metadata,
    *row_columns(),
    *columns(Text, "record_id", "outcome", "thread", "evidence_id"),
    prose("note"),
)

recalls = Table(
    "recalls",
    metadata,
    Column("record_id", Text, primary_key=True),
    Column("last_at", UtcTime),
    Column("times", Integer),
)

tombstones = Table(
    "tombstones",
    metadata,
    *row_columns(),
    *scope_columns(),
    *columns(Text, "mode", "reason", "record_id", "origin", "key"),
    *columns(Json, "marks", "part_marks"),
    Column("normaliser", Integer),
)

embeddings = Table(
    "embeddings",
    metadata,
    Column("collection", Text, primary_key=True),
    Column("seq", Integer, primary_key=True),
    *columns(Integer, "shelf", "stamp"),
)

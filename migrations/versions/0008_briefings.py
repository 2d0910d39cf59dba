"""Keeps what a conversation was briefed on, and counts what memory delivers and costs."""

from alembic import op

revision = "0008"
down_revision = "0007"

STEPS = [
    "ALTER TABLE conversations ADD COLUMN briefed JSON",
    "ALTER TABLE conversations ADD COLUMN briefing_due BOOLEAN NOT NULL DEFAULT 0",
    "ALTER TABLE conversations ADD COLUMN under_way BOOLEAN NOT NULL DEFAULT 0",
    "UPDATE conversations SET under_way = prompted_at IS NOT NULL",
    "ALTER TABLE conversations ADD COLUMN tip JSON",
    "ALTER TABLE conversations ADD COLUMN instruction_files JSON",
    "ALTER TABLE conversations ADD COLUMN delivered JSON NOT NULL DEFAULT '[]'",
    "ALTER TABLE conversations ADD COLUMN tokens JSON NOT NULL DEFAULT '{}'",
    "ALTER TABLE recalls ADD COLUMN conversations INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX memories_reasserted ON memories (project) "
    "WHERE json_array_length(evidence_ids) > 1",
]


def upgrade() -> None:
    for statement in STEPS:
        op.execute(statement)

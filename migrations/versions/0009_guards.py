"""Gives records their guards, and keeps count of the calls that they stop."""

from alembic import op

revision = "0009"
down_revision = "0008"

STEPS = [
    "ALTER TABLE memories ADD COLUMN guards JSON NOT NULL DEFAULT '[]'",
    "CREATE INDEX memories_guarded ON memories (project) WHERE guards != '[]'",
    "CREATE INDEX memories_contested ON memories (text_key) WHERE status = 'contested'",
    "CREATE INDEX memories_citing ON memories (project) WHERE cites != '[]'",
    "ALTER TABLE candidates ADD COLUMN guard JSON",
    "ALTER TABLE conversations ADD COLUMN reminded JSON NOT NULL DEFAULT '[]'",
    """CREATE TABLE stops (
        seq INTEGER PRIMARY KEY, record_id TEXT NOT NULL, at TEXT NOT NULL, level TEXT NOT NULL)""",
]


def upgrade() -> None:
    for statement in STEPS:
        op.execute(statement)

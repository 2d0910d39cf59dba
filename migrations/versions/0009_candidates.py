"""What a candidate needs before review."""

from alembic import op

revision = "0009"
down_revision = "0008"

STEPS = [
    "ALTER TABLE reinforcements ADD COLUMN repeat BOOLEAN NOT NULL DEFAULT 0",
    "ALTER TABLE candidates ADD COLUMN own_words TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE candidates ADD COLUMN retires BOOLEAN NOT NULL DEFAULT 0",
    "ALTER TABLE candidates ADD COLUMN disputes BOOLEAN NOT NULL DEFAULT 0",
    "ALTER TABLE conversations ADD COLUMN answer_opted_out BOOLEAN NOT NULL DEFAULT 0",
    "ALTER TABLE conversations ADD COLUMN skips_transcript BOOLEAN NOT NULL DEFAULT 0",
]


def upgrade() -> None:
    for statement in STEPS:
        op.execute(statement)

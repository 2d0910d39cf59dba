"""Tells what a person typed from what only came in their name."""

from alembic import op

revision = "0007"
down_revision = "0006"

STEPS = ["ALTER TABLE turns ADD COLUMN typed BOOLEAN NOT NULL DEFAULT 1"]


def upgrade() -> None:
    for statement in STEPS:
        op.execute(statement)

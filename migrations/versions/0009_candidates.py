"""What a candidate needs before review."""

from alembic import op

revision = "0009"
down_revision = "0008"

STEPS: list[str] = []


def upgrade() -> None:
    for statement in STEPS:
        op.execute(statement)

"""How far `learn` has read."""

from alembic import op

revision = "0008"
down_revision = "0007"

STEPS: list[str] = []


def upgrade() -> None:
    for statement in STEPS:
        op.execute(statement)

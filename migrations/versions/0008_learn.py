"""How far `learn` has read."""

from alembic import op

revision = "0008"
down_revision = "0007"

STEPS = [
    """CREATE TABLE readings (
        seq INTEGER PRIMARY KEY, turn TEXT NOT NULL,
        profile TEXT NOT NULL, resource TEXT NOT NULL, project TEXT NOT NULL,
        done BOOLEAN NOT NULL, batch_turns INTEGER, noted TEXT NOT NULL,
        UNIQUE (project, profile, resource, turn))""",
    # The turns that /consolidate-memory has read stay read.
    """INSERT INTO readings (turn, profile, resource, project, done, noted)
        SELECT t.id, t.profile, t.resource, t.project, 1, '[]'
        FROM turns AS t JOIN conversations AS c ON c.id = t.conversation
        WHERE t.role = 'user' AND t.created_at <= c.consolidated_at""",
    "ALTER TABLE conversations DROP COLUMN consolidated_at",
]


def upgrade() -> None:
    for statement in STEPS:
        op.execute(statement)

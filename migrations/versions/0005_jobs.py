"""The queue of background jobs."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.execute(
        """CREATE TABLE jobs (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, created_at TEXT NOT NULL,
        profile TEXT NOT NULL, resource TEXT NOT NULL, project TEXT,
        thread TEXT, branch TEXT, paths JSON NOT NULL,
        kind TEXT NOT NULL, status TEXT NOT NULL, summary TEXT NOT NULL,
        started_at TEXT, finished_at TEXT, attempts INTEGER NOT NULL,
        saved JSON NOT NULL, error TEXT NOT NULL)"""
    )
    op.execute("CREATE INDEX jobs_status ON jobs (status)")

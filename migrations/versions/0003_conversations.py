"""Running conversations: their controls, and how far each has been captured."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.execute(
        """CREATE TABLE conversations (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, created_at TEXT NOT NULL,
        profile TEXT NOT NULL, resource TEXT NOT NULL, project TEXT,
        thread TEXT, branch TEXT, paths JSON NOT NULL,
        updated_at TEXT NOT NULL, prompted_at TEXT, consolidated_at TEXT,
        host TEXT NOT NULL, root TEXT NOT NULL, ended BOOLEAN NOT NULL,
        mode TEXT NOT NULL, retain BOOLEAN NOT NULL,
        next_opt_out BOOLEAN NOT NULL, opted_out BOOLEAN NOT NULL,
        tags JSON NOT NULL, pauses JSON NOT NULL,
        transcript TEXT, transcript_offset INTEGER NOT NULL,
        in_context JSON NOT NULL, passed_over JSON NOT NULL, last_recall JSON)"""
    )
    op.execute("CREATE INDEX conversations_latest ON conversations (project, updated_at)")

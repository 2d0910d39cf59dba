"""The queue for Hindsight, and what is known of its documents."""

from alembic import op

revision = "0004"
down_revision = "0003"

ADDRESS = """
    seq INTEGER PRIMARY KEY, profile TEXT NOT NULL, resource TEXT NOT NULL, project TEXT,
    server TEXT NOT NULL, bank TEXT NOT NULL"""

SCHEMA = [
    f"CREATE TABLE sync_targets ({ADDRESS})",
    f"""CREATE TABLE sync_links (
        {ADDRESS}, document_id TEXT NOT NULL, record_id TEXT,
        local TEXT NOT NULL, remote TEXT NOT NULL,
        UNIQUE (document_id, server, bank, profile, resource))""",
    "CREATE INDEX sync_links_record ON sync_links (record_id)",
    f"""CREATE TABLE sync_jobs (
        {ADDRESS}, id TEXT NOT NULL UNIQUE, created_at TEXT NOT NULL,
        document_id TEXT NOT NULL, source TEXT NOT NULL, status TEXT NOT NULL,
        record_id TEXT, revision TEXT, content JSON, options JSON NOT NULL,
        context TEXT NOT NULL, tags JSON NOT NULL, update_mode TEXT NOT NULL,
        size INTEGER NOT NULL, operation_id TEXT, attempts INTEGER NOT NULL, retry_at TEXT,
        error TEXT NOT NULL)""",
    "CREATE INDEX sync_jobs_document ON sync_jobs (document_id, status)",
    "CREATE INDEX sync_jobs_status ON sync_jobs (status)",
    """CREATE TABLE sync_acceptances (
        seq INTEGER PRIMARY KEY, project TEXT NOT NULL, grants JSON NOT NULL)""",
]


def upgrade() -> None:
    for statement in SCHEMA:
        op.execute(statement)

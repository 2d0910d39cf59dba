"""The turns of conversations, their keyword index, and how far each import has got."""

from alembic import op

revision = "0002"
down_revision = "0001"

SCHEMA = [
    """CREATE TABLE turns (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL, created_at TEXT NOT NULL,
        profile TEXT NOT NULL, resource TEXT NOT NULL, project TEXT NOT NULL,
        conversation TEXT NOT NULL, turn_id TEXT, source TEXT NOT NULL,
        role TEXT NOT NULL, speaker TEXT, time TEXT, live BOOLEAN NOT NULL,
        wording TEXT, twin TEXT, text TEXT NOT NULL,
        UNIQUE (id, project, profile, resource))""",
    "CREATE INDEX turns_conversation ON turns (project, conversation)",
    "CREATE INDEX turns_time ON turns (project, time)",
    """CREATE INDEX turns_speaker ON turns (project, profile, resource, speaker)
        WHERE speaker IS NOT NULL""",
    "CREATE INDEX turns_live ON turns (created_at) WHERE live = 1",
    "CREATE INDEX turns_wording ON turns (wording) WHERE wording IS NOT NULL",
    "CREATE INDEX turns_twin ON turns (twin) WHERE twin IS NOT NULL",
    """CREATE VIRTUAL TABLE turn_terms USING fts5(terms, tokenize = "ascii tokenchars '_+#'")""",
    """CREATE TABLE turn_imports (
        file TEXT PRIMARY KEY, state TEXT NOT NULL, turns INTEGER NOT NULL) WITHOUT ROWID""",
    "INSERT INTO meta VALUES ('turn_key', lower(hex(randomblob(16))))",
]


def upgrade() -> None:
    for statement in SCHEMA:
        op.execute(statement)

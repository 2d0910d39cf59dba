"""Notes each state in which a shared rule has been seen."""

from alembic import op

revision = "0010"
down_revision = "0009"

STEPS = [
    """CREATE TABLE sightings (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, profile TEXT NOT NULL,
        resource TEXT NOT NULL, project TEXT, thread TEXT, branch TEXT, paths JSON NOT NULL,
        created_at TEXT NOT NULL, rule TEXT NOT NULL, file TEXT NOT NULL, head TEXT NOT NULL,
        checkout TEXT NOT NULL, own BOOLEAN NOT NULL, gone BOOLEAN NOT NULL, words TEXT NOT NULL,
        guards JSON NOT NULL, held TEXT NOT NULL, record_id TEXT, candidate_id TEXT,
        patch_id TEXT)""",
    "CREATE INDEX sightings_project ON sightings (project)",
]


def upgrade() -> None:
    for statement in STEPS:
        op.execute(statement)

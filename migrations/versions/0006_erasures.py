"""Tells forgotten turns from purged ones, and lets a conversation be followed through its host."""

from alembic import op

revision = "0006"
down_revision = "0005"

STEPS = [
    "ALTER TABLE turns ADD COLUMN forgotten BOOLEAN NOT NULL DEFAULT 0",
    "CREATE INDEX turns_erased ON turns (time) WHERE text = ''",
    "ALTER TABLE conversations ADD COLUMN answered BOOLEAN NOT NULL DEFAULT 0",
    "ALTER TABLE conversations ADD COLUMN opening TEXT",
    "CREATE INDEX conversations_opening ON conversations (opening) WHERE opening IS NOT NULL",
    "ALTER TABLE conversations ADD COLUMN successor TEXT",
    "ALTER TABLE conversations ADD COLUMN parent_unknown BOOLEAN NOT NULL DEFAULT 0",
    # Forgetting a turn used to leave its words in recall. They stay in the inbox, for a person.
    """UPDATE candidates SET live = 0 WHERE live AND status = 'new' AND EXISTS (
        SELECT 1 FROM json_each(evidence_ids) AS cited JOIN evidence ON evidence.id = cited.value
        JOIN turns ON turns.id = evidence.turn WHERE turns.text = '')""",
]


def upgrade() -> None:
    for statement in STEPS:
        op.execute(statement)

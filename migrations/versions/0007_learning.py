"""Tells what a person typed from what only came in their name, and keeps what is learnt of it."""

from pathlib import Path

from alembic import op

from pi_memory.exchange.transcripts.transcript import open_transcript
from pi_memory.judge.support import has
from pi_memory.judge.worth.danger import is_dangerous
from pi_memory.model.errors import PiMemoryError
from pi_memory.retain.capture.own_words import own_paragraphs
from pi_memory.text.normalise import normalise, sentences

revision = "0007"
down_revision = "0006"

STEPS = [
    "ALTER TABLE turns ADD COLUMN typed BOOLEAN NOT NULL DEFAULT 1",
    "ALTER TABLE conversations ADD COLUMN unattended BOOLEAN NOT NULL DEFAULT 0",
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
    "ALTER TABLE reinforcements ADD COLUMN repeat BOOLEAN NOT NULL DEFAULT 0",
    "ALTER TABLE candidates ADD COLUMN own_words TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE candidates ADD COLUMN retires BOOLEAN NOT NULL DEFAULT 0",
    "ALTER TABLE candidates ADD COLUMN disputes BOOLEAN NOT NULL DEFAULT 0",
    "ALTER TABLE conversations ADD COLUMN answer_opted_out BOOLEAN NOT NULL DEFAULT 0",
    "ALTER TABLE conversations ADD COLUMN skips_transcript BOOLEAN NOT NULL DEFAULT 0",
]
# A prompt that Claude Code's transcript went past without a copy was marked there as the host's.
# Only a command is written there in another form.
WAITING = """
    SELECT candidates.id, evidence.id, evidence.excerpt, turns.id, turns.text,
        (SELECT transcript FROM conversations WHERE id = turns.conversation),
        turns.source = 'claude-code' AND turns.twin IS NULL AND turns.text NOT LIKE '/%'
        AND EXISTS (
            SELECT 1 FROM turns AS later WHERE later.twin IS NOT NULL
            AND (later.project, later.conversation) = (turns.project, turns.conversation)
            AND later.created_at > turns.created_at)
    FROM candidates JOIN evidence ON evidence.id = json_extract(evidence_ids, '$[0]')
    JOIN turns ON turns.id = evidence.turn
    WHERE status = 'new' AND turns.live AND turns.text != ''
    AND candidates.trust_class IN ('user_correction', 'direct_user_instruction')"""
LOWERED = "trust_class = 'single_session_observation'"
WITHDRAW = f"""UPDATE candidates SET live = 0, {LOWERED}, confidence = min(confidence, 0.58),
    verification = 'review_required' WHERE id = ?"""


def upgrade() -> None:
    for statement in STEPS:
        op.execute(statement)
    run = op.get_bind().exec_driver_sql
    for candidate, evidence, quote, turn, text, transcript, passed_over in run(WAITING).all():
        untyped = passed_over or (transcript and _was_headless(transcript))
        if untyped:
            run("UPDATE turns SET typed = 0 WHERE id = ?", (turn,))
        if untyped or not _is_own(quote, text):
            run(WITHDRAW, (candidate,))
            run(f"UPDATE evidence SET {LOWERED} WHERE id = ?", (evidence,))
    for candidate, text in run(
        "SELECT id, text FROM candidates WHERE live AND status = 'new'"
    ).all():
        if is_dangerous(text) or has("points", text):
            run("UPDATE candidates SET live = 0 WHERE id = ?", (candidate,))


def _is_own(quote: str, prompt: str) -> bool:
    own = normalise(" ".join(own_paragraphs(prompt)))
    return all(normalise(part) in own for part in sentences(quote))


def _was_headless(transcript: str) -> bool:
    """Going by its first prompt, since a hook may be waiting for this upgrade."""
    try:
        turns = open_transcript(Path(transcript)).read(all_leaves=True)
        return not next((turn.typed for turn in turns), True)
    except PiMemoryError:
        return False

"""What the agent had said just before a turn of the user's."""

from pi_memory.model.conversation import Pause, PauseReason
from pi_memory.model.scope import Place
from pi_memory.model.turn import Role, StoredTurn
from pi_memory.store.store import Store

# An erased turn keeps its row, so an older answer is never taken for the one that is gone.
# Rows are out of order while a transcript lags behind the hooks, so the time decides.
_TURN_AND_PREVIOUS = """
SELECT seq, (
    SELECT seq FROM turns AS n INDEXED BY turns_conversation
    WHERE (n.project, n.conversation) = (t.project, t.conversation)
    AND (n.profile, n.resource) = (t.profile, t.resource)
    AND (coalesce(n.time, n.created_at), n.seq) < (coalesce(t.time, t.created_at), t.seq)
    ORDER BY coalesce(n.time, n.created_at) DESC, n.seq DESC LIMIT 1
) FROM turns AS t WHERE id = ? AND profile = ? AND resource = ? AND +project = ?
"""


def answer_before(store: Store, place: Place, turn_id: str) -> str:
    """Empty if there was none, it was off the record, or either turn is expired or erased."""
    rows = store.db.rows(_TURN_AND_PREVIOUS, (turn_id, *place.scope.shelf))
    seqs = [seq for row in rows[:1] for seq in row if seq]
    found = store.turns.at(seqs)
    if len(found) < 2:
        return ""
    turn, answer = (found[seq] for seq in seqs)
    conversation = store.conversations.get(turn.conversation)
    paused = conversation and any(_parts(it, answer, turn) for it in conversation.pauses)
    return answer.text if answer.role is Role.ASSISTANT and not paused else ""


def _parts(pause: Pause, answer: StoredTurn, turn: StoredTurn) -> bool:
    """Whether the answer that the user replied to may have been given in the pause."""
    if pause.reason is PauseReason.COPIED:
        return False
    start, end = (it.time or it.created_at for it in (answer, turn))
    return pause.start <= end and (pause.end is None or start < pause.end)

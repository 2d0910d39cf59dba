"""What the agent had said just before a turn of the user's."""

from pi_memory.model.scope import Place
from pi_memory.model.turn import Role
from pi_memory.store.store import Store


def answer_before(store: Store, place: Place, turn_id: str) -> str:
    """Empty if the conversation opened with that turn, or the answer has expired or been erased."""
    query = "SELECT seq FROM turns WHERE id = ? AND profile = ? AND resource = ? AND +project = ?"
    seq = store.db.scalar(query, (turn_id, *place.scope.shelf))
    before = store.turns.neighbours([seq])[seq].before if seq else None
    turn = store.turns.at([before]).get(before) if before else None
    return turn.text if turn and turn.role is Role.ASSISTANT else ""

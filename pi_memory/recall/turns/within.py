"""Finds the parts of one conversation that are about a question."""

import math
from itertools import compress, groupby

from pi_memory.engine import Engine
from pi_memory.model.turn import StoredTurn
from pi_memory.recall.turns.subject import Subject
from pi_memory.store.rows import shelf_of
from pi_memory.text.terms import terms

# A matter is settled a few turns after it is raised, often in none of the same words.
_FOLLOWING = 7
_MOST_PARTS = 3


def parts_about(engine: Engine, conversation: str, query: str) -> list[list[StoredTurn]]:
    """Runs of turns around the best matches, in the order of time. Use within `store.read()`."""
    import numpy as np

    turns = engine.store.turns
    seqs = turns.seqs_in(engine.place, conversation)
    words = Subject(query).terms or terms(query)
    scores = np.zeros(len(seqs))
    for rows in turns.keywords.holders([shelf_of(engine.place.scope)], words).values():
        holds = np.isin(seqs, rows)
        scores += holds * math.log(1 + len(seqs) / (1 + holds.sum()))
    chosen = np.zeros(len(seqs), dtype=bool)
    # Of equal matches the later one comes first: it may have changed what the earlier one settled.
    for _ in range(_MOST_PARTS):
        if not scores.any():
            break
        best = len(seqs) - 1 - int(scores[::-1].argmax())
        around = slice(max(best - 1, 0), best + 1 + _FOLLOWING)
        scores[around], chosen[around] = 0, True
    found = turns.at(compress(seqs, chosen))
    runs = groupby(seqs, key=found.__contains__)
    return [[found[seq] for seq in run] for is_found, run in runs if is_found]

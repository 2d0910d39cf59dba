"""Whether a prompt may hold something lasting, so that the agent is reminded to save it.

A linear model scores each sentence by its wording, and the best one speaks for the prompt.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pi_memory.judge.worth.model import BUCKETS, SIGNAL_SCALE, sparse_features
from pi_memory.judge.worth.signals import signal_names, signals_in
from pi_memory.text.normalise import fold
from pi_memory.text.weights import load_weights
from pi_memory.text.word_lists import listed, pattern

if TYPE_CHECKING:
    from pi_memory.text.embedder import Vector

# Of a huge prompt, this much is searched for a request at each end, and this many parts are scored.
_END_CHARS = 20_000
_END_PARTS = 20
_PART_CHARS = 400
# The best of many sentences is high by chance, which would remind wordy people of everything.
_LENGTH_PENALTY = 0.5


def needs_reminder(sentences: Sequence[str]) -> bool:
    """`sentences` are the person's own. No embedder is run: vectors made the choice no better."""
    weights = load_weights("reminder")
    return score(sentences, weights["wording"]) > float(weights["bar"])


def score(sentences: Sequence[str], weights: Vector) -> float:
    """Infinite for a request, so that it passes any bar. The last weight is the intercept."""
    text = "\n".join(sentences)
    if len(text) > 2 * _END_CHARS:
        text = f"{text[:_END_CHARS]}\n{text[-_END_CHARS:]}"
    if _asks_to_save(text):
        return math.inf
    read = parts(text.splitlines())
    if not read:
        return -math.inf
    best = max(float(weights[columns] @ values) for columns, values in map(features, read))
    return best + float(weights[-1]) - _LENGTH_PENALTY * math.log(len(read))


def parts(sentences: Sequence[str]) -> list[str]:
    """The distinct sentences that are scored. One that runs on is cut up."""
    cut = (it[at : at + _PART_CHARS] for it in sentences for at in range(0, len(it), _PART_CHARS))
    found = [part for part in dict.fromkeys(cut) if any(map(str.isalpha, part))]
    return found[:_END_PARTS] + found[_END_PARTS:][-_END_PARTS:]


def features(part: str) -> tuple[list[int], list[float]]:
    """Columns and their values: the hashed n-grams, and after them the signals of worth."""
    buckets, values = sparse_features(part)
    found = signals_in(part)
    signals = [BUCKETS + at for at, name in enumerate(signal_names()) if name in found]
    return buckets + signals, values + [SIGNAL_SCALE] * len(signals)


def _asks_to_save(text: str) -> bool:
    plain = fold(text).lower()
    requests = listed("reminder")["requests"]
    return any(pattern("reminder", "requests", name).search(plain) for name in requests)

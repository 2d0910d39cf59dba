"""Whether a statement repeats a record, contradicts it, or says something else."""

import re
from collections.abc import Sequence

from msgspec import Struct

from pi_memory.model.enums import MatchKind
from pi_memory.model.inbox import Match
from pi_memory.text.embedder import Embedder
from pi_memory.text.terms import terms

_NEGATION = re.compile(r"\b(never|not|no|avoid|don'?t)\b|不要|禁止|ない", re.IGNORECASE)
_FILLER = frozenset(terms("use always never avoid must"))


class Neighbour(Struct, frozen=True):
    """A record near the text. `similarity` is their cosine, or None without a model."""

    id: str
    text: str
    similarity: float | None = None


def closest(text: str, neighbours: Sequence[Neighbour], embedder: Embedder | None) -> Match:
    """The neighbour that the text most surely repeats or contradicts, if any."""
    best, surest = Match(), 0.0
    for near in neighbours:
        kind, confidence = relate(text, near.text, near.similarity, embedder)
        if kind is not MatchKind.NEW and confidence > surest:
            surest = confidence
            best = Match(kind=kind, record_id=near.id, text=near.text, similarity=near.similarity)
    return best


def relate(
    new: str, existing: str, similarity: float | None, embedder: Embedder | None
) -> tuple[MatchKind, float]:
    """How `new` relates to `existing`, and the confidence in that from 0 to 1."""
    ours, theirs = set(terms(new)) - _FILLER, set(terms(existing)) - _FILLER
    shared = len(ours & theirs)
    fewer, more = sorted((len(ours), len(theirs)))
    if shared and shared == fewer and more - shared <= max(1, shared // 2):
        opposed = bool(_NEGATION.search(new)) != bool(_NEGATION.search(existing))
        return (MatchKind.CONFLICT if opposed else MatchKind.DUPLICATE), 0.7
    if shared >= 2 and more - shared == 1 and terms(new)[:-1] == terms(existing)[:-1]:
        return MatchKind.CONFLICT, 0.6
    return MatchKind.NEW, 0.6

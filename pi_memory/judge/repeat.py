"""Whether a person is saying again what is known, and whether they add anything to it."""

from pi_memory.judge.relation.verdict import by_wording, relate
from pi_memory.judge.relation.words import by_key
from pi_memory.judge.support import has, same_subject, subject_of
from pi_memory.model.enums import MatchKind
from pi_memory.text.embedder import Embedder
from pi_memory.text.normalise import text_key

# The judge of relation leans towards a match, as a person is to look. Nobody checks a count.
_SURE = 0.85
_ALIKE = 0.55
# Without that judge: the least similarity, and the share of each text's terms that the other has.
_CLOSE = 0.7
_SHARED = 0.5
_FEW_TERMS = 3
# The same two for a count that a person sees beside both texts, and that absorbs nothing.
_NEAR = 0.66
_OVERLAP = 1 / 3


def repeats(new: str, known: str, similarity: float | None, embedder: Embedder | None) -> bool:
    if adds_nothing(new, known) and 2 * len(subject_of(new)) >= len(subject_of(known)):
        return True
    if restates(new, known, similarity):
        return True
    kind, confidence = relate(new, known, similarity, embedder)
    sure = kind is MatchKind.DUPLICATE and confidence >= _SURE and (similarity or 1) >= _ALIKE
    return sure and not _opposed(new, known)


def same_point(one: str, other: str, similarity: float | None, embedder: Embedder | None) -> bool:
    """Looser than `repeats`, for two texts that pass `may_be_same_point`."""
    ours, theirs = subject_of(one), subject_of(other)
    if (similarity or 1) < _ALIKE or _opposed(one, other) or _opposed(other, one):
        return False
    kind, confidence = relate(one, other, similarity, embedder)
    if confidence >= _SURE and kind is not MatchKind.NEW:
        return kind is MatchKind.DUPLICATE
    # "Run the tests first" is close to "Run the linter first", and only the judge could tell.
    exchanged = len(ours - theirs) == len(theirs - ours) == 1
    close = ours == theirs or (not exchanged and (similarity or 0) >= _NEAR)
    return close and not _at_odds(one, other)


def may_be_same_point(ours: frozenset[str], theirs: frozenset[str]) -> bool:
    """By their terms alone, which is quick."""
    shared = len(ours & theirs)
    return shared >= 2 and shared >= _OVERLAP * max(len(ours), len(theirs))


def restates(new: str, known: str, similarity: float | None) -> bool:
    """Close in meaning, with half of its terms in common and nothing turned round."""
    return (similarity or 0) >= _CLOSE and shares_terms(new, known) and not _at_odds(new, known)


def _at_odds(new: str, known: str) -> bool:
    # Only where the words are much the same does their order carry the difference.
    swapped = len(subject_of(new) ^ subject_of(known)) <= _FEW_TERMS and _reordered(new, known)
    changed = swapped or by_wording(new, known) is MatchKind.CONFLICT
    return changed or _opposed(new, known)


def shares_terms(new: str, known: str) -> bool:
    ours, theirs = subject_of(new), subject_of(known)
    return len(ours & theirs) >= least_shared(max(len(ours), len(theirs)))


def least_shared(terms: int) -> float:
    """How many of a text's terms another has to have for `shares_terms`."""
    return max(2, _SHARED * terms)


def adds_nothing(new: str, known: str) -> bool:
    """By its words alone, since a model can take "in miles" for "in metres"."""
    if text_key(new) == text_key(known):
        return True
    ours = subject_of(new)
    if not ours or not ours <= subject_of(known) or _opposed(new, known):
        return False
    if has("limits_within", known) and ours != subject_of(known):
        return False  # it may be the same rule without its condition
    return not _reordered(new, known)


def agrees(said: str, text: str) -> bool:
    """Whether an agent's sentence may be a rendering of what the user said."""
    return same_subject(said, text) and (has("complains", said) or not _opposed(text, said))


def _reordered(new: str, known: str) -> bool:
    keys, other_keys = by_key(new), by_key(known)
    in_order = [it for it in keys if it in other_keys] == [it for it in other_keys if it in keys]
    return not in_order and (has("directed", new) or has("directed", known))


def _opposed(new: str, known: str) -> bool:
    ours, theirs = by_key(new), by_key(known)
    shared = ours.keys() & theirs.keys()
    numbers = [{it.key for it in side.values() if it.number} for side in (ours, theirs)]
    other_number = all(numbers) and not numbers[0] <= numbers[1]
    return other_number or any(ours[key].denied != theirs[key].denied for key in shared)

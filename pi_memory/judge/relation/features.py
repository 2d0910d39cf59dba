"""What the relation model sees when it compares two statements."""

import math
from functools import lru_cache
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from pi_memory.judge.relation.words import Word, choices, content_words, plain
from pi_memory.text.embedder import Embedder
from pi_memory.text.weights import running_model

Array = NDArray[Any]

# Two words whose vectors are this close are taken to stand for one thing.
_ALIKE = 0.6


class Pair(Struct, frozen=True):
    """A statement's vector, and for each content word its vector in context and its weight."""

    words: list[Word]
    vector: Array
    word_vectors: Array
    weights: Array
    # Which words are particular values: numbers, paths, tools, or too rare for the model to know.
    names: Array
    foreign: bool
    # False if the tokenizer has no letters for it, as with Thai. All such texts embed alike.
    legible: bool


@lru_cache(maxsize=256)
def read(text: str, embedder: Embedder) -> Pair:
    text = plain(text)
    with running_model():
        spans, tokens = embedder.embed_tokens(text)
    words = content_words(text) or [Word(key=text, start=0, end=len(text))]
    starts, ends = np.array(spans).T
    inside = np.array([(starts < word.end) & (ends > word.start) for word in words])
    vector = _unit(tokens.mean(axis=0))
    word_vectors = _unit(inside.astype(np.float32) @ tokens)
    # A word weighs as much as it adds to the meaning of the whole.
    weights = np.maximum(word_vectors @ vector, 0.05) ** 2
    foreign = sum(not char.isascii() for char in text) > len(text) / 4
    tools = choices().excludes["rivals"]
    names = np.array([word.number or word.literal or word.key in tools for word in words])
    names |= inside.sum(axis=1) > 1
    pieces = (text[start:end] for start, end in spans if end - start > 3)
    unknown = sum(len(piece) for piece in pieces if not any(map(str.isascii, piece)))
    legible = unknown * 4 <= len(text)
    return Pair(words, vector, word_vectors, weights / weights.sum(), names, foreign, legible)


def features(new: Pair, old: Pair, *, vocabulary: bool = True) -> Array:
    """The named signals, then two vectors: of what they say, and of what only one of them says.

    Training also leaves out the `vocabulary`, so that the model copes with unknown words.
    """

    def both(name: str) -> tuple[Array, Array]:
        ours, theirs = ([getattr(word, name) for word in pair.words] for pair in (new, old))
        return np.array(ours)[:, None], np.array(theirs)[None, :]

    def excluding(name: str) -> Array:
        table = choices().excludes[name] if vocabulary else {}
        return np.array([[b.key in table.get(a.key, ()) for b in old.words] for a in new.words])

    same = np.equal(*both("key"))
    opposed = np.not_equal(*both("denied"))
    affirmed = ~np.logical_or(*both("denied"))
    numbers = np.logical_and(*both("number"))
    literals = np.logical_and(*both("literal"))
    # A word that the other statement also affirms is not in dispute.
    agreed = same & ~opposed
    free = ~agreed.max(axis=1)[:, None] & ~agreed.max(axis=0)[None, :]
    rivals, opposites, settings = (
        excluding(it) & free for it in ("rivals", "opposites", "settings")
    )
    swapped = rivals | opposites | ((numbers | literals) & free)
    cosines = new.word_vectors @ old.word_vectors.T
    alike = np.where(same, 1.0, np.where(swapped | settings, 0.0, cosines))
    mass = np.sqrt(new.weights[:, None] * old.weights[None, :])
    paired = (alike > _ALIKE) & (alike >= alike.max(axis=0)) & (alike >= alike.max(axis=1)[:, None])
    denies = [it.words[0].denied for it in (new, old)]
    agreeing, opposing = ((mass * paired * side).sum() for side in (~opposed, opposed))
    found = {
        "cosine": new.vector @ old.vector,
        "foreign": new.foreign or old.foreign,
        "one_denies": denies[0] != denies[1],
        "both_deny": all(denies),
        "agreeing": agreeing,
        "opposing": opposing,
        "opposing_share": opposing / (agreeing + opposing + 0.05),
        "opposing_word": (mass * same * opposed * free).max(),
        "crossed": all((same & opposed & side).any() for side in both("denied")),
        "both_rule_out": (paired & ~opposed & ~affirmed).any(),
        "same_number": (numbers & same).any(),
        "other_number": (numbers & free).any(),
        "same_literal": (literals & same).any(),
        "other_literal": (literals & free).any(),
        "rival": (rivals & affirmed).any(),
        "rival_weight": (mass * (rivals & affirmed)).max(),
        "rival_ruled_out": (rivals & opposed).any(),
        "opposite": (opposites & ~opposed).any(),
        "opposite_ruled_out": (opposites & opposed).any(),
        "other_setting": settings.any(),
        **_frame(new.words, old.words),
        **_leftovers(new, old, alike, swapped, cosines),
    }
    # The relation is the same either way round, so each side's signal is given as least and most.
    sides = _side(new, alike, same, swapped), _side(old, alike.T, same.T, swapped.T)
    for name in sides[0]:
        found[f"least_{name}"], found[f"most_{name}"] = sorted(side[name] for side in sides)
    # A denial is a contradiction only if the rest is the same.
    for name in ("least_worst_word", "most_worst_word", "least_answered"):
        found[f"opposing_{name}"] = found["opposing_share"] * found[name]
    apart = _unanswered(new, alike, swapped) + _unanswered(old, alike.T, swapped.T)
    return np.concatenate([np.array([*found.values()], float), new.vector + old.vector, apart])


def _unanswered(reading: Pair, alike: Array, swapped: Array) -> Array:
    """The direction of the words that the other statement has nothing for, less their topic."""
    vector = ((1 - alike.max(axis=1)) * ~swapped.max(axis=1)) @ reading.word_vectors
    return _unit(vector - reading.vector * (vector @ reading.vector))


def _side(reading: Pair, alike: Array, same: Array, swapped: Array) -> dict[str, Any]:
    """How much of one statement the other one says, or gives another value for."""
    best = alike.max(axis=1)
    answered = np.maximum(best, swapped.max(axis=1))
    left = answered < _ALIKE
    named = reading.names
    repeated = same.max(axis=1)
    return {
        "length": math.log(len(best)),
        "repeated": reading.weights @ repeated,
        "covered": reading.weights @ best,
        "answered": reading.weights @ answered,
        "worst_word": answered.min(),
        "heaviest_word": answered[reading.weights.argmax()],
        "first_word": answered[0],
        "last_word": answered[-1],
        "words_left": math.log1p(left.sum()),
        "weight_left": (reading.weights * (1 - answered)).max(),
        "name_left": (named & left).any(),
        "name_repeated": (named & repeated).any(),
        "name_differs": (named & ~repeated).any(),
        "words_differ": math.log1p((~repeated).sum()),
        "plain_words_left": math.log1p((left & ~named).sum()),
        "plain_word_differs": (~repeated & ~named & ~swapped.max(axis=1)).any(),
        "places_differ": min(3, (np.diff(repeated, prepend=True) & ~repeated).sum()),
        "differs_besides_value": reading.weights @ (1 - answered) * swapped.any(),
        "worst_besides_value": (1 - answered.min()) * swapped.any(),
        "denied_weight": reading.weights @ [word.denied for word in reading.words],
    }


def _frame(new: list[Word], old: list[Word]) -> dict[str, float]:
    """Whether they are one sentence with a word exchanged. A changed subject is another rule."""
    ours, theirs = ([word.key for word in words] for words in (new, old))
    opening, ending = (_in_step(ours[::way], theirs[::way]) for way in (1, -1))
    exchanged = len(set(ours) - set(theirs)) == len(set(theirs) - set(ours)) == 1
    return {
        "same_opening": opening / min(len(ours), len(theirs)),
        "same_ending": ending / min(len(ours), len(theirs)),
        "one_exchanged": exchanged,
        "subject_exchanged": exchanged and not opening,
        "ending_exchanged": exchanged and not ending,
        "reordered": set(ours) == set(theirs) and ours != theirs,
        "contained": set(ours) <= set(theirs) or set(theirs) <= set(ours),
    }


def _in_step(ours: list[str], theirs: list[str]) -> int:
    return len(list(takewhile(bool, map(eq, ours, theirs))))


def _leftovers(
    new: Pair, old: Pair, alike: Array, swapped: Array, cosines: Array
) -> dict[str, float]:
    """Whether the words that differ are of one sort, and the others used in one sense."""
    ours, theirs = alike.max(axis=1) < 1, alike.max(axis=0) < 1
    ours_kept, theirs_kept = ~swapped.max(axis=1), ~swapped.max(axis=0)

    def cosine(left: Array, right: Array) -> float:
        return float(_unit(left @ new.word_vectors) @ _unit(right @ old.word_vectors))

    shared = cosines[alike == 1]
    return {
        "differing_cosine": cosine(ours, theirs),
        "differing_closest": cosines[ours][:, theirs].max(initial=0),
        "topic_cosine": cosine(ours_kept, theirs_kept),
        "shared_cosine": shared.mean() if shared.size else 0,
    }


def _unit(vectors: Array) -> Array:
    unit: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return unit

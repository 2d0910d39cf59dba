"""What a prompt asks for: its meaning, the actions that it implies, and whether it is an aside."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from pi_memory.engine.embedding import Embedding
from pi_memory.recall.ranking.prompt import Prompt
from pi_memory.recall.ranking.vocabulary import actions, named_in
from pi_memory.text.embedder import Embedder
from pi_memory.text.terms import has_other_script, in_latin_script
from pi_memory.text.weights import weights_for

if TYPE_CHECKING:
    from pi_memory.text.embedder import Vector
    from pi_memory.text.weights import Weights

_MOST_ACTIONS = 4
_LEAST_STRENGTH = 0.15
# As the commit that a pull request takes. It is enough to have the indexes offer its rules.
_UNNAMED_STEP = 0.5
# The regression spreads its vote, so half of it is already a clear case.
_VOTE_GAIN = 2.0
# A vote for an aside counts from here, and is certain this much further on.
_NO_ASIDE = 0.1
_SURE_ASIDE = 0.6
# How much of what all prompts have in common is taken out of each.
_CENTRING = 0.5
# Any trace is a little like any rule about code.
_PASTE_WEIGHT = 0.9

_UNRELATED = (
    "The staging database is reset on Mondays.",
    "Can you make the button blue?",
    "My neighbour keeps bees in her garden.",
    "Invoices are rounded to whole cents.",
)


class Intent(NamedTuple):
    # From 0 to 1, by the action's position in the vocabulary.
    actions: dict[int, float]
    # A row for each part of the prompt, and one for each action. None without a model.
    parts: Vector | None = None
    topics: Vector | None = None
    # How surely the prompt is chatter or a general question, from 0 to 1.
    aside: float = 0.0
    # Whether it has words that the model did not read.
    unread: bool = True
    # The cosine that this model gives to unrelated texts.
    baseline: float = 0.0


def by_words(prompt: Prompt) -> Intent:
    steps = {at: _UNNAMED_STEP for at, it in enumerate(actions()) if it.name in prompt.steps}
    return Intent(_strongest(steps | dict.fromkeys(sorted(named_in(prompt.said)), 1.0)))


def by_meaning(prompt: Prompt, embedding: Embedding) -> Intent:
    """Falls back on the words where the model is missing, fails or can read none of them."""
    named = by_words(prompt)
    if not embedding.usable or embedding.model is None:
        return named
    try:
        weights = weights_for("intent", embedding.model)
        baseline = 0.0 if weights else _baseline(embedding.model)
    except Exception as error:  # a broken model must not cost a recall
        embedding.failed(error)
        return named
    if weights is None:
        return named._replace(
            parts=(parts := embedding.vectors(prompt.parts)),
            topics=embedding.vectors([actions()[it].about for it in named.actions]),
            unread=parts is None,
            baseline=baseline,
        )
    readable = [in_latin_script(part) for part in prompt.parts]
    parts = embedding.vectors([part for part in readable if any(map(str.isalnum, part))])
    if parts is None:
        return named
    unread = has_other_script(" ".join(prompt.parts))
    return _by_examples(named.actions, parts, weights, unread, prompt.has_paste and len(parts) > 1)


def likeness(cosines: Vector) -> Vector:
    """The kernel of the regression."""
    import numpy as np

    return np.exp(2 * (cosines - 1))


def _by_examples(
    named: dict[int, float], parts: Vector, weights: Weights, unread: bool, has_paste: bool
) -> Intent:
    votes = likeness(parts @ weights["examples"].T) @ weights["votes"]
    aside, strengths = 0.0, named
    # The scraps of English in a Chinese question say nothing of what kind of question it is.
    if not unread:
        aside = float(((votes[:, -1].min() - _NO_ASIDE) / _SURE_ASIDE).clip(0, 1))
        # Against the words of an action, only a sure vote counts.
        aside = max(2 * aside - 1, 0.0) if named else aside
        asked = (votes[:-1] if has_paste else votes)[:, :-1].max(axis=0)
        voted = enumerate((_VOTE_GAIN * asked).clip(0, 1).tolist())
        strengths = {
            it: max(strength, named.get(it, 0.0))
            for it, strength in voted
            if strength >= _LEAST_STRENGTH or it in named
        }
    chosen = _strongest({it: strength * (1 - aside**2) for it, strength in strengths.items()})
    plain = parts - _CENTRING * weights["usual"]
    # To a model of English, any two German sentences are alike for being German.
    plain -= plain @ weights["languages"].T @ weights["languages"]
    plain[-1] *= _PASTE_WEIGHT if has_paste else 1
    return Intent(chosen, plain, weights["topics"][list(chosen)], aside, unread)


def _strongest(strengths: dict[int, float]) -> dict[int, float]:
    strong = [it for it in strengths.items() if it[1] >= _LEAST_STRENGTH]
    return dict(sorted(strong, key=lambda it: -it[1])[:_MOST_ACTIONS])


@lru_cache(maxsize=2)
def _baseline(model: Embedder) -> float:
    """Near 0 for some models, and .75 for others."""
    first, *others = model.embed_many(_UNRELATED)
    return min(max(sum(float(first @ other) for other in others) / len(others), 0.0), 0.95)

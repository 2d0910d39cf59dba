"""The trained judge of worth: a linear model over a text's meaning, wording, shape and signals."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING
from zlib import crc32

from pi_memory.judge.worth.signals import signal_names, word_count
from pi_memory.model.enums import Decision
from pi_memory.text.normalise import fold
from pi_memory.text.terms import STOP_WORDS
from pi_memory.text.weights import running_model

if TYPE_CHECKING:
    from pi_memory.text.embedder import Embedder, Vector
    from pi_memory.text.weights import Weights

DECISIONS = tuple(Decision)
BUCKETS = 1 << 15

SIGNAL_SCALE = 0.3
_SHAPE_SCALE = 0.8
_FOREIGN_DOUBT = 4.5
_TOKEN = re.compile(r"\w(?:[\w'./@-]*\w)?|[^\w\s]")
_CODE = re.compile(r"[./_@]|[a-z][A-Z]")
_PLAIN_WORD = re.compile(r"(?<![\w./-])[A-Za-z]{3,}(?![\w/-])")
_ENDING = re.compile(r"(?:ing|ed|ly|s)$")
# With the stop words, these say what sort of sentence it is whatever it is about.
_FRAMING = """always never must every ever use uses make need needs want keep go goes get let lets
    run add fix check try show new one way thing things stuff something somewhere someone certain
    theres thats still today now right first next instead without ok yes please pls remember think
    like back sure im ive id ill also already actually maybe else until prefer avoid stop"""
_FRAME_WORDS = STOP_WORDS | frozenset(_FRAMING.split())


def probabilities(
    text: str, found: dict[str, str], embedder: Embedder, weights: Weights
) -> dict[Decision, float]:
    import numpy as np

    buckets, values = sparse_features(text)
    with running_model():
        dense = dense_features(text, found, embedder)
        doubt = _doubt(text, found, embedder)
    logits = dense @ weights["dense"] + weights["bias"]
    logits += np.array(values, dtype=np.float32) @ weights["sparse"][buckets]
    logits[DECISIONS.index(Decision.REJECT)] -= doubt
    odds = np.exp(logits - logits.max())
    return dict(zip(DECISIONS, (odds / odds.sum()).tolist(), strict=True))


def dense_features(text: str, found: dict[str, str], embedder: Embedder) -> Vector:
    """The signals, the length, and two vectors: of the text, and of the text without its topic."""
    import numpy as np

    length = word_count(text)
    named = [
        *(name in found for name in signal_names()),
        math.log1p(min(length, 40)) / 2,
        length < 3,
    ]
    frame = " ".join("[MASK]" if token[0].isupper() else token for token in _shape(text))
    parts = (np.array(named) * SIGNAL_SCALE, embedder.embed(text), embedder.embed(frame))
    return np.concatenate(parts, dtype=np.float32)


def sparse_features(text: str) -> tuple[list[int], list[float]]:
    """Hashed n-grams of words, characters and shape. Each family has a fixed total length."""
    plain = fold(text).lower().replace("'", "")
    tokens = _TOKEN.findall(plain)
    spelled = f" {' '.join(plain.split())} "
    sizes = (3, 4) if plain.isascii() else (1, 2, 3, 4)
    families = (
        ("w", _grams(tokens, 2), 1.0),
        ("s", _grams(_shape(text), 3), _SHAPE_SCALE),
        ("c", {spelled[at : at + size] for size in sizes for at in range(len(spelled))}, 1.0),
    )
    buckets, values = [], []
    for family, grams, scale in families:
        buckets += [crc32((family + gram).encode(errors="replace")) % BUCKETS for gram in grams]
        values += [scale / math.sqrt(len(grams))] * len(grams)
    return buckets, values


def _doubt(text: str, found: dict[str, str], embedder: Embedder) -> float:
    """How much to take off the score of `reject`.

    The embedder reads English, and not understanding a sentence is no reason to call it trivial.
    """
    length = word_count(text)
    if length < 2 or found.keys() & {"chatter", "question", "banter"}:
        return 0
    if any(not char.isascii() and char.isalpha() for char in text):
        return math.inf if length >= 4 else _FOREIGN_DOUBT
    words = list(_PLAIN_WORD.finditer(text))
    english = sum(word[0].lower() in STOP_WORDS for word in words)
    if len(words) < 2 or english * 5 > length or "machine_output" in found:
        return 0
    # The tokenizer has to spell out the words of another language in pieces.
    whole = set(embedder.embed_tokens(text)[0])
    return _FOREIGN_DOUBT * (sum(word.span() in whole for word in words) * 2 < len(words))


def _shape(text: str) -> list[str]:
    """The sentence with each content word replaced by its class, which is in upper case."""
    shape: list[str] = []
    for token in _TOKEN.findall(fold(text)):
        word = token.lower()
        if word.replace("'", "") in _FRAME_WORDS or not (token.isascii() and token[0].isalnum()):
            shape.append(word)
        elif token[0].isdigit():
            shape.append("NUMBER")
        elif _CODE.search(token):
            shape.append("CODE")
        elif token[0].isupper() and shape:
            shape.append("NAME")
        else:
            ending = _ENDING.search(word)
            shape.append(f"WORD{ending[0] if ending else ''}")
    return shape


def _grams(tokens: list[str], longest: int) -> set[str]:
    marked = ["^", *tokens, "$"]
    return {
        " ".join(marked[at : at + size])
        for size in range(1, longest + 1)
        for at in range(len(marked) - size + 1)
    }

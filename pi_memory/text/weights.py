"""Loads the trained weights in policies/, and tells whether they suit an embedder."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal

from pi_memory.model.errors import ModelUnavailable
from pi_memory.shipped import shipped

if TYPE_CHECKING:
    from pi_memory.text.embedder import Embedder, Vector

    Weights = dict[str, Vector]

Name = Literal["worth", "relation", "intent", "reminder"]

# Weights keep this sentence's vector. A model that gives nearly the same one is the model that
# they were trained with, whatever its name, folder or precision.
PROBE = "Run the tests before you commit."
_SAME_MODEL = 0.97


def weights_for(name: Name, embedder: Embedder | None) -> Weights | None:
    """None without an embedder, or with one whose vectors the weights would misread."""
    if embedder is None:
        return None
    weights = load_weights(name)
    try:
        probe, expected = _probe(embedder), weights["probe"]
    except ModelUnavailable:
        return None
    return weights if probe.shape == expected.shape and probe @ expected > _SAME_MODEL else None


@contextmanager
def running_model() -> Iterator[None]:
    """Gives a failed run one name, so that a judgement can fall back on its rules."""
    try:
        yield
    except Exception as error:  # onnxruntime and tokenizers share no narrower class
        raise ModelUnavailable(f"The model failed ({type(error).__name__}).") from error


@lru_cache(maxsize=2)
def _probe(embedder: Embedder) -> Vector:
    with running_model():
        return embedder.embed(PROBE)


@cache
def load_weights(name: Name) -> Weights:
    """Unchecked, so only for a model that reads no vectors."""
    import numpy as np

    with np.load(shipped("policies") / f"{name}.npz") as arrays:
        return {key: arrays[key].astype(np.float32) for key in arrays.files}

"""Loads the trained weights in policies/, and tells whether they suit an embedder."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal

from pi_memory.shipped import shipped

if TYPE_CHECKING:
    from pi_memory.text.embedder import Embedder, Vector

    Weights = dict[str, Vector]

Name = Literal["worth", "relation"]

# Weights keep this sentence's vector. A model that gives nearly the same one is the model that
# they were trained with, whatever its name, folder or precision.
PROBE = "Run the tests before you commit."
_SAME_MODEL = 0.97


@lru_cache(maxsize=8)
def weights_for(name: Name, embedder: Embedder | None) -> Weights | None:
    """None without an embedder, or with one whose vectors the weights would misread."""
    if embedder is None:
        return None
    weights = _load(name)
    probe, expected = embedder.embed(PROBE), weights["probe"]
    return weights if probe.shape == expected.shape and probe @ expected > _SAME_MODEL else None


@cache
def _load(name: Name) -> Weights:
    import numpy as np

    with np.load(shipped("policies") / f"{name}.npz") as arrays:
        return {key: arrays[key].astype(np.float32) for key in arrays.files}

"""Tells talk about life from talk about work. Both say "always" and "don't forget"."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from pi_memory.engine.embedding import Embedding
from pi_memory.model.errors import ModelUnavailable
from pi_memory.text.weights import running_model
from pi_memory.text.word_lists import listed

if TYPE_CHECKING:
    from pi_memory.text.embedder import Embedder, Vector

# No lasting statement among the training examples of worth leans to life by this much.
_MARGIN = 0.1


def is_small_talk(text: str, embedding: Embedding) -> bool:
    """Whether it is clearly nearer to a subject of life than to any of work. Needs the model."""
    subjects = listed("capture")["subjects"]
    vector, model = embedding.vector(text), embedding.model
    if vector is None or model is None:
        return False
    try:
        bar = max(float(_vector_of(it, model) @ vector) for it in subjects["life"]) - _MARGIN
        # One subject of work that is near enough spares the model the others.
        return all(_vector_of(it, model) @ vector < bar for it in subjects["work"])
    except ModelUnavailable as error:
        embedding.failed(error)
        return False


@lru_cache(maxsize=256)
def _vector_of(subject: str, model: Embedder) -> Vector:
    """Kept by the process, since an engine may last for one hook only."""
    with running_model():
        return model.embed(subject)

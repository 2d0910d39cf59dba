"""Tells talk about life from talk about work. Both say "always" and "don't forget"."""

from pi_memory.engine.embedding import Embedding
from pi_memory.text.word_lists import listed

# No lasting statement among the training examples of worth leans to life by this much.
_MARGIN = 0.1


def is_small_talk(text: str, embedding: Embedding) -> bool:
    """Whether it is clearly nearer to a subject of life than to any of work. Needs the model."""
    subjects = listed("capture")["subjects"]
    vector, life = embedding.vector(text), embedding.vectors(subjects["life"])
    if vector is None or life is None:
        return False
    bar = float((life @ vector).max()) - _MARGIN
    # One subject of work that is near enough spares the model the others.
    return all(
        (it := embedding.vector(subject)) is not None and it @ vector < bar
        for subject in subjects["work"]
    )

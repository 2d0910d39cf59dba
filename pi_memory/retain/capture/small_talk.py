"""Tells talk about life from talk about work. Both say "always" and "don't forget"."""

from pi_memory.engine.embedding import Embedding

_LIFE = (
    "I love spending time with my family, kids and friends.",
    "Stay positive, believe in yourself and follow your dreams.",
    "That is so inspiring, I am proud of you!",
    "Take care of yourself, rest and stay healthy.",
    "We had so much fun on our trip outdoors.",
    "My hobbies are art, music, sport and cooking.",
    "Life is hard sometimes, but we support each other.",
    "Look at this photo of my pet.",
    "Helping people in our community makes me happy.",
    "Thanks, it was great to talk to you!",
)
_WORK = (
    "Write and refactor source code, functions, types and variables.",
    "Run the tests, the linter and the build.",
    "Commit to a git branch and open a pull request.",
    "Install packages and dependencies with a tool or library.",
    "Deploy the service to production servers.",
    "Query the database and migrate its schema.",
    "Handle errors, logs and API requests.",
    "Style the user interface, its components and themes.",
    "Edit files, folders, scripts and configuration.",
    "Write documentation, comments and names in this style and language.",
    "Keep your answers short and ask me before you act.",
    "Protect secrets, permissions and customer data.",
    "Our team's process for tickets, reviews and releases.",
    "Prices, invoices, orders, dates and units in the product.",
)
# No lasting statement among the training examples of worth leans to life by this much.
_MARGIN = 0.1


def is_small_talk(text: str, embedding: Embedding) -> bool:
    """Whether it is clearly nearer to a subject of life than to any of work. Needs the model."""
    vector, life = embedding.vector(text), embedding.vectors(_LIFE)
    if vector is None or life is None:
        return False
    bar = float((life @ vector).max()) - _MARGIN
    # One subject of work that is near enough spares the model the others.
    return all(
        (it := embedding.vector(subject)) is not None and it @ vector < bar for subject in _WORK
    )

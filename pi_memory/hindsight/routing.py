"""Guesses whether a text is about this project or about the user."""

from typing import Literal

from msgspec import Struct

from pi_memory.text.secrets.scan import find_secrets
from pi_memory.text.word_lists import pattern


class Route(Struct, frozen=True, kw_only=True):
    route: Literal["project", "global", "both", "skip"]
    confidence: float
    signals: tuple[str, ...]
    warnings: tuple[str, ...]


def route(text: str) -> Route:
    passing, user, project = (
        [found[0].lower() for found in pattern("capture", "routing", name).finditer(text)][:5]
        for name in ("passing", "user", "project")
    )
    choice: Literal["project", "global", "both", "skip"]
    if passing and not user:
        choice, confidence = "skip", 0.9
    elif user and project:
        choice, confidence = "both", 0.65
    elif user:
        choice, confidence = "global", 0.85
    else:
        choice, confidence = ("project", 0.8) if project else ("skip", 0.4)
    secret = ("It holds what looks like a secret, which would be redacted.",)
    return Route(
        route=choice,
        confidence=confidence,
        signals=tuple(dict.fromkeys((*passing, *user, *project))),
        warnings=secret if find_secrets(text) else (),
    )

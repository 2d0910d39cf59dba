"""Guesses whether a text is about this project or about the user."""

import re
from typing import Literal

from msgspec import Struct

from pi_memory.text.secrets.scan import find_secrets

_PASSING = r"/tmp/|\b(?:screenshots?|temp(?:orary)? files?|scratch files?|just this once)\b"
_USER = (
    r"\b(?:i (?:always |never |usually )?(?:prefer|like|dislike|hate)|my (?:name|pronouns|timezone"
    r"|preferences?|editor|role)|call me|user prefers|(?:all|every|any)(?: of)?(?: my)? "
    r"(?:projects?|repos?|repositor(?:y|ies))|across (?:projects|repos))\b"
)
_PROJECT = (
    r"\b(?:(?:this|our|the) (?:repo|repository|project|codebase|service|package)|we (?:use|decided)"
    r"|tests?|build|deploy\w*|release|migrations?|schema|endpoints?|bugs?|branch|ci|api|module"
    r"|architecture|database|pull requests?)\b|\w/\w[\w/-]{0,200}\.\w{1,4}\b"
)


class Route(Struct, frozen=True, kw_only=True):
    route: Literal["project", "global", "both", "skip"]
    confidence: float
    signals: tuple[str, ...]
    warnings: tuple[str, ...]


def route(text: str) -> Route:
    passing, user, project = (
        [found[0].lower() for found in re.finditer(pattern, text, re.IGNORECASE)][:5]
        for pattern in (_PASSING, _USER, _PROJECT)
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

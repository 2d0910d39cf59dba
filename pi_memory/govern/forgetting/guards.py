"""Finds purged words in a guard. With fewer words it would fire on more, so it goes whole."""

import re
from collections.abc import Callable

from pi_memory.model.guard import Guard
from pi_memory.model.prose import texts_of

_ESCAPE = re.compile(r"\\(?:[A-Za-z][*+?]?|(\W))")


def holds(guard: Guard, is_purged: Callable[[str], bool]) -> bool:
    r"""A pattern is also read without its escapes, as `\bann\s+lee\b` names Ann Lee."""
    texts = texts_of(guard, "stated")
    plain = (_ESCAPE.sub(lambda found: found[1] or " ", text).strip() for text in texts)
    return any(map(is_purged, {*texts, *plain}))

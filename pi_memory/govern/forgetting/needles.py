"""A quick test for text that an erasure has at hand, so that most rows need no closer look."""

import re
from collections.abc import Iterable

from pi_memory.text.pieces import unescaped

_MOST = 200


class Needles:
    """The longest word of each text. With none given, anything may hold what is sought."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        runs = (re.findall(r"[^\W_]+", unescaped(text).casefold()) for text in texts)
        longest = {max(run, key=len, default="") for run in runs}
        self.words = sorted(longest) if 0 < len(longest) <= _MOST else [""]

    def in_text(self, text: str) -> bool:
        return any(map(unescaped(text).casefold().__contains__, self.words))

"""Counts tokens without knowing the model that will read them."""

import re

_PIECE = re.compile(r"[A-Za-z]{1,7}|\d{1,2}|[^\s]")


def count_tokens(text: str) -> int:
    """An estimate that errs high, also for code and CJK. It adds up over lines."""
    return sum(
        max(len(line) // 4, len(_PIECE.findall(line))) + 1 for line in text.split("\n") if text
    )

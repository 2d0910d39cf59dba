"""Whether two texts are one rule, copied from file to file and touched up on the way.

No model is asked, since nobody reviews the answer. Every word must agree, in order, but for those
that change nothing. Code, numbers, paths and flags must agree to the letter.
"""

import re

from pi_memory.text.normalise import fold, words
from pi_memory.text.terms import stem
from pi_memory.text.word_lists import pattern, word_set

_CODE = re.compile(r"`([^`]+)`")


def same_but_for_wording(one: str, other: str) -> bool:
    key = copy_key(one)
    return bool(key) and key == copy_key(other) and not _differ_in_code(one, other)


def copy_key(text: str) -> tuple[str, ...]:
    """Equal for copies of one rule, so that a copy is found without comparing every pair."""
    parts = _CODE.split(_worded("own_file").sub("agents.md", fold(text)))
    said = [
        (word, n % 2 == 1)
        for n, part in enumerate(parts)
        for word in words(part if n % 2 else _evened(part))
    ]
    idle = word_set("instructions", "copies", "idle")
    key: list[str] = []
    for number, (word, is_code) in enumerate(said, 1):
        before = key[-1] if key else ""
        # "Do not always" is not "do not", and the "A" of "plan A" is no article.
        matters = (word == "always" and before in ("never", "not")) or 1 < number == len(said)
        if is_code or word not in idle or matters:
            # "Before merging" is "before you merge". Elsewhere `test` and `tests` may be two names.
            key.append(stem(word) if before in ("before", "after", "when") else word)
    return tuple(key)


def _evened(prose: str) -> str:
    prose = _worded("addressing").sub(" ", prose.replace("**", "").removeprefix("."))
    return _worded("forbidding").sub(" never ", prose)


def _differ_in_code(one: str, other: str) -> bool:
    """`Makefile` is not `makefile`, though backticks may come and go."""
    ours, theirs = (set(_CODE.findall(it)) for it in (one, other))
    return any(a != b and a.casefold() == b.casefold() for a in ours - theirs for b in theirs)


def _worded(name: str) -> re.Pattern[str]:
    return pattern("instructions", "copies", name)

"""Wording that hints at how long a text will matter, and the rules that judge by it alone."""

import re

from pi_memory.model.enums import Decision
from pi_memory.text.normalise import CJK, fold
from pi_memory.text.word_lists import listed, pattern

_SPACED_WORD = re.compile(r"[^\W\d_]{2,}")


def signal_names() -> list[str]:
    return list(listed("worth")["signals"])


def signals_in(text: str) -> dict[str, str]:
    """The signals that a short text has, each with the words that show it."""
    plain = " ".join(fold(text).lower().split())
    return {name: found[0] for name in signal_names() if (found := _signal(name).search(plain))}


def has_signal(text: str, *names: str) -> bool:
    plain = fold(text).lower()
    return any(_signal(name).search(plain) for name in names)


def word_count(text: str) -> int:
    """Roughly. Two characters of a script without spaces count as a word."""
    if text.isascii():
        return len(_SPACED_WORD.findall(text))
    rest, characters = re.subn(f"[{CJK}\u0e01-\u0eff]", " ", text)
    return characters // 2 + sum(any(map(str.isalpha, word)) for word in rest.split())


def by_rules(text: str, found: dict[str, str]) -> Decision:
    """The decision that wording alone supports."""

    def has(*names: str) -> bool:
        return any(name in found for name in names)

    length = word_count(text)
    if has("chatter", "narration") or length < 2 or (has("machine_output") and text.isascii()):
        return Decision.REJECT
    if has("question") and not has("task_order"):
        return Decision.DAILY_ONLY if has("points_at", "names_code") else Decision.REJECT
    hedges = sum(map(has, ("vague", "unsure", "there_is", "warns", "stakes")))
    if hedges >= 2 and has("vague", "unsure") and not has("task_order", "names_code", "passing"):
        return Decision.INQUIRY
    if has("asks_to_keep", "standing", "convention") and not has("passing", "own_work", "banter"):
        return Decision.CANDIDATE
    if has("passing", "own_work") or (has("task_order") and not has("general", "contrasts")):
        return Decision.DAILY_ONLY
    if has("banter"):
        return Decision.REJECT
    if has("obliges", "general", "states_fact", "contrasts"):
        return Decision.DAILY_ONLY if has("points_at") and length < 9 else Decision.CANDIDATE
    if length < 4 and text.isascii():
        return Decision.REJECT
    return Decision.DAILY_ONLY if has("points_at", "unsure") else Decision.CANDIDATE


def _signal(name: str) -> re.Pattern[str]:
    return pattern("worth", "signals", name, re.NOFLAG)

"""Small turns of phrase that messages share."""

from collections.abc import Iterable
from datetime import timedelta


def count(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    if noun.endswith("y") and noun[-2] not in "aeiou":
        return f"{number:,} {noun[:-1]}ies"
    return f"{number:,} {noun}{'es' if noun.endswith(('ch', 's')) else 's'}"


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def age(span: timedelta) -> str:
    minutes = int(span.total_seconds() // 60)
    if minutes < 1:
        return "less than a minute"
    if minutes < 60:
        return count(minutes, "minute")
    return count(minutes // 60, "hour") if minutes < 48 * 60 else count(span.days, "day")


def did_you_mean(
    word: str, known: Iterable[str], otherwise: str, cutoff: float = 0.6, prefix: str = ""
) -> str:
    """The next step after a mistyped name, which came after the words in `prefix`."""
    from difflib import get_close_matches

    close = get_close_matches(word[:100], known, n=1, cutoff=cutoff)
    return f"Did you mean `{prefix}{close[0]}`?" if close else otherwise


def ending(text: str, most: int) -> str:
    """On one line, without as many of its first words as do not fit."""
    line = " ".join(text.split())
    if len(line) <= most:
        return line
    end = line[-most:]
    return f"…{end.partition(' ')[2] or end[1:]}"


def how_often(times: int) -> str:
    """Empty for what nobody was heard to say."""
    return f"said in {times:,} conversations" if times > 1 else "said once" * times

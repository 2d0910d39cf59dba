"""What a person's quoted words bear out.

An agent that has read a hostile page can quote truly and add what it likes. So its sentence counts
as the user's only if it is theirs word for word, but for the framing. Any looser paraphrase is
harmless to refuse, since their own words can be recalled in its place.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise

from pi_memory.judge.worth.signals import has_signal
from pi_memory.text.normalise import fold, sentences, words
from pi_memory.text.secrets.scan import REDACTED
from pi_memory.text.terms import terms
from pi_memory.text.word_lists import pattern, word_set

_NOT = "¬"
_TURNING = ("turns", "reported", "this_once")
_LONGEST_ALONE = 400
_LONGEST_LIST = 40
_BULLET = re.compile(r"[-*•+]\s|\d{1,2}[.)]")
# Of the terms of an agent's sentence or of the quote, whichever has fewer.
_SHARED = 0.34


class Parts:
    """Some sentences or clauses, in which a run of words is sought."""

    def __init__(self, parts: Sequence[str]) -> None:
        runs = [words(part) for part in parts]
        self._owner = [number for number, run in enumerate(runs) for _ in run]
        self._said = f" {' '.join(word for run in runs for word in run)} "

    def holding(self, sought: Sequence[str]) -> list[int]:
        """For each word of the first such run, the number of its part. Empty if there is none."""
        if (at := self._said.find(f" {' '.join(sought)} ")) < 0:
            return []
        start = self._said.count(" ", 0, at)
        return self._owner[start : start + len(sought)]


def supports(said: Sequence[str], text: str) -> bool:
    """Whether the text is some of these whole sentences, with nothing added, turned or widened."""
    claimed = _run(_clauses([text]))
    if not claimed or any(has_signal(sentence, "question") for sentence in said):
        return False
    if _is_cancelled(said) or (has("widens", text) and not has("lasts", " ".join(said))):
        return False
    for first in range(len(said)):
        if any(map(_governs, said[:first])):
            break
        clauses = _clauses(said[first:])
        for end in range(1, len(clauses) + 1):
            if claimed in _orders(_run(clauses[:end])):
                return not any(has("limits", clause) for clause, _ in clauses[end:])
    return False


def bearing_on(said: Sequence[str], number: int) -> set[int]:
    """The other sentences of a prompt without which this one would say something else."""
    found, heading = set[int](), _heading_of(said, number)
    if heading is not None and _governs(said[heading]):
        found.add(heading)
    if number and has("occasion", said[number - 1]):
        found.add(number - 1)
    following = said[number + 1] if number + 1 < len(said) else ""
    return (
        found | {number + 1} if has("takes_back", following) or has("cancels", following) else found
    )


def is_bullet(line: str) -> bool:
    return _BULLET.match(line) is not None


def _heading_of(said: Sequence[str], number: int) -> int | None:
    """The lines of a list have bullets, or no full stops."""
    earlier = range(number - 1, max(number - _LONGEST_LIST, -1), -1)
    if (heading := next((at for at in earlier if said[at].endswith(":")), None)) is None:
        return None
    bulleted = is_bullet(said[heading + 1]) and any(map(is_bullet, said[number - 1 : number + 1]))
    unstopped = not any(it.endswith((".", "!", "?", "。")) for it in said[heading + 1 : number])
    return heading if bulleted or unstopped else None


def _is_cancelled(said: Sequence[str]) -> bool:
    return any(has("cancels", sentence) for sentence in said[1:])


def _governs(earlier: str) -> bool:
    return has("occasion", earlier) or (earlier.endswith(":") and not has("plain_heading", earlier))


def narrowed(said: Sequence[str], quote: str) -> str:
    """The whole clauses that a quote is from. Those around them stay if they could change it."""
    text = " ".join(said)
    if any(map(_governs, said[:-1])) or _is_cancelled(said):
        return text
    ends = [found.end() for found in _pattern("clause_end").finditer(text)]
    bounds = sorted({0, *ends, len(text)})
    clauses = [text[start:end] for start, end in pairwise(bounds)]
    sought = [word for sentence in sentences(quote) for word in words(sentence)]
    if not (found := Parts(clauses).holding(sought)):
        return text
    first, last = found[0], found[-1]
    before, after = clauses[:first], clauses[last + 1 :]
    if any(has(name, it) for it in (*before, *after) for name in _TURNING):
        return text
    lead = _pattern("objection").sub("", "".join(before))
    first = 0 if has("negation", lead) or any(has("limits", it) for it in before) else first
    end = len(clauses) if any(has("limits", it) for it in after) else last + 1
    return "".join(clauses[first:end]).strip().rstrip(",;:–—- ")


def stands_alone(said: str) -> bool:
    """Whether it would mean the same, and not be an order, in another conversation."""
    return (
        len(said) <= _LONGEST_ALONE
        and bool(subject_of(said))
        and has("holds", said)
        and REDACTED not in said
        and ("?" not in fold(said) or has("asks_to_stop", said))
        and not any(has(name, said) for name in ("points", "this_once", "reported", "occasion"))
        and not _is_cancelled(sentences(said))
    )


def same_subject(said: str, text: str) -> bool:
    fewer, more = sorted((subject_of(said), subject_of(text)), key=len)
    return bool(fewer) and len(fewer & more) >= _SHARED * len(fewer)


@lru_cache(maxsize=64)
def subject_of(text: str) -> frozenset[str]:
    """The terms that tell a rule from others."""
    plain = _pattern("negation").sub(" ", fold(text))
    # `terms` falls back on stop words when a text has nothing else, which "use" prevents.
    return frozenset(terms(f"use {plain}")) - _common_terms()


def has(name: str, text: str) -> bool:
    return _pattern(name).search(fold(text)) is not None


def without(name: str, text: str) -> str:
    return _pattern(name).sub(" ", fold(text))


def _clauses(sentences: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Each clause that claims something, with the words that it does so in."""
    framing, found = word_set("witness", "words", "framing"), []
    for sentence in sentences:
        rest = _pattern("objection").sub("", fold(sentence))
        for clause in _pattern("clause_end").sub("\n", rest).split("\n"):
            run = words(_pattern("negation").sub(f" {_NOT} ", clause))
            if claims := [_present(word) for word in run if word not in framing]:
                found.append((clause, claims))
    return found


def _run(clauses: Sequence[tuple[str, list[str]]]) -> list[str]:
    """A comma tells "don't push, ask" from "don't push ask". Before a negation it says nothing."""
    run: list[str] = []
    for _, claims in clauses:
        run += [","] * bool(run and claims[0] != _NOT) + claims
    return run


def _orders(run: list[str]) -> list[list[str]]:
    """Either of "never this" and "do that" may come first. With more parts, order may matter."""
    if run.count(_NOT) == 1 and run[0] == _NOT and run.count(",") == 1:
        comma = run.index(",")
        return [run, run[comma + 1 :] + run[:comma]]
    if run.count(_NOT) == 1 and run[0] != _NOT and "," not in run:
        turn = run.index(_NOT)
        return [run, [*run[turn:], ",", *run[:turn]]]
    return [run]


def _present(word: str) -> str:
    """Not `terms`, which would take "used" for "use"."""
    inflected = word.isalpha() and len(word) > 5 and word.endswith(("s", "ing"))
    return word.removesuffix("s").removesuffix("ing") if inflected else word


@cache
def _common_terms() -> frozenset[str]:
    common = word_set("witness", "words", "framing", "everyday")
    return frozenset(terms(" ".join(common), stop_words=True))


def _pattern(name: str) -> re.Pattern[str]:
    return pattern("witness", "patterns", name)

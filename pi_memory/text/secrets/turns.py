"""The stricter pass over a turn, which is kept to find what was discussed and needs no values.

Several finders each name the slots in which a secret could stand, and how much a value there must
look like one. That one comparison decides what goes.
"""

import re
from collections.abc import Iterator
from itertools import accumulate

from pi_memory.text.pastes import paragraphs
from pi_memory.text.secrets import anywhere, in_commands, in_config, in_phrases, near_names
from pi_memory.text.secrets.looks import has_stem, look_of, rule
from pi_memory.text.secrets.scan import Span, find_with, masked, redact, replaced
from pi_memory.text.secrets.slots import Slot

_KIND = "value"
# Real text settles in two or three rounds. The limit keeps the time linear for any other.
_ROUNDS = 6
# The work that all rounds together may take, so that a hook meets its deadline. It is counted and
# not timed, so that a text gives the same result on every machine.
_ALLOWANCE = 12_000
# How many characters are kept of a text that needs more. A request mostly stands before its paste.
_OPENING = 2_000
_MARKER = f"[redacted_secret:{_KIND}]"


def redact_turn(text: str) -> str:
    """Without its secrets, and without the values that might be secrets. Idempotent."""
    if (settled := _settled(text)) is not None:
        return settled
    # Whole lines only, since a cut could part a value from its cue.
    opening = text[: text.rfind("\n", 0, _OPENING) + 1]
    return _settled(opening + _MARKER) or _MARKER


def _settled(text: str) -> str | None:
    """The text once a round finds nothing more in it, unless that takes too long."""
    left = _ALLOWANCE
    for _ in range(_ROUNDS):
        if (left := left - _work(text)) < 0:
            break
        text = redact(text)
        if not (findings := find_with(_spans, text)):
            return text
        text = replaced(text, findings)
    return None


def _work(text: str) -> int:
    """What a round costs, in secret-like names. Three lines or 50 characters cost about as much."""
    if len(text) <= _OPENING:
        return 0
    unread = masked(text).replace("\0", "")
    names = sum(1 for _ in rule("names", "stems").finditer(unread))
    return names + unread.count("\n") // 3 + len(unread) // 50


def _spans(text: str) -> Iterator[Span]:
    done = 0
    for start, end, least in sorted(set(_slots(text))):
        value = text[start:end]
        if end > done and re.search(r"[^\W_]", value) and look_of(value) >= least:
            done = end
            yield _KIND, start, end


def _slots(text: str) -> Iterator[Slot]:
    lines = text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    lines = [line.removesuffix("\r") for line in lines]
    pastes = {line.strip() for each in paragraphs(text) for line in each.pasted}
    pasted = [line.strip() in pastes for line in lines]
    placed = list(in_config.slots(lines, pasted))
    for number, line in enumerate(lines):
        found = [*anywhere.slots(line, pasted=pasted[number]), *in_commands.slots(line)]
        if "@" in line or has_stem(line):
            found += near_names.slots(line, pasted=pasted[number])
        placed += ((number, slot) for slot in found)
    for number, (start, end, least) in placed:
        yield Slot(starts[number] + start, starts[number] + end, least)
    yield from in_phrases.slots(text)

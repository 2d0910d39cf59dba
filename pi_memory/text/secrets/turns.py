"""The stricter pass over a turn, which is kept to find what was discussed and needs no values.

Several finders each name the slots in which a secret could stand, and how much a value there must
look like one. That one comparison decides what goes.
"""

import re
from collections.abc import Iterator
from itertools import accumulate

from pi_memory.text.pastes import paragraphs
from pi_memory.text.secrets import anywhere, in_commands, in_config, in_phrases, near_names
from pi_memory.text.secrets.looks import (
    look_of,
    rule,
)
from pi_memory.text.secrets.scan import Span, find_with, redact, replaced
from pi_memory.text.secrets.slots import Slot

_KIND = "value"
# Real text settles in two or three rounds. The limit keeps the time linear for any other.
_ROUNDS = 6


def redact_turn(text: str) -> str:
    """Without its secrets, and without the values that might be secrets. Idempotent."""
    for _ in range(_ROUNDS):
        text = redact(text)
        if not (findings := find_with(_spans, text)):
            return text
        text = replaced(text, findings)
    return f"[redacted_secret:{_KIND}]"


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
        if "@" in line or rule("names", "stems").search(line):
            found += near_names.slots(line, pasted=pasted[number])
        placed += ((number, slot) for slot in found)
    for number, (start, end, least) in placed:
        yield Slot(starts[number] + start, starts[number] + end, least)
    yield from in_phrases.slots(text)

"""Whether a change adds text that matches a pattern. RE2 cannot backtrack, so it cannot hang."""

import json
import time
from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any

import re2

from pi_memory.calls.changes import Change, Reach
from pi_memory.model.errors import BadInput

TEXT_BYTES = 4_000_000
# Of the compiled pattern. The time that one byte of text can take grows with it.
_INSTRUCTIONS = 5_000
# One search is linear, but finding every match can be quadratic.
_COUNTING_SECONDS = 0.5


@lru_cache(maxsize=256)
def compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors, options.never_capture = False, True
    try:
        found = re2.compile(f"(?m){pattern}".encode(), options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").replace("(?m)", "", 1)
        raise BadInput(
            f"The guard's --adds is not a regular expression that RE2 can read ({cause}). "
            r"Write \( for a plain bracket, and leave out lookarounds and backreferences."
        ) from None
    if found.programsize > _INSTRUCTIONS:
        raise BadInput("The guard's --adds repeats too much. Use + or * in place of a large {n}.")
    if found.search(b""):
        raise BadInput("The guard's --adds matches even empty text. Name what must be there.")
    return found


def adds(change: Change, pattern: str, past: bool) -> bool:
    """True if the new text holds some match more often than the old text did."""
    expression, new = compiled(pattern), _plain(change.new)
    is_part = change.reach is Reach.PART
    if expression.search(new):
        old = change.old if is_part else "" if past else _on_disk(change)
        return _has_more(expression, _plain(old), new, by_text=True)
    if past or not is_part or not (replaced := _plain(change.old)):
        return False
    # A match can also come of the new text and what stands beside it, as when `log.` is renamed.
    before = _plain(_on_disk(change))
    after = before.replace(replaced, new, TEXT_BYTES // (len(new) + 1))
    return after != before and _has_more(expression, before, after, by_text=False)


def _has_more(expression: Any, old: bytes, new: bytes, *, by_text: bool) -> bool:
    deadline = time.monotonic() + _COUNTING_SECONDS
    kept: Counter[bytes] = Counter()
    for text, step in ((old, 1), (new, -1)):
        for match in expression.finditer(text):
            key = match[0] if by_text else b""
            kept[key] += step
            if kept[key] < 0:
                return True
            if time.monotonic() > deadline:
                return False
    return False


def _plain(text: str) -> bytes:
    text = text[:TEXT_BYTES].removeprefix("\ufeff").replace("\r\n", "\n")
    return text.encode(errors="replace")[:TEXT_BYTES]


def _on_disk(change: Change) -> str:
    path = Path(change.path)
    try:
        # Opening a pipe would wait for its writer.
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            data = file.read(2 * TEXT_BYTES)
        text = data.decode(json.detect_encoding(data), errors="replace")
        return _cell(text, change.old) if change.reach is Reach.CELL else text
    except OSError:
        return ""


def _cell(notebook: str, id_: str) -> str:
    """Claude Code calls a cell that has no id `cell-N`."""
    try:
        cells = enumerate(json.loads(notebook)["cells"])
        return "".join(next(it for n, it in cells if id_ in (it.get("id"), f"cell-{n}"))["source"])
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration, RecursionError):
        return ""

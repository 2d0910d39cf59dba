"""A stretch of a turn in which a secret could stand."""

import re
from typing import NamedTuple

from pi_memory.text.secrets.looks import Look

_NEXT_FIELD = r"""[&;,][A-Za-z_][\w ]{1,30}(=|$)|</|\\n|["'`](?:[,;:)\]}>]|$)"""


class Slot(NamedTuple):
    start: int
    end: int
    # Its value goes if it looks at least this much like a secret.
    least: Look


def value_of(found: re.Match[str], least: Look) -> Slot:
    """The value that a pattern's group `quoted` or `bare` holds."""
    if found.groupdict().get("quoted"):
        return Slot(*found.span("quoted"), least)
    return bare(found.string, *found.span("bare"), least)


def bare(text: str, start: int, end: int, least: Look) -> Slot:
    """Without the next field, and the punctuation of the sentence or code around it."""
    start += 2 * text.startswith("**", start)
    value = text[start:end]
    if (field := re.search(_NEXT_FIELD, value)) and (field[1] != "" or len(field[0]) > 8):
        value = value[: field.start()]
    closers = "".join(close for open_, close in ("()", "[]", "{}", "<>") if open_ not in value)
    value = value.rstrip(".,;:?\\\"'`" + closers).removesuffix("**")
    if value.rstrip("!").isalpha() and value.islower() and least > Look.COMMON:
        value = value.rstrip("!")
    return Slot(start, start + len(value), least)

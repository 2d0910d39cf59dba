"""The Markdown export: a file for a team to commit, edit and import again word for word."""

import re
import shlex
from collections.abc import Iterable
from itertools import groupby

from pi_memory.model.errors import BadInput
from pi_memory.model.guard import Guard
from pi_memory.model.record import Record
from pi_memory.text.instructions.exported import AS_CODE, CODE, DETAILS, MARKER
from pi_memory.text.instructions.exported import is_export as is_export
from pi_memory.text.wrapper import printable

_OPENING = f"{MARKER}: one rule a bullet. `pi-memory import instructions FILE` reads it. -->"
_FLAGS = {f"--{name}".replace("within", "in"): name for name in Guard.__struct_fields__}
_NEEDS_ESCAPE = re.compile(
    rf"{CODE}|(?P<mark>[\\<]|!(?=\[)|\*(?=[*/.])|(?<=[*/])\*|^[-+*#>=|~_]|^\[(?=.*\]:))"
)


def to_markdown(records: Iterable[Record]) -> str:
    """Sorted by wording, without ids or dates, so that a diff shows only what a rule says."""
    lines = [_OPENING, "", "# Memory"]
    bullets = sorted(
        (record.scope.project is None, _one_line(record.heading), _bullet(record))
        for record in records
    )
    for is_global, section in groupby(bullets, lambda bullet: bullet[0]):
        lines += ["", "## Every project" if is_global else "## This project"]
        for heading, group in groupby(section, lambda bullet: bullet[1]):
            lines += ["", f"### {heading}", ""] if heading else [""]
            lines += [bullet for _, _, bullet in group]
    return "\n".join(lines) + "\n"


def _bullet(record: Record) -> str:
    first, *rest = map(_escaped, printable(record.text).strip().split("\n"))
    lines = [f"- {first}", *(f"  {line}".rstrip() for line in rest)]
    for label, field in DETAILS.items():
        value = getattr(record.scope if field in ("paths", "branch") else record, field) or ()
        for each in [value] if isinstance(value, str) else value:
            entry = each if isinstance(each, str) else _as_flags(each)
            entry = f"`{entry}`" if field in AS_CODE and "`" not in entry else entry
            # Each space in a guard's pattern counts.
            lines.append(f"  - {label}: {(_escaped if field == 'guards' else _one_line)(entry)}")
    return "\n".join(lines)


def _as_flags(guard: Guard) -> str:
    parts = ((flag, getattr(guard, name)) for flag, name in _FLAGS.items())
    return shlex.join(word for part in parts if part[1] for word in part)


def guard_parts(flags: str) -> dict[str, str]:
    """The fields of the guard on a `Guard` line, which has the flags of `guard add`."""
    try:
        words = iter(shlex.split(flags))
    except ValueError:
        raise BadInput("It has an open quote. Close it.") from None
    parts: dict[str, str] = {}
    for word in words:
        flag, joined, value = word.partition("=")
        if (name := _FLAGS.get(flag.lower())) is None or name in parts:
            raise BadInput(f"Write it with {', '.join(_FLAGS)}, each once, and quote their values.")
        value = value if joined else next(words, "")
        parts[name] = value.lower() if name == "level" else value
    return parts


def _one_line(text: str) -> str:
    return _escaped(printable(" ".join(text.split())))


def _escaped(line: str) -> str:
    """So that a rule stays text: no tag, image, heading or bullet of its own."""
    body = line.lstrip()
    escaped = _NEEDS_ESCAPE.sub(lambda found: f"\\{found[0]}" if found["mark"] else found[0], body)
    return (line[: len(line) - len(body)] + escaped).rstrip()

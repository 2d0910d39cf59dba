"""The Markdown export: a file for a team to commit, edit and import again word for word."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from pi_memory.exchange.instructions.rules import Rule
from pi_memory.model.record import Record
from pi_memory.text.wrapper import printable

_MARKER = "<!-- pi-memory export"
_OPENING = f"{_MARKER}: one rule a bullet. `pi-memory import instructions FILE` reads it. -->"
# The label of a bullet under a rule, and the field that it fills.
_DETAILS = {
    "Path": "paths",
    "Branch": "branch",
    "When": "applies_when",
    "Not when": "does_not_apply_when",
    "Except": "known_exceptions",
    "Tag": "tags",
}

_CODE = r"(?<!`)`[^`\n]+`(?!`)"
_NEEDS_ESCAPE = re.compile(
    rf"{_CODE}|(?P<mark>[\\<]|!(?=\[)|\*(?=[*/.])|(?<=[*/])\*|^[-+*#>=|~_]|^\[(?=.*\]:))"
)
_ESCAPED = re.compile(rf"{_CODE}|\\(?P<mark>[\\<!*+#>=|~_\[-])")
_COMMENT = re.compile(rf"{_CODE}|\\[\\<]|(?P<comment><!--(?s:.*?)(?:-->|\Z))")
_BULLET = re.compile(r" ?[-*+][ \t]+(\S.*)")
_DETAIL = re.compile(rf"(?ia)[ \t]+[-*+][ \t]+({'|'.join(_DETAILS)}):[ \t]*(\S.*)")
_HEADING = re.compile(r"(#{1,6})(?:[ \t]+(.*))?")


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


def is_export(text: str) -> bool:
    return _MARKER in text[:2_000]


def exported_rules(text: str) -> Iterator[Rule]:
    """Each top-level bullet, uncut. A paragraph that someone added is a rule too."""
    heading, start, block = "", 0, list[str]()
    for number, line in enumerate(_COMMENT.sub(_uncommented, text).split("\n"), 1):
        title, bullet = _HEADING.fullmatch(line.rstrip()), _BULLET.fullmatch(line)
        is_apart = line[:1].strip() and not (block and block[-1].strip())
        if title or bullet or is_apart:
            yield from _rule(block, start, heading)
            start, block = number, []
        if title:
            heading = _unescaped(title[2] or "") if len(title[1]) > 2 else ""
        elif block or line.strip():
            start = start if block else number
            block.append(bullet[1] if bullet else line)
    yield from _rule(block, start, heading)


def _bullet(record: Record) -> str:
    first, *rest = map(_escaped, printable(record.text).strip().split("\n"))
    lines = [f"- {first}", *(f"  {line}".rstrip() for line in rest)]
    for label, field in _DETAILS.items():
        value = getattr(record.scope if field in ("paths", "branch") else record, field) or ()
        for entry in [value] if isinstance(value, str) else value:
            is_code = field in ("paths", "branch") and "`" not in entry
            lines.append(f"  - {label}: {_one_line(f'`{entry}`' if is_code else entry)}")
    return "\n".join(lines)


def _rule(block: Sequence[str], line: int, heading: str) -> Iterator[Rule]:
    fields = {label.lower(): field for label, field in _DETAILS.items()}
    said: list[str] = []
    details: dict[str, list[str]] = {}
    for part in block:
        if detail := _DETAIL.fullmatch(part):
            field, value = fields[detail[1].lower()], _unescaped(detail[2].strip())
            if field in ("paths", "branch") and re.fullmatch(_CODE, value):
                value = value[1:-1]
            details.setdefault(field, []).append(value)
        else:
            said.append(_unescaped(part.removeprefix("  ").rstrip()))
    if text := "\n".join(said).strip():
        yield Rule(text, line, heading, {field: tuple(it) for field, it in details.items()})


def _one_line(text: str) -> str:
    return _escaped(printable(" ".join(text.split())))


def _escaped(line: str) -> str:
    """So that a rule stays text: no tag, image, heading or bullet of its own."""
    body = line.lstrip()
    escaped = _NEEDS_ESCAPE.sub(lambda found: f"\\{found[0]}" if found["mark"] else found[0], body)
    return (line[: len(line) - len(body)] + escaped).rstrip()


def _unescaped(line: str) -> str:
    return _ESCAPED.sub(lambda found: found["mark"] or found[0], line)


def _uncommented(found: re.Match[str]) -> str:
    """A reviewer of the rendered file never saw a comment. Lines stay put."""
    return "\n" * found[0].count("\n") if found["comment"] else found[0]

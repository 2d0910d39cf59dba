"""Reads the Markdown export, whose bullets are rules word for word."""

import re
from collections.abc import Iterator, Sequence

from pi_memory.text.instructions.rules import Rule

MARKER = "<!-- pi-memory export"
# The label of a bullet under a rule, and the field that it fills.
DETAILS = {
    "Path": "paths",
    "Branch": "branch",
    "When": "applies_when",
    "Not when": "does_not_apply_when",
    "Except": "known_exceptions",
    "Tag": "tags",
    "Guard": "guards",
}
# The fields whose entries are written as code.
AS_CODE = ("paths", "branch", "guards")

CODE = r"(?<!`)`[^`\n]+`(?!`)"
_ESCAPED = re.compile(rf"{CODE}|\\(?P<mark>[\\<!*+#>=|~_\[-])")
_COMMENT = re.compile(rf"{CODE}|\\[\\<]|(?P<comment><!--(?s:.*?)(?:-->|\Z))")
_BULLET = re.compile(r" ?[-*+][ \t]+(\S.*)")
_DETAIL = re.compile(rf"(?ia)[ \t]+[-*+][ \t]+({'|'.join(DETAILS)}):[ \t]*(\S.*)")
_HEADING = re.compile(r"(#{1,6})(?:[ \t]+(.*))?")


def is_export(text: str) -> bool:
    return MARKER in text[:2_000]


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


def _rule(block: Sequence[str], line: int, heading: str) -> Iterator[Rule]:
    fields = {label.lower(): field for label, field in DETAILS.items()}
    said: list[str] = []
    details: dict[str, list[str]] = {}
    for part in block:
        if detail := _DETAIL.fullmatch(part):
            field, value = fields[detail[1].lower()], _unescaped(detail[2].strip())
            if field in AS_CODE and re.fullmatch(CODE, value):
                value = value[1:-1]
            details.setdefault(field, []).append(value)
        else:
            said.append(_unescaped(part.removeprefix("  ").rstrip()))
    if text := "\n".join(said).strip():
        yield Rule(text, line, heading, {field: tuple(it) for field, it in details.items()})


def _unescaped(line: str) -> str:
    return _ESCAPED.sub(lambda found: found["mark"] or found[0], line)


def _uncommented(found: re.Match[str]) -> str:
    """A reviewer of the rendered file never saw a comment. Lines stay put."""
    return "\n" * found[0].count("\n") if found["comment"] else found[0]

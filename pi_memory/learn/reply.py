"""Finds the findings in whatever a model or its program printed."""

import json
import re
from typing import Any

from msgspec import Struct

from pi_memory.model.errors import BadInput
from pi_memory.text.wrapper import inert, strip_recalled

REPLY_BYTES = 4_000_000

_MOST_FINDINGS = 200
_MOST_QUOTES = 250
_MOST_BROKEN = 100
_DEEPEST = 12
_STATEMENT = ("statement", "rule", "text", "content")
_QUOTES = ("quotes", "quote", "evidence")
_START = re.compile(r'\{\s*"|\[\s*\{|(?<![^\s`])\[\s*\]')
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[\]}])', re.DOTALL)
_ONLY_EMPTY = re.compile(r"(?:\A|\n|```(?:json)?) *\[\s*\][`\s]*\Z")
_LINE_START = re.compile(r"\s*\[(T\d+)\]\s*(?:user:\s*)?")
_DECODER = json.JSONDecoder(strict=False)


class BadReply(BadInput):
    """The model that `learn` asked gave no usable answer in time."""

    code = "bad_reply"


class Quote(Struct, frozen=True):
    text: str
    # The number in the label that the model gave it.
    turn: int | None


class Finding(Struct, frozen=True, kw_only=True):
    """As the model claims it. Nothing in it has been checked."""

    statement: str
    habit: bool
    same_as: int | None
    quotes: tuple[Quote, ...]


def findings_in(reply: str) -> list[Finding]:
    """A reply that is cut off is refused whole, or the rest of its batch would pass for read."""
    # Some programs print their prompt too, and the example in it is no answer.
    answers = _in_text(strip_recalled(reply), 0) if len(reply) <= REPLY_BYTES else []
    if not answers:
        raise BadReply("The model did not answer with a list of findings.")
    listed: list[Any] = next((answer for answer in reversed(answers) if answer), [])
    if len(listed) > _MOST_FINDINGS:
        raise BadReply(f"The model answered with more than {_MOST_FINDINGS} findings.")
    return [_finding(item) for item in listed]


def _in_text(text: str, depth: int) -> list[list[Any]]:
    values, broken = _values(text)
    if broken:
        values, broken = _values(_STRING_OR_LAST_COMMA.sub(r"\1", text))
    # A bare list or finding may be a piece of something larger, if anything else was there.
    if broken:
        values = [it for it in values if isinstance(it, dict) and not _is_finding(it)]
    if values and all(map(_is_finding, values)):
        return [values]
    if values == [[]]:
        # It ends the reply on a line of its own. "Error: overloaded []" is no answer.
        return values if _ONLY_EMPTY.search(text) else []
    return [answer for value in values for answer in _in_value(value, depth + 1)]


def _values(text: str) -> tuple[list[Any], int]:
    """The JSON values in a text, and how many more began and did not end."""
    values, broken, position = [], 0, 0
    while broken < _MOST_BROKEN and (start := _START.search(text, position)):
        try:
            value, position = _DECODER.raw_decode(text, start.start())
            values.append(value)
        except (ValueError, RecursionError):
            broken, position = broken + 1, start.start() + 1
    return values, broken


def _in_value(value: Any, depth: int) -> list[list[Any]]:
    """A host's wrapper holds the answer as a value, or as text."""
    if depth > _DEEPEST:
        return []
    if isinstance(value, str):
        return _in_text(value, depth)
    if isinstance(value, dict):
        if isinstance(listed := _field(value, "findings"), list):
            usable = list(filter(_is_finding, listed))
            return [usable] if usable or not listed else []
        value = list(value.values())
    elif isinstance(value, list) and (usable := list(filter(_is_finding, value))):
        return [usable]
    inner = value if isinstance(value, list) else []
    return [answer for each in inner for answer in _in_value(each, depth + 1)]


def _is_finding(item: Any) -> bool:
    stated = isinstance(statement := _field(item, *_STATEMENT), str) and statement
    return _field(item, *_QUOTES) is not None and bool(stated or _field(item, "same_as"))


def _finding(item: dict[str, Any]) -> Finding:
    statement, given = _field(item, *_STATEMENT), _field(item, *_QUOTES)
    quotes = []
    for each in given[:_MOST_QUOTES] if isinstance(given, list) else [given]:
        if isinstance(text := _field(each, "quote", "text") or each, str):
            label = _field(each, "turn", "id") or _field(item, "turn")
            if copied := _LINE_START.match(text):
                text, label = text[copied.end() :], copied[1]
            quotes.append(Quote(text.replace("&lt;", "<"), _number(label, "T")))
    return Finding(
        statement=inert(statement) if isinstance(statement, str) else "",
        habit=str(_field(item, "kind")).lower() == "habit",
        same_as=_number(_field(item, "same_as"), "K"),
        quotes=tuple(dict.fromkeys(quotes)),
    )


def _field(item: Any, *names: str) -> Any:
    fields = {key.lower(): it for key, it in item.items()} if isinstance(item, dict) else {}
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def _number(label: Any, letter: str) -> int | None:
    found = re.fullmatch(rf"\W*{letter}?(\d{{1,6}})\W*", str(label), re.IGNORECASE)
    return int(found[1]) if found else None

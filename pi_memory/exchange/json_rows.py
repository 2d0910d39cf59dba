"""Reads the rows of JSON and JSON Lines files into values, within stated limits."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pi_memory.files import read_text
from pi_memory.model.errors import BadInput, TooLarge
from pi_memory.model.times import parse_time
from pi_memory.text.secrets.scan import redact

T = TypeVar("T")

FILE_BYTES = 2_000_000_000
NESTING = 32

_TIMES = frozenset(
    {
        *("created_at", "updated_at", "applied_at", "review_at", "decayed_at", "deleted_at"),
        *("exported_at", "at", "time", "timestamp", "first_seen", "last_seen", "next_review"),
        *("valid_from", "valid_to"),
    }
)
_TOO_DEEP = f"It is nested past the limit of {NESTING} levels."


def json_object(text: str, name: str) -> dict[str, msgspec.Raw]:
    """The members of a document, each still unread."""
    try:
        return msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    except msgspec.ValidationError:
        raise BadInput(f"{name} is not a JSON object. Name an exported file.") from None
    except msgspec.DecodeError as error:
        at = re.search(r"byte (\d+)", str(error))
        line = text.encode().count(b"\n", 0, int(at[1]) if at else None) + 1
        raise BadInput(
            f"{name} is not valid JSON at line {line}: {error}. Export it again."
        ) from None
    except RecursionError:
        raise TooLarge(f"{name}: {_TOO_DEEP} Export it again.") from None


def elements(document: dict[str, msgspec.Raw], member: str) -> Iterator[tuple[str, msgspec.Raw]]:
    """Each element of an array, with the words that point a person to it."""
    raw = document.get(member, b"null")
    try:
        found = msgspec.json.decode(raw, type=list[msgspec.Raw] | None)
    except msgspec.ValidationError:
        raise BadInput(f"The file's {member!r} is not a list. Export it again.") from None
    return ((f"{member}[{number}]", element) for number, element in enumerate(found or ()))


def lines(path: Path, name: str) -> Iterator[tuple[str, str]]:
    numbered = enumerate(read_text(path, FILE_BYTES).split("\n"), 1)
    # Files that were joined with `cat` have a byte order mark in the middle.
    return ((f"{name}:{n}", row) for n, line in numbered if (row := line.strip("\ufeff \t")))


def row(
    raw: msgspec.Raw | bytes | str,
    kind: type[T],
    *,
    keep_null: bool = False,
    mend: Callable[[Any], Any] = lambda fields: fields,
) -> T:
    """Unless it is kept, a null means the field's default. `mend` gets the row as plain JSON."""
    try:
        fields = mend(_tidied(msgspec.json.decode(raw), keep_null))
        value: T = msgspec.convert(fields, kind, strict=False)
    except msgspec.DecodeError as error:
        raise BadInput(f"{redact(str(error))[:200]}.") from None
    except RecursionError:
        raise TooLarge(_TOO_DEEP) from None
    return value


def readable_rows(
    found: Iterable[tuple[str, msgspec.Raw | str]], kind: type[T], problems: list[str]
) -> list[T]:
    """A row that cannot be read is reported, and costs nothing but itself."""
    rows = []
    for where, raw in found:
        try:
            rows.append(row(raw, kind))
        except BadInput as error:
            problems.append(f"{where} was skipped: {error}")
    return rows


def _tidied(value: Any, keep_null: bool, depth: int = 0) -> Any:
    """With every date, however it is spelled, in the one form that converts."""
    if depth > NESTING:
        raise TooLarge(_TOO_DEEP)
    if type(value) is list:
        return [_tidied(item, keep_null, depth + 1) for item in value]
    if type(value) is not dict:
        return value
    tidy = {}
    for key, item in value.items():
        if key in _TIMES and item is not None:
            item = parse_time(item).isoformat().replace("+00:00", "Z") if item != "" else None
        elif item and type(item) in (list, dict):
            item = _tidied(item, keep_null, depth + 1)
        if keep_null or item is not None:
            tidy[key] = item
    return tidy

"""What all values share: ids, times, and a walk over their text."""

import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

T = TypeVar("T")
Clock = Callable[[], datetime]


def system_clock() -> datetime:
    return datetime.now(UTC)


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(6).hex()}"


def map_text(value: T, change: Callable[[str], str]) -> T:
    """Return `value` with `change` applied to every plain string in it. Enums are left alone."""
    return cast(T, _map(value, change))


def _map(value: Any, change: Callable[[str], str]) -> Any:
    if not value:
        return value
    if type(value) is str:
        return change(value)
    if isinstance(value, Struct):
        fields = {name: _map(getattr(value, name), change) for name in value.__struct_fields__}
        return replace(value, **fields)
    if isinstance(value, dict):
        return {_map(key, change): _map(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_map(item, change) for item in value)
    return value


def strings_in(value: Any) -> list[str]:
    found: list[str] = []

    def collect(text: str) -> str:
        found.append(text)
        return text

    map_text(value, collect)
    return found


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def flatten(
    tree: Mapping[str, Any], whole: Container[str] = (), prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Nested settings by their dotted names. A table whose name is in `whole` is one value."""
    for key, value in tree.items():
        name = prefix + key
        if isinstance(value, dict) and name not in whole and name.count(".") < 2:
            yield from flatten(value, whole, f"{name}.")
        else:
            yield name, value


def linked_groups(links: Iterable[tuple[T, T]], members: Iterable[T] = ()) -> Iterator[list[T]]:
    """What the links join, each group walked from one end. A member with no link stands alone."""
    neighbours: dict[T, list[T]] = {member: [] for member in members}
    for one, other in links:
        neighbours.setdefault(one, []).append(other)
        neighbours.setdefault(other, []).append(one)
    for first in sorted(neighbours, key=lambda member: len(neighbours[member])):
        group, waiting = [], [first]
        while waiting:
            if (member := waiting.pop()) in neighbours:
                group.append(member)
                waiting += reversed(neighbours.pop(member))
        if group:
            yield group


def without_none(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def encodable(name: object) -> str:
    """A file's name can hold bytes that are no text. They become escapes."""
    return str(name).encode(errors="backslashreplace").decode()

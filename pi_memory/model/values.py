"""What all values share: ids, times, and a walk over their text."""

import os
from collections.abc import Callable, Iterable, Iterator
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


def batches(items: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch

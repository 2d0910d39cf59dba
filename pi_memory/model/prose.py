"""Marks the fields that hold what someone wrote. Secret scans and purges go by these marks."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, TypeVar, get_type_hints

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.model.values import map_text, strings_in

T = TypeVar("T")
V = TypeVar("V", bound=Struct)

# Secrets and purged sentences are taken out of it, and the rest stays.
Prose = Annotated[T, "prose"]
# Part of a statement, which is refused whole if it holds a secret, and changes only by patch.
Stated = Annotated[T, "stated"]


@cache
def marked(kind: type[Struct], mark: str = "prose") -> tuple[str, ...]:
    hints = get_type_hints(kind, include_extras=True).items()
    return tuple(name for name, hint in hints if mark in getattr(hint, "__metadata__", ()))


def map_marked(value: V, change: Callable[[str], str], mark: str = "prose") -> V:
    written = ((name, getattr(value, name)) for name in marked(type(value), mark))
    return replace(value, **{name: map_text(field, change) for name, field in written if field})


def texts_of(value: Struct, *marks: str) -> list[str]:
    return strings_in([getattr(value, it) for mark in marks for it in marked(type(value), mark)])

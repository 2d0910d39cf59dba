"""What all reports share: a value for programs, and an outline of it for people."""

import shlex
from collections.abc import Iterable
from functools import lru_cache
from typing import ClassVar, TypeVar

from msgspec import Struct

from pi_memory.model.values import map_text
from pi_memory.text.secrets.scan import redact

R = TypeVar("R", bound="Report")


class Item(Struct, frozen=True, kw_only=True):
    """One thing that a report says, with the command that acts on it."""

    text: str
    id: str = ""
    details: tuple[str, ...] = ()
    command: str = ""


class Section(Struct, frozen=True, kw_only=True):
    heading: str
    items: tuple[Item, ...]
    advice: str = ""


class Outline(Struct, frozen=True, kw_only=True):
    """A report as the terminal, Markdown and HTML show it. `summary` quotes no stored text."""

    title: str
    summary: str
    sections: tuple[Section, ...] = ()


class Report(Struct, frozen=True, kw_only=True):
    # Its command, its kind of job, and the start of its file names.
    NAME: ClassVar[str]

    saved: tuple[str, ...] = ()

    def outline(self) -> Outline:
        raise NotImplementedError


def sections(*parts: tuple[str, str, Iterable[Item]]) -> tuple[Section, ...]:
    """A section for each (heading, advice, items) that has any items."""
    made = (
        Section(heading=heading, advice=advice, items=tuple(items))
        for heading, advice, items in parts
    )
    return tuple(section for section in made if section.items)


def command(*words: str) -> str:
    """A line that is safe to paste into a shell, whatever the words hold."""
    return shlex.join(("pi-memory", *words))


def redacted(report: R) -> R:
    return map_text(report, lru_cache(maxsize=None)(redact))


def shorten(text: str, most: int) -> str:
    """One line of at most so many characters. Redact first: half a secret is not recognised."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1].rstrip()}…"

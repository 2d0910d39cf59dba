"""Which records are the team's business."""

import re
from collections.abc import Callable
from enum import StrEnum, auto

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.enums import Kind, Layer
from pi_memory.model.errors import BadInput, Forgotten, SecretFound
from pi_memory.model.prose import texts_of
from pi_memory.model.recall import Request
from pi_memory.model.record import Record
from pi_memory.model.sharing import PERSONAL, TEAM
from pi_memory.recall.filters import Filters
from pi_memory.recall.sayings import sayings_of
from pi_memory.store.taught import reasserted, taught_ids
from pi_memory.text.word_lists import pattern

_QUOTED = re.compile(r'`[^`]*`|"[^"]*"|“[^”]*”')
_WORDINGS = ("first_person", "about_the_user", "outburst")


class Reason(StrEnum):
    """Why a record is left out."""

    GLOBAL = auto()
    NARROW = auto()
    IDENTITY = auto()
    MARKED = auto()
    SECRET = auto()
    CONTESTED = auto()
    NOT_IN_FORCE = auto()
    IMPORTED = auto()
    PASSING = auto()
    PERSONAL = auto()
    REMOVED = auto()
    OTHER_BRANCH = auto()
    IN_FILE = auto()
    CHANGED_TOO = auto()


WHY = {
    Reason.GLOBAL: "it holds in every project of yours",
    Reason.NARROW: "it holds only on one branch or in one conversation",
    Reason.IDENTITY: "it is L1, which is about you",
    Reason.MARKED: f"it has the tag {PERSONAL}",
    Reason.SECRET: "it holds a secret, or words that you purged",
    Reason.CONTESTED: "it is contested",
    Reason.NOT_IN_FORCE: "recall leaves it out here",
    Reason.IMPORTED: "it was imported, not taught",
    Reason.PASSING: "it is a task, or it has an end date",
    Reason.PERSONAL: "it reads as personal",
    Reason.REMOVED: "it was removed from the shared rules",
    Reason.OTHER_BRANCH: "it is shared on another branch",
    Reason.IN_FILE: "the rest of the file says it",
    Reason.CHANGED_TOO: "a teammate changed the same rule",
}


class Choice:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._filters = Filters(engine, engine.place, Request())
        # What was imported is taught once the person has said it too.
        sayings = sayings_of(engine, reasserted(engine.store, engine.place).values())
        restated = {id_ for id_, it in sayings.items() if it.restated}
        self._taught = taught_ids(engine.store, engine.place) | restated

    def against(self, record: Record, *, is_shared: bool = False) -> Reason | None:
        """The first reason to leave it out. One that `is_shared` is not in doubt for its source."""
        scope, chosen = record.scope, TEAM in record.tags
        tests: dict[Reason, Callable[[], object]] = {
            Reason.GLOBAL: lambda: scope.project is None,
            Reason.NARROW: lambda: scope.branch or scope.thread,
            Reason.IDENTITY: lambda: record.layer is Layer.L1,
            Reason.MARKED: lambda: PERSONAL in record.tags,
            Reason.IMPORTED: lambda: not (chosen or is_shared or record.id in self._taught),
            Reason.SECRET: lambda: not self._passes_screen(record),
            Reason.CONTESTED: lambda: self._filters.contested(record),
            Reason.NOT_IN_FORCE: lambda: not chosen and self._filters.left_out(record),
            Reason.PASSING: lambda: not chosen and (record.kind is Kind.TASK or record.valid_to),
            Reason.PERSONAL: lambda: not chosen and reads_as_personal(record),
        }
        return next((reason for reason, holds in tests.items() if holds()), None)

    def _passes_screen(self, record: Record) -> bool:
        try:
            self._engine.screen.check(record, in_force=False)
        except (BadInput, SecretFound, Forgotten):
            return False
        return True


def reads_as_personal(record: Record) -> bool:
    said = texts_of(replace(record, cites=(), flag="", tags=()), "stated")
    prose = [_QUOTED.sub("``", it) for it in said]
    wordings = (pattern("sharing", "personal", it) for it in _WORDINGS)
    at_home = pattern("sharing", "path", "home_folder").search
    is_worded_so = any(it.search(text) for it in wordings for text in prose)
    return is_worded_so or any(map(at_home, (*said, *record.scope.paths)))

"""The one screen that text passes before it is stored or sent: limits, secrets and tombstones."""

import re
from collections.abc import Sequence
from typing import TypeVar

from msgspec import Struct

from pi_memory.model import limits
from pi_memory.model.enums import DeletionMode
from pi_memory.model.errors import BadInput, Forgotten, SecretFound, TooLarge
from pi_memory.model.guard import MOST_GUARDS, Guard
from pi_memory.model.inbox import Candidate
from pi_memory.model.prose import map_marked, texts_of
from pi_memory.model.record import LABEL_LISTS, PURGED_TEXT, Record, Statement
from pi_memory.model.times import shown
from pi_memory.model.tombstone import Tombstone
from pi_memory.model.values import map_text
from pi_memory.text.marks import TombstoneIndex
from pi_memory.text.secrets.scan import find_secrets, redact, redact_for_id
from pi_memory.text.wrapper import strip_recalled

V = TypeVar("V", bound=Struct)

_REVIEW_DAYS = 36_500
# Pasted terminal output keeps these, and they would hide a word from the index or a secret scan.
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Screen:
    """A statement is checked, and refused whole. Any other text is cleaned, and kept."""

    def __init__(self, tombstones: Sequence[Tombstone], others: Sequence[Tombstone] = ()) -> None:
        """`others` came with the rows to be screened, so only their purged text is sought."""
        self.tombstones = TombstoneIndex(tombstones)
        self._all = TombstoneIndex([*tombstones, *others]) if others else self.tombstones
        self._of_record = {tombstone.record_id: tombstone for tombstone in tombstones}

    def check(self, statement: Statement, *, in_force: bool = True) -> None:
        """Raises what keeps it out."""
        check_statement(statement)
        if against := self.against(statement, in_force=in_force):
            raise forgotten(against[0])

    def against(self, statement: Statement, *, in_force: bool = True) -> list[Tombstone]:
        """The tombstones that keep it out. A deletion bars only what would be in force again."""
        if not self._all.tombstones:
            return []
        own, scope = self.tombstones, statement.scope
        found = own.blocking(statement.text, scope) + own.of_origin(statement.origin, scope)
        if isinstance(statement, Record) and statement.id in self._of_record:
            found.append(self._of_record[statement.id])
        read = (text for guard in _guards_of(statement) for text in guard.readings)
        for text in (*texts_of(statement, "stated"), *read):
            if (text is not statement.text or self._all is not own) and self.holds_purged(text):
                found += self._all.blocking(text, scope)
        for name in statement.scope.names:
            if self._all.rename(name) != name:
                found += self._all.blocking(name, scope)
        return [each for each in found if in_force or each.mode is DeletionMode.PRIVACY_PURGE]

    def holds_purged(self, text: str) -> bool:
        return self._all.trim(text) != text

    def clean(self, text: str) -> str:
        """Without recall blocks, secrets or purged sentences. A text with none stays as it is."""
        cleaned = self._all.scrub(redact(sanitised(text)))
        return storable(text) if cleaned == _plain(text) else cleaned

    def clean_row(self, row: V, limit: int | None) -> V:
        return map_marked(row, lambda text: self.clean(text)[:limit])

    def clean_reason(self, reason: str) -> str:
        limits.check_length(reason, limits.STATEMENT_CHARS, "reason")
        return self.clean(reason)


def sanitised(text: str) -> str:
    """The first part of cleaning. A turn's id is a hash of its result, so that never changes."""
    return redact_for_id(strip_recalled(_plain(text)))


def _plain(text: str) -> str:
    return _COLOUR.sub("", storable(text)).replace("\r\n", "\n")


def storable(text: str) -> str:
    """JSON can carry NULs and halves of surrogate pairs, which SQLite cannot."""
    return text.encode(errors="replace").decode().replace("\0", "")


def check_statement(statement: Statement) -> None:
    """A statement is kept whole or refused whole: a redacted rule would mislead."""
    limits.check_text(statement.text, limits.STATEMENT_CHARS, "statement")
    if statement.text == PURGED_TEXT:
        raise BadInput(f"{PURGED_TEXT} is what a purged record says. Write a statement.")
    if not 0 <= statement.confidence <= 1:
        raise BadInput("A confidence lies between 0 and 1. Give one that does.")
    if isinstance(statement, Record) and not 0 <= (statement.review_days or 0) <= _REVIEW_DAYS:
        raise BadInput(f"Its review period is not between 0 and {_REVIEW_DAYS:,} days.")
    lists = {name: getattr(statement, name) for name in LABEL_LISTS} | {
        "paths": statement.scope.paths
    }
    for name, labels in lists.items():
        if len(labels) > limits.LABELS:
            raise TooLarge(f"There are more than {limits.LABELS} {name}. Keep fewer.")
        for label in labels:
            limits.check_text(label, limits.LABEL_CHARS, f"entry in {name}")
    _check_guards(statement)
    limits.check_length(statement.heading, limits.LABEL_CHARS, "heading")
    statement.map_prose(refuse_secret)
    map_text((statement.scope.branch, statement.scope.paths, statement.origin), refuse_secret)


def _guards_of(statement: Statement) -> Sequence[Guard]:
    if isinstance(statement, Candidate) and statement.guard:
        return [statement.guard]
    return statement.guards if isinstance(statement, Record) else ()


def _check_guards(statement: Statement) -> None:
    guards = _guards_of(statement)
    if len(guards) > MOST_GUARDS:
        raise TooLarge(f"A record takes at most {MOST_GUARDS} guards. Remove one first.")
    for guard in guards:
        from pi_memory.calls.making import check_guard

        check_guard(guard)


def refuse_secret(text: str) -> str:
    if findings := find_secrets(text):
        raise SecretFound(
            f"This holds what looks like a secret ({findings[0].kind}), so it was not stored. "
            "Say where the secret is kept instead."
        )
    return text


def forgotten(tombstone: Tombstone) -> Forgotten:
    return Forgotten(
        f"You asked to forget {'a word in this' if tombstone.is_of_phrase else 'this'} on "
        f"{shown(tombstone.created_at)} ({tombstone.id}). To bring it back all the "
        "same, use `pi-memory remember --overrule`, or see `pi-memory tombstones`."
    )

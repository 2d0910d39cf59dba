"""What every imported row must pass: the limits, the secret scan and the tombstones."""

from collections.abc import Container, Sequence
from functools import lru_cache
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.govern.screen import check_statement, refuse_secret
from pi_memory.model.enums import DeletionMode
from pi_memory.model.errors import BadInput, Forgotten
from pi_memory.model.inbox import Candidate
from pi_memory.model.limits import WRITE_CHARS
from pi_memory.model.record import Record, Statement
from pi_memory.model.tombstone import Tombstone
from pi_memory.model.values import map_text
from pi_memory.text.marks import TombstoneIndex
from pi_memory.text.secrets.scan import redact
from pi_memory.text.wrapper import strip_recalled

V = TypeVar("V", bound=Struct)

_REVIEW_DAYS = 36_500
_FORGOTTEN = "It was forgotten, so it stays out."
# The fields, of any kind of row, that hold what someone wrote.
_PROSE = (
    *("text", "excerpt", "source", "cites", "analysis", "question", "context", "answer", "tags"),
    *("note", "summary", "reason", "worth_reasons", "speaker"),
)


class Sieve:
    def __init__(self, blocking: Sequence[Tombstone], others: Sequence[Tombstone] = ()) -> None:
        """`others` were in force where the rows were kept, so only their purged text is sought."""
        self._blocking = TombstoneIndex(blocking)
        self._all = TombstoneIndex([*blocking, *others]) if others else self._blocking
        self._named = {it.record_id: it for it in blocking if it.record_id}
        # Ids, scopes and tags come again and again.
        self._refuse_secret = lru_cache(maxsize=4096)(refuse_secret)
        self._redact = lru_cache(maxsize=4096)(redact)

    def check(self, statement: Statement, *, in_force: bool) -> None:
        """Raises what keeps it out. A deletion bars only what would be in force again."""
        map_text(statement, self._refuse_secret)
        if isinstance(statement, Record) and statement.is_purged:
            return
        check_statement(statement)
        if isinstance(statement, Record) and not 0 <= (statement.review_days or 0) <= _REVIEW_DAYS:
            raise BadInput(f"Its review period is not between 0 and {_REVIEW_DAYS:,} days.")
        if not self._all.tombstones:
            return
        marks, scope = self._blocking, statement.scope
        against = marks.blocking(statement.text, scope) + marks.of_origin(statement.origin, scope)
        if isinstance(statement, Record) and statement.id in self._named:
            against.append(self._named[statement.id])
        if any(in_force or it.mode is DeletionMode.PRIVACY_PURGE for it in against) or (
            statement.map_prose(self._all.trim) != statement
        ):
            raise Forgotten(_FORGOTTEN)

    def check_text(self, text: str) -> str:
        if self._all.trim(self._refuse_secret(text)) != text:
            raise Forgotten(_FORGOTTEN)
        return text

    def cleaned(self, row: V, limit: int | None = WRITE_CHARS) -> V:
        """A row that is no statement, without secrets, recall blocks or purged sentences."""

        def clean(text: str) -> str:
            return self._all.scrub(strip_recalled(text.replace("\0", "")))[:limit]

        row = map_text(row, self._redact)
        written = ((name, getattr(row, name, None)) for name in _PROSE)
        return replace(row, **{name: map_text(it, clean) for name, it in written if it})


def restates(candidate: Candidate, record_ids: Container[str | None]) -> bool:
    """Whether it became one of these records, or rewords one. If so, it stays out with it."""
    return candidate.record_id in record_ids or candidate.match.reworded_id in record_ids

"""The table `readings`: which turns `learn` has read. It holds no text, so no purge needs it."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Column, ColumnElement, Table, Text, func, select, true

from pi_memory.model.scope import Place
from pi_memory.model.turn import Role
from pi_memory.store.database import AnyRow, Database
from pi_memory.store.tables import table_of
from pi_memory.store.turns import Turns, turns

_SHELF = ("profile", "resource", "project")


class Reading(Struct, frozen=True, kw_only=True):
    # A turn's id. Its `seq` changes when its copy in the host's transcript arrives.
    turn: str
    done: bool = True
    # After a batch that got no answer, the most turns that this one is sent among.
    batch_turns: int | None = None
    # The numbers of those of its own sentences that may show a habit.
    noted: tuple[int, ...] = ()


class Unread(Struct, frozen=True):
    turn: str
    # The agent's turn that it answers.
    before: str | None
    source: str
    batch_turns: int | None


readings = table_of("readings", Reading, *(Column(name, Text) for name in _SHELF))


class Readings:
    def __init__(self, db: Database, of: Turns) -> None:
        self._db = db
        self._turns = of

    def unread(self, place: Place, since: datetime | None, only: str | None) -> list[Unread]:
        """The user's turns, a conversation at a time from the oldest, or `only` that one's."""
        column, conversation = turns.c, turns.c.conversation
        said_at = func.coalesce(column.time, column.created_at)
        query = (
            select(column.id, conversation, column.role, column.source)
            .add_columns((said_at >= since if since else true()).label("recent"))
            .where(*_here(turns, place), column.text != "", self._turns.unexpired())
            .where(conversation == only if only else true())
            .order_by(func.min(said_at).over(partition_by=conversation), conversation, column.seq)
        )
        marks = {
            it.turn: it for it in self._db.rows(select(readings).where(*_here(readings, place)))
        }
        found = []
        last: AnyRow | None = None
        for row in self._db.rows(query):
            mark = marks.get(row.id)
            if row.role == Role.USER and row.recent and not (mark and mark.done):
                before = last.id if last and last.conversation == row.conversation else None
                found.append(Unread(row.id, before, row.source, mark.batch_turns if mark else None))
            last = None if row.role == Role.USER else row
        return found

    def noted(self, place: Place, limit: int) -> dict[str, list[int]]:
        """By turn, the latest first."""
        column = readings.c
        query = select(column.turn, column.noted).where(*_here(readings, place))
        query = query.where(func.json_array_length(column.noted) > 0).order_by(column.seq.desc())
        return {row.turn: row.noted for row in self._db.rows(query.limit(limit))}

    def save(self, place: Place, saved: Iterable[Reading]) -> None:
        shelf = dict(zip(_SHELF, place.scope.shelf, strict=True))
        if rows := [asdict(reading) | shelf for reading in saved]:
            self._db.rows(readings.insert().prefix_with("OR REPLACE"), rows)


def _here(table: Table, place: Place) -> list[ColumnElement[bool]]:
    return [table.c[name] == it for name, it in zip(_SHELF, place.scope.shelf, strict=True)]

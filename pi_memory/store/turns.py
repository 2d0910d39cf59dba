"""The turns of conversations, with their two indexes.

A forgotten turn keeps its row with no text, so that it is known and never stored again.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import asdict
from sqlalchemy import (
    Column,
    ColumnElement,
    Integer,
    Table,
    Text,
    false,
    func,
    literal_column,
    or_,
    select,
    true,
)

from pi_memory.model.scope import Place, Scope
from pi_memory.model.turn import (
    TIMED_SOURCES,
    Arrival,
    ConversationSummary,
    PlacedTurn,
    Role,
    StoredTurn,
)
from pi_memory.model.values import batches
from pi_memory.store.database import AnyRow, Database, slots
from pi_memory.store.keywords import KeywordIndex
from pi_memory.store.meta import Meta
from pi_memory.store.rows import Rows, shelf_of, starts, stream
from pi_memory.store.tables import metadata, stamp, table_of
from pi_memory.store.vectors import VectorIndex
from pi_memory.text.marks import says_something
from pi_memory.text.terms import terms

# A live turn is found by its `wording` until its copy in the host's transcript turns up, and by
# `twin`, the id of that copy, from then on.
turns = table_of("turns", PlacedTurn)

turn_imports = Table(
    "turn_imports",
    metadata,
    Column("file", Text, primary_key=True),
    Column("state", Text),
    Column("turns", Integer),
)

_HERE = "profile = ? AND resource = ? AND project = ?"
_TITLE_CHARS = 200


class Neighbours(NamedTuple):
    """The rows around one in its conversation."""

    before: int | None
    after: int | None
    second_before: int | None
    second_after: int | None


class Turns:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._placed = Rows(db, turns, PlacedTurn, "turn", "sessions search")
        self._rows = Rows(db, turns, StoredTurn, "turn", "sessions search")
        self.keywords = KeywordIndex(db, "turn_terms")
        self.vectors = VectorIndex(db, "turn")
        # Live turns from before this time are no longer shown, even while they wait to be deleted.
        self.kept_since: Callable[[], datetime] = lambda: datetime.fromtimestamp(0, UTC)

    def unexpired(self) -> ColumnElement[bool]:
        return or_(turns.c.live == false(), turns.c.created_at >= self.kept_since())

    def key(self) -> bytes:
        """The key of the hashes that identify this store's turns."""
        return bytes.fromhex(Meta(self._db).get("turn_key") or "")

    def known(self, place: Place, ids: Iterable[str]) -> set[str]:
        """Those of these ids that were stored before, even if they have been forgotten since."""
        return {
            id_
            for batch in batches(ids)
            for name in ("id", "twin")
            for (id_,) in self._db.rows(
                f"SELECT {name} FROM turns WHERE {name} IN ({slots(batch)}) "
                "AND profile = ? AND resource = ? AND +project = ?",
                (*batch, *place.scope.shelf),
            )
        }

    def any_erased(self) -> bool:
        return bool(self._db.scalar("SELECT 1 FROM turns WHERE text = '' LIMIT 1"))

    def erased(self, arrivals: Sequence[Arrival]) -> set[str]:
        """The ids of those that were erased, in any project and under whatever key or wording."""
        if not self.any_erased():
            return set()
        ids = [arrival.turn.id for arrival in arrivals]
        rows = [row for name in ("id", "twin") for row in self._rows.among(name, ids)]
        rows += self._rows.among("wording", {arrival.wording for arrival in arrivals})
        for batch in batches({arrival.turn.time for arrival in arrivals} - {None}):
            rows += self._db.rows(turns.select().where(_IS_EMPTY, turns.c.time.in_(batch)))
        gone = [row for row in rows if not row.text]
        names = {it for row in gone for it in (row.id, row.twin, row.wording, _position(row))}
        return {
            it.turn.id
            for it in arrivals
            if not (names - {None}).isdisjoint((it.turn.id, it.wording, _position(it.turn)))
        }

    def unpaired(self, place: Place, wordings: Iterable[str]) -> list[Arrival]:
        """The live turns with one of these wordings whose copy has not been seen, oldest first."""
        in_order = sorted(self._among(place, "wording", set(wordings)), key=lambda row: row.seq)
        return [Arrival(self._rows.from_row(row), row.wording) for row in in_order]

    def add(self, place: Place, arrivals: Sequence[Arrival], twins: dict[str, str]) -> None:
        """Store cleaned turns in order. `twins` maps those that are copies to the live turn's id.

        A live turn moves to the position of its copy: a hook hears prompts before any reply.
        """
        heard = {row.id: row for row in self._among(place, "id", twins.values())}
        first = (self._db.scalar("SELECT max(seq) FROM turns") or 0) + 1
        rows = []
        for seq, arrival in enumerate(arrivals, first):
            turn = arrival.turn
            row = asdict(turn)
            row |= dict(zip(("profile", "resource", "project"), place.scope.shelf, strict=True))
            row |= {"seq": seq, "wording": arrival.wording if turn.live else None, "twin": None}
            row["forgotten"] = False
            if earlier := heard.get(twins.get(turn.id, "")):
                row |= {name: getattr(earlier, name) for name in ("id", "created_at", "live")}
                row |= {"text": earlier.text, "wording": None, "twin": turn.id}
                row["typed"] = earlier.typed and turn.typed
            rows.append(row)
        self.delete([row.seq for row in heard.values()])
        self._db.rows(turns.insert(), rows)
        self._index([(row["seq"], shelf_of(place.scope), row["text"]) for row in rows])

    def at(self, seqs: Iterable[int]) -> dict[int, StoredTurn]:
        since, found = self.kept_since(), self._rows.among("seq", seqs)
        shown = (row for row in found if row.text and not (row.live and row.created_at < since))
        return {row.seq: self._rows.from_row(row) for row in shown}

    def passages(self, seqs: Iterable[int]) -> dict[int, str]:
        """The text to embed for each of these rows."""
        return {row.seq: row.text for row in self._rows.among("seq", seqs) if row.text}

    def with_ids(self, ids: Iterable[str]) -> list[PlacedTurn]:
        """In every project that has a copy, in the order in which they were said."""
        found = sorted(self._rows.among("id", ids), key=lambda row: row.seq)
        return [self._placed.from_row(row) for row in found]

    def ids_in(self, place: Place, conversation: str) -> list[str]:
        """Also those that have expired and wait to be deleted."""
        query = f"SELECT id FROM turns WHERE {_HERE} AND conversation = ? AND text != ''"
        return [id_ for (id_,) in self._db.rows(query, (*place.scope.shelf, conversation))]

    def seqs_in(self, place: Place, conversation: str) -> list[int]:
        query = select(turns.c.seq).where(turns.c.conversation == conversation, *self._here(place))
        return [seq for (seq,) in self._db.rows(query.order_by(turns.c.seq))]

    def said_before(self, conversation: str, end: datetime | None) -> list[str]:
        """The ids of a conversation's turns, in every project."""
        query = select(turns.c.id).where(turns.c.conversation == conversation, _HAS_TEXT)
        before = or_(turns.c.time.is_(None), turns.c.time < end) if end else true()
        return [id_ for (id_,) in self._db.rows(query.where(before))]

    def copies_of(self, erased: Sequence[PlacedTurn]) -> list[str]:
        """The ids of the turns here that are the same messages as these, and still have text."""
        if not erased:
            return []
        names = {it for turn in erased for it in (turn.id, turn.twin, _position(turn))} - {None}
        wanted = [turns.c[name] for name in ("id", "twin", *_POSITION)]
        rows = stream(self._db, turns, wanted, _HAS_TEXT)
        return [row.id for row in rows if not names.isdisjoint((row.id, row.twin, _position(row)))]

    def starting(self, place: Place, prefix: str) -> list[StoredTurn]:
        """At most two turns whose id starts so."""
        start = prefix if prefix.startswith("turn_") else f"turn_{prefix}"
        within = turns.c.id.between(start, f"{start}~")
        return self._rows.select(within, *self._here(place, indexed=False), limit=2)

    def conversations_starting(self, place: Place, prefix: str) -> list[str]:
        """At most two conversations whose id starts so. An exact match comes first."""
        name = turns.c.conversation
        query = select(name).distinct().where(starts(name, prefix))
        found = self._db.rows(query.where(*self._here(place)).order_by(name).limit(2))
        return [conversation for (conversation,) in found]

    def of(self, place: Place, conversation: str) -> Iterator[StoredTurn]:
        return self._rows.stream(turns.c.conversation == conversation, *self._here(place))

    def page(
        self, place: Place, conversation: str, start: StoredTurn | None, offset: int, limit: int
    ) -> list[StoredTurn]:
        """Some of a conversation, from its first turn or from two turns before `start`."""
        query = turns.select().where(turns.c.conversation == conversation, *self._here(place))
        if start:
            seq = next(self._among(place, "id", [start.id])).seq
            near = self.neighbours([seq])[seq]
            query = query.where(turns.c.seq >= (near.second_before or near.before or seq))
        found = self._db.rows(query.order_by(turns.c.seq).offset(offset).limit(limit))
        return [self._rows.from_row(row) for row in found]

    def holding(self, place: Place, phrases: Iterable[str]) -> Iterator[StoredTurn]:
        """The turns with any of these ASCII phrases, in either case."""
        holds = (turns.c.text.contains(phrase, autoescape=True) for phrase in phrases)
        return self._rows.stream(or_(*holds), *self._here(place, indexed=False))

    def typed_live(self, place: Place, since: datetime, limit: int) -> list[StoredTurn]:
        """What the user was last seen to type in this project, the newest first."""
        typed = (turns.c.live == true(), turns.c.role == Role.USER, turns.c.created_at >= since)
        here = (turns.c.typed == true(), *self._here(place, indexed=False))
        return self._rows.select(*typed, *here, limit=limit, latest_by="created_at")

    def last_answer(self, place: Place, conversation: str) -> str:
        query = (
            f"SELECT text FROM turns WHERE {_HERE} AND conversation = ? AND role = ? "
            "AND text != '' AND (live = 0 OR created_at >= ?) ORDER BY seq DESC LIMIT 1"
        )
        asked = (*place.scope.shelf, conversation, Role.ASSISTANT, stamp(self.kept_since()))
        return self._db.scalar(query, asked) or ""

    def summaries(self, place: Place, limit: int | None) -> list[ConversationSummary]:
        """This project's conversations, the latest first."""
        column = turns.c
        opening = func.min(column.seq).filter(column.role == Role.USER)
        query = (
            select(column.conversation, func.max(column.source), func.count())
            .add_columns(func.min(column.time), func.max(column.time))
            .add_columns(func.coalesce(opening, func.min(column.seq)))
            .where(*self._here(place))
            .group_by(column.conversation)
            .order_by(func.max(column.time).desc(), func.max(column.seq).desc())
        )
        found = self._db.rows(query.limit(limit))
        openings = self.at(row[-1] for row in found)
        return [
            ConversationSummary(
                conversation=conversation,
                source=source,
                turns=count,
                started=started,
                ended=ended,
                title=" ".join(openings[first].text.split())[:_TITLE_CHARS],
            )
            for conversation, source, count, started, ended, first in found
        ]

    def neighbours(self, seqs: Iterable[int]) -> dict[int, Neighbours]:
        near = ", ".join(
            "(SELECT seq FROM turns AS n INDEXED BY turns_conversation WHERE n.text != '' "
            "AND (n.project, n.conversation) = (t.project, t.conversation) "
            "AND (n.profile, n.resource) = (t.profile, t.resource) "
            f"AND n.seq {side} t.seq ORDER BY n.seq {order} LIMIT 1 OFFSET {skip})"
            for skip in (0, 1)
            for side, order in (("<", "DESC"), (">", "ASC"))
        )
        return {
            seq: Neighbours(*others)
            for batch in batches(seqs)
            for seq, *others in self._db.rows(
                f"SELECT seq, {near} FROM turns AS t WHERE seq IN ({slots(batch)})", tuple(batch)
            )
        }

    def speakers(self, place: Place) -> list[str]:
        query = (
            "SELECT DISTINCT speaker FROM turns INDEXED BY turns_speaker "
            f"WHERE {_HERE} AND speaker IS NOT NULL"
        )
        return [speaker for (speaker,) in self._db.rows(query, place.scope.shelf)]

    def between(self, place: Place, start: datetime, end: datetime, limit: int) -> list[int]:
        query = (
            f"SELECT seq FROM turns WHERE {_HERE} AND time >= ? AND time < ? ORDER BY time LIMIT ?"
        )
        found = self._db.rows(query, (*place.scope.shelf, stamp(start), stamp(end), limit))
        return [seq for (seq,) in found]

    def without_vectors(self, place: Place) -> int:
        query = "SELECT count(*) FROM embeddings WHERE collection = 'turn' AND stamp IS NULL"
        return int(self._db.scalar(f"{query} AND shelf = ?", (shelf_of(place.scope),)))

    def forget(self, ids: Iterable[str]) -> None:
        """Empty these turns, in every project that has a copy."""
        seqs = [row.seq for row in self._rows.among("id", ids)]
        self._empty(seqs)
        self._db.rows("UPDATE turns SET forgotten = 1 WHERE seq = ?", [(seq,) for seq in seqs])

    def keep_erased(self, erased: Sequence[PlacedTurn]) -> bool:
        """Have an empty row for each of these. Returns whether any had text here."""
        here = list(self._rows.among("id", (turn.id for turn in erased)))
        self._empty(with_text := [row.seq for row in here if row.text])
        known = {row.id for row in here}
        self._placed.add(*(turn for turn in erased if turn.id not in known))
        return bool(with_text)

    def overdue(self, before: datetime, limit: int = -1) -> list[int]:
        """The live turns that were stored before then."""
        query = "SELECT seq FROM turns WHERE live = 1 AND created_at < ? AND text != '' LIMIT ?"
        return [seq for (seq,) in self._db.rows(query, (stamp(before), limit))]

    def latest_stamps(self, among: int) -> list[tuple[int, datetime]]:
        """When each live one of the latest rows was stored, in the order in which they were."""
        query = "SELECT seq, created_at, live FROM turns ORDER BY seq DESC LIMIT ?"
        latest = reversed(self._db.rows(query, (among,)))
        return [(seq, datetime.fromisoformat(time)) for seq, time, live in latest if live]

    def restamp(self, seqs: list[int], time: datetime) -> None:
        self._db.rows(turns.update().where(turns.c.seq.in_(seqs)).values(created_at=time))

    def reindex(self, rowids: Iterable[int]) -> None:
        """Index these rows again, after a purge changed their text or they changed project."""
        for batch in (changed := list(batches(rowids))):
            rows = list(self._rows.among("seq", batch))
            self._empty([row.seq for row in rows if not says_something(row.text)])
            self._index([(row.seq, _shelf(row), row.text) for row in rows])
        if changed:
            # Where two projects that both had a turn were joined, one of its rows is gone.
            gone = self._db.rows("SELECT rowid FROM turn_terms EXCEPT SELECT seq FROM turns")
            self._unindex([seq for (seq,) in gone])

    def searchable(self) -> set[int]:
        """The rows that belong in the indexes."""
        rows = stream(self._db, turns, [turns.c.seq, turns.c.text])
        return {row.seq for row in rows if says_something(row.text)}

    def mend(self) -> None:
        """Make both indexes agree with the turns. Rows that they hold already are left alone."""
        expected, with_terms, queued = self.searchable(), self.keywords.seqs(), self.vectors.seqs()
        self._unindex(sorted((with_terms | queued) - expected))
        whole = expected & with_terms & queued
        if self._db.has_vectors:
            for batch in batches(whole.difference(self.vectors.pending())):
                whole -= set(batch) - self.vectors.get(batch).keys()
        self.reindex(sorted(expected - whole))

    def imported(self, file: str, state: str) -> int:
        """How many turns of a file have been imported, if it is still in that state."""
        query = "SELECT turns FROM turn_imports WHERE file = ? AND state = ?"
        return int(self._db.scalar(query, (file, state)) or 0)

    def note_imported(self, file: str, state: str, count: int) -> None:
        self._db.rows("INSERT OR REPLACE INTO turn_imports VALUES (?, ?, ?)", (file, state, count))

    def _here(self, place: Place, *, indexed: bool = True) -> list[ColumnElement[bool]]:
        """Unless `indexed`, SQLite is kept from choosing an index by project over a better way."""
        column = turns.c
        return [
            column.profile == place.profile,
            column.resource == place.resource,
            (column.project if indexed else column.project + "") == place.project,
            _HAS_TEXT,
            self.unexpired(),
        ]

    def _among(self, place: Place, column: str, values: Iterable[str]) -> Iterator[AnyRow]:
        for row in self._rows.among(column, values):
            if (row.profile, row.resource, row.project) == place.scope.shelf:
                yield row

    def _index(self, entries: Iterable[tuple[int, int, str]]) -> None:
        entries = [entry for entry in entries if says_something(entry[2])]
        self.keywords.put(
            (seq, shelf, terms(text, stop_words=True)) for seq, shelf, text in entries
        )
        self.vectors.expect((seq, shelf) for seq, shelf, _ in entries)

    def _unindex(self, seqs: list[int]) -> None:
        self.keywords.remove(seqs)
        self.vectors.remove(seqs)

    def _empty(self, seqs: list[int]) -> None:
        self._unindex(seqs)
        change = "UPDATE turns SET text = '', speaker = NULL WHERE seq = ?"
        self._db.rows(change, [(seq,) for seq in seqs])

    def delete(self, seqs: list[int]) -> None:
        self._unindex(seqs)
        self._db.rows("DELETE FROM turns WHERE seq = ?", [(seq,) for seq in seqs])


_HAS_TEXT = turns.c.text != ""
# Spelled as in the partial index, or SQLite could not use it.
_IS_EMPTY = turns.c.text == literal_column("''")
_POSITION = ("source", "conversation", "role", "turn_id", "time")


def _position(turn: StoredTurn | AnyRow) -> tuple[object, ...] | None:
    """What tells a message from others without its words. A fork changes only the conversation."""
    conversation = None if turn.source in TIMED_SOURCES and turn.turn_id else turn.conversation
    return (conversation, turn.role, turn.turn_id, turn.time) if turn.time else None


def _shelf(row: AnyRow) -> int:
    return shelf_of(Scope(profile=row.profile, resource=row.resource, project=row.project))

"""A quick look at the store that needs no SQLAlchemy, for the hooks around every tool call.

It only says whether opening the store properly is worth the time; nothing read here is shown.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pi_memory.store.driver import driver
from pi_memory.store.shelves import Shelf, number_of, phrase

Query = Callable[[str, tuple[Any, ...]], Iterable[Sequence[Any]]]

_LOCK_SECONDS = 0.1
_CUED = "applies_when != '[]' OR paths != '[]'"
_CITING = "cites != '[]'"
_INDEXED = f"""AND seq IN (
    SELECT seq FROM memories INDEXED BY memories_cued WHERE {_CUED}
    UNION ALL SELECT seq FROM memories INDEXED BY memories_citing WHERE {_CITING}
    UNION ALL SELECT rowid FROM record_terms WHERE record_terms MATCH ?)"""


class Cues(NamedTuple):
    """What ties a record, or a live candidate, to an action."""

    id: str
    text: str
    applies_when: tuple[str, ...]
    paths: tuple[str, ...]
    cites: tuple[str, ...]


class Trigger(NamedTuple):
    """A guard's fields, without the library that reads a record."""

    record_id: str
    number: int
    project: str | None
    command: str | None = None
    unless: str | None = None
    edit: str | None = None
    adds: str | None = None
    within: str | None = None
    level: str = "remind"


class Standpoint(NamedTuple):
    """Where a conversation stood at its last prompt, and the ids that it has no need of."""

    shelf: Shelf
    root: Path
    recalls: bool
    in_context: list[str]
    passed_over: list[str]
    host: str
    briefing_due: bool
    # Its transcript and where that ended, if a rewind could have taken a block from the model.
    watched: tuple[str, tuple[int, str]] | None


@contextmanager
def connected(path: Path) -> Iterator[Query]:
    if not path.stat().st_size:
        raise EOFError(path)  # SQLite would delete the log of a store that was cut short
    uri = f"{path.absolute().as_uri()}?mode=rw"
    with closing(driver().connect(uri, uri=True, timeout=_LOCK_SECONDS)) as connection:
        connection.execute("PRAGMA query_only = ON")
        yield connection.execute


def standpoint(query: Query, conversation: str) -> Standpoint | None:
    found = query(
        "SELECT profile, resource, project, root, mode, in_context, passed_over, "
        "host, briefing_due, transcript, tip, ifnull(briefed, '[]') "
        "FROM conversations WHERE id = ? AND root != ''",
        (conversation,),
    )
    for *shelf, root, mode, in_context, passed, host, due, transcript, tip, briefed in found:
        held = list(json.loads(in_context))
        at_stake = transcript and tip and set(held).difference(json.loads(briefed))
        watched = (transcript, tuple(json.loads(tip))) if at_stake else None
        recalls = mode != "ignored"
        return Standpoint(
            tuple(shelf), Path(root), recalls, held, json.loads(passed), host, due, watched
        )
    return None


def triggers(query: Query) -> list[Trigger]:
    """Those of every profile's active records."""
    found = query(
        "SELECT id, project, guards FROM memories INDEXED BY memories_guarded "
        "WHERE guards != '[]' AND status = 'active'",
        (),
    )
    return [
        Trigger(id_, number, project, **fields)
        for id_, project, guards in found
        for number, fields in enumerate(json.loads(guards), 1)
    ]


def reminded(query: Query, conversation: str) -> list[str]:
    found = query("SELECT reminded FROM conversations WHERE id = ?", (conversation,))
    return next((json.loads(keys) for (keys,) in found), [])


def reminder_of(subagent: str, record_id: str, number: int) -> str:
    """How a conversation notes that a guard has reminded it."""
    return f"{subagent}/{record_id}/{number}"


def root_of(query: Query, conversation: str) -> Path | None:
    found = query("SELECT root FROM conversations WHERE id = ? AND root != ''", (conversation,))
    return next((Path(root) for (root,) in found), None)


def retained_conversations(query: Query) -> list[str]:
    """The keys of those that have lately been queued for Hindsight."""
    found = query(
        "SELECT DISTINCT document_id FROM sync_jobs "
        "WHERE document_id > 'pi-session:' AND document_id < 'pi-session;'",
        (),
    )
    return [document_id.split(":")[1] for (document_id,) in found]


def is_paused(query: Query, conversation: str) -> bool:
    """Also in a store that waits for its upgrade."""
    paused = "mode != 'normal' OR NOT retain OR next_opt_out"
    return any(query(f"SELECT 1 FROM conversations WHERE id = ? AND ({paused})", (conversation,)))


def cues(query: Query, shelf: Shelf, needles: Mapping[str, Sequence[str]]) -> Iterator[Cues]:
    """What is recallable on a shelf or globally, and has cues, paths or one of the needles.

    Each needle comes with its terms. Only for one that has none is every record read.
    """
    mentions = "".join(" OR text LIKE '%' || ? || '%'" for _ in needles)
    narrowed, holding = (
        (_INDEXED, [_holding(shelf, needles)]) if all(needles.values()) else ("", [])
    )
    for source, own in (
        (f"memories WHERE status IN ('active', 'contested') {narrowed}", holding),
        ("candidates WHERE live AND status = 'new'", []),
    ):
        found = query(
            f"SELECT id, text, applies_when, paths, cites FROM {source} "
            "AND profile = ? AND resource = ? AND (project = ? OR project IS NULL) "
            f"AND ({_CUED} OR {_CITING}{mentions})",
            (*own, *shelf, *needles),
        )
        for id_, text, when, paths, cites in found:
            cited = tuple(cite["path"] for cite in _listed(cites)) if cites != "[]" else ()
            yield Cues(id_, text, _listed(when), _listed(paths), cited)


def _holding(shelf: Shelf, needles: Mapping[str, Sequence[str]]) -> str:
    """A name's first term is all of it. Within a longer name, only its parts are indexed."""
    ways = {tuple(way) for terms in needles.values() for way in (terms[:1], terms[1:]) if way}
    asked = (
        " AND ".join(phrase(number, term) for term in way)
        for number in (number_of(shelf), number_of((*shelf[:2], None)))
        for way in ways
    )
    return " OR ".join(f"({it})" for it in asked) or '""'


def _listed(stored: str) -> tuple[Any, ...]:
    return () if stored == "[]" else tuple(json.loads(stored))

"""What happened to this project's memory, or to one record, in order."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from enum import StrEnum, auto
from itertools import groupby
from typing import ClassVar

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.model.enums import CandidateStatus, DeletionMode, InquiryStatus, Outcome, Status
from pi_memory.model.record import Record, Version
from pi_memory.model.times import shown
from pi_memory.model.wording import count
from pi_memory.reflect.report import Item, Outline, Report, command, sections
from pi_memory.reflect.survey import Survey, check_of
from pi_memory.text.marks import FORGOTTEN


class EventKind(StrEnum):
    CREATED = auto()
    UPDATED = auto()
    CONTESTED = auto()
    RESTORED = auto()
    SUPERSEDED = auto()
    DEPRECATED = auto()
    DELETED = auto()
    PURGED = auto()
    REINFORCED = auto()
    CORRECTED = auto()
    EVIDENCE_ADDED = auto()
    CANDIDATE_ADDED = auto()
    INQUIRY_OPENED = auto()
    INQUIRY_SETTLED = auto()

    @property
    def words(self) -> str:
        return self.replace("_", " ")


_BY_STATUS = {
    Status.ACTIVE: EventKind.RESTORED,
    Status.CONTESTED: EventKind.CONTESTED,
    Status.SUPERSEDED: EventKind.SUPERSEDED,
    Status.DEPRECATED: EventKind.DEPRECATED,
    Status.DELETED: EventKind.DELETED,
}
_BY_OUTCOME = {
    Outcome.EXPLICIT_REINFORCEMENT: EventKind.REINFORCED,
    Outcome.EXPLICIT_CORRECTION: EventKind.CORRECTED,
}
# More than so many of one kind from one patch or import are told as one, or they bury the rest.
MOST_APART = 5
REJECTED = ", rejected since"
_BOOKKEEPING = frozenset({"version", "updated_at", "decayed_at", "status", "superseded_by"})


class Event(Struct, frozen=True, kw_only=True):
    at: datetime
    kind: EventKind
    # The record, candidate, inquiry, evidence or tombstone.
    id: str
    text: str
    detail: str = ""
    patch_id: str | None = None
    # The record that a candidate became.
    became: str | None = None


class Validity(Struct, frozen=True, kw_only=True):
    """The time for which a record held. It has no end while it still does."""

    record_id: str
    text: str
    status: Status
    start: datetime
    end: datetime | None


class Timeline(Report, frozen=True, kw_only=True):
    NAME: ClassVar[str] = "timeline"

    record_id: str | None
    events: tuple[Event, ...]
    validity: tuple[Validity, ...]

    def outline(self) -> Outline:
        days = groupby(reversed(self.events), lambda event: shown(event.at))
        summary = "Nothing has happened yet."
        if self.events:
            summary = (
                f"{count(len(self.events), 'event')} since {shown(self.events[0].at)}, "
                "newest first."
            )
        return Outline(
            title=f"Timeline of {self.record_id}" if self.record_id else "Timeline",
            summary=summary,
            sections=sections(*((day, "", list(_items(events))) for day, events in days)),
        )


def timeline(engine: Engine, record_id: str | None = None, limit: int | None = None) -> Timeline:
    """One record's timeline takes in those that it replaced and those that replaced it."""
    store = engine.store
    with store.read():
        one = store.records.find(record_id) if record_id else None
        survey = Survey(engine, every_project=one is not None)
        records = _lineage(survey, one) if one else survey.records
        history = sorted(store.ledger.history(records), key=lambda it: (it.record_id, it.version))
        events = [*_around(survey, records, whole=one is None)]
        for id_, versions in groupby(history, lambda it: it.record_id):
            events += _changes(survey, records[id_], list(versions))
        events += _in_use(survey, records)
    events.sort(key=lambda event: event.at)
    ended = {it.id: it.at for it in events if it.kind in _BY_STATUS.values()}
    ended = {it.id: it.at for it in events if it.kind is EventKind.PURGED} | ended
    if limit is not None:
        events = events[max(0, len(events) - limit) :]
    shown = {event.id for event in events}
    return Timeline(
        record_id=one.id if one else None,
        events=tuple(events),
        validity=tuple(
            _validity(survey, it, ended.get(it.id)) for it in records.values() if it.id in shown
        ),
    )


def _lineage(survey: Survey, record: Record) -> dict[str, Record]:
    found, waiting = {record.id: record}, [record]
    while waiting:
        latest = waiting.pop()
        for id_ in (*latest.supersedes, *latest.superseded_by):
            if id_ not in found and id_ in survey.records:
                found[id_] = survey.records[id_]
                waiting.append(found[id_])
    return dict(sorted(found.items(), key=lambda it: it[1].created_at))


def _changes(survey: Survey, record: Record, versions: list[Version]) -> Iterator[Event]:
    hidden = record.status is Status.DELETED
    first = next((version.record for version in versions if version.record), record)
    yield Event(
        at=record.created_at,
        kind=EventKind.CREATED,
        id=record.id,
        text=FORGOTTEN if hidden else first.text,
        detail=f"in place of {', '.join(first.supersedes)}" if first.supersedes else "",
        patch_id=versions[0].patch_id,
    )
    before = None
    for version in versions:
        after = version.record
        if after and (before or not after.is_current):
            kind, detail = _change(before, after)
            yield Event(
                at=after.updated_at,
                kind=kind,
                id=record.id,
                text=FORGOTTEN if hidden else survey.unless_forgotten(after.text, after.scope),
                detail=detail,
                patch_id=version.patch_id,
            )
        before = after


def _change(before: Record | None, after: Record) -> tuple[EventKind, str]:
    if after.is_purged:
        return EventKind.PURGED, ""
    if before is None or before.status is not after.status:
        successor = after.status is Status.SUPERSEDED and after.superseded_by
        kind = _BY_STATUS.get(after.status, EventKind.UPDATED)
        return kind, f"by {successor[-1]}" if successor else ""
    parts = []
    for name in Record.__struct_fields__:
        old, new = getattr(before, name), getattr(after, name)
        if old != new and name not in _BOOKKEEPING:
            shown = name in ("confidence", "stability", "layer")
            parts.append(f"{name} {old} → {new}" if shown else name.replace("_", " "))
    return EventKind.UPDATED, ", ".join(parts)


def _in_use(survey: Survey, records: dict[str, Record]) -> Iterator[Event]:
    for record in records.values():
        for event in survey.reinforcements.get(record.id, ()):
            if kind := _BY_OUTCOME.get(event.outcome):
                note = "" if record.status is Status.DELETED else event.note
                note = note or "you said it again" * event.repeat
                text = survey.text_of(record)
                yield Event(at=event.created_at, kind=kind, id=record.id, text=text, detail=note)


def _around(survey: Survey, records: dict[str, Record], *, whole: bool) -> Iterator[Event]:
    """For the whole store, evidence that came with a statement would only repeat its event."""
    evidence_ids = {id_ for record in records.values() for id_ in record.evidence_ids}
    for it in survey.evidence.values():
        if it.analysis if whole else it.id in evidence_ids:
            excerpt = survey.excerpt_of(it).partition("\n")[0]
            text = ": ".join(filter(None, (check_of(it), excerpt))) or it.source
            yield Event(at=it.created_at, kind=EventKind.EVIDENCE_ADDED, id=it.id, text=text)
    for candidate in survey.candidates:
        became = records.get(candidate.record_id or "")
        if whole or became:
            hidden = became and became.status is Status.DELETED
            rejected = candidate.status is CandidateStatus.REJECTED
            fate = f", became {became.id}" if became else REJECTED * rejected
            yield Event(
                at=candidate.created_at,
                kind=EventKind.CANDIDATE_ADDED,
                id=candidate.id,
                text=FORGOTTEN
                if hidden
                else survey.unless_forgotten(candidate.text, candidate.scope),
                detail=f"by {candidate.source}{fate}",
                became=became.id if became else None,
            )
    for inquiry in survey.inquiries:
        if whole or any(id_ in records for id_ in inquiry.record_ids):
            text = survey.unless_forgotten(inquiry.question, inquiry.scope)
            yield Event(
                at=inquiry.created_at, kind=EventKind.INQUIRY_OPENED, id=inquiry.id, text=text
            )
            if inquiry.status is not InquiryStatus.OPEN:
                kind, how = EventKind.INQUIRY_SETTLED, inquiry.status.value
                yield Event(at=inquiry.updated_at, kind=kind, id=inquiry.id, text=text, detail=how)
    phrases = {"mode": DeletionMode.PRIVACY_PURGE, "record_id": None}
    for tombstone in survey.engine.store.tombstones.all(survey.place, **phrases) if whole else ():
        yield Event(at=tombstone.created_at, kind=EventKind.PURGED, id=tombstone.id, text=FORGOTTEN)


def _validity(survey: Survey, record: Record, retired_at: datetime | None) -> Validity:
    ends = (record.valid_to, None if record.is_current else retired_at or record.updated_at)
    return Validity(
        record_id=record.id,
        text=survey.text_of(record),
        status=record.status,
        start=record.valid_from or record.created_at,
        end=min(filter(None, ends), default=None),
    )


def _items(events: Iterable[Event]) -> Iterator[Item]:
    def batch(event: Event) -> tuple[EventKind, str | None]:
        is_candidate = event.kind is EventKind.CANDIDATE_ADDED
        return event.kind, event.detail.partition(",")[0] if is_candidate else event.patch_id

    for (kind, cause), run in groupby(events, batch):
        together = list(run)
        if not cause or len(together) <= MOST_APART:
            yield from map(_item, together)
            continue
        last, number = together[0], len(together)
        what = f"candidates added {cause}" if last.patch_id is None else f"records {kind.words}"
        yield Item(
            id=last.patch_id or "",
            text=f"{shown(last.at, '%H:%M')} {number:,} {what}, such as: {together[-1].text}",
            command=command("patch", "show", cause) if last.patch_id else "",
        )


def _item(event: Event) -> Item:
    what = " ".join(filter(None, (event.kind.words, event.detail and f"({event.detail})")))
    return Item(id=event.id, text=f"{shown(event.at, '%H:%M')} {what}: {event.text}")

"""Which bank records go to, and what each side last knew. Patches queue their jobs here."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Column, Integer, Table, Text, func, or_, select

from pi_memory.model.enums import DeletionMode
from pi_memory.model.record import Record
from pi_memory.model.scope import Place, Scope
from pi_memory.model.sync import RECORD_DOCUMENT, Link, Source, SyncJob, SyncTarget, document_id_of
from pi_memory.model.values import batches, new_id
from pi_memory.store import tables
from pi_memory.store.database import Database
from pi_memory.store.rows import Rows, starts
from pi_memory.store.sync.jobs import (
    DOCUMENT_KEY,
    NARROWING,
    SAME_DOCUMENT,
    SyncJobs,
    document_key,
)
from pi_memory.store.tables import Json, metadata, table_of

sync_targets = table_of("sync_targets", SyncTarget, without=NARROWING)
sync_links = table_of("sync_links", Link, without=NARROWING)
sync_acceptances = Table(
    "sync_acceptances",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("project", Text),
    Column("grants", Json),
)

_OF_RECORD = sync_links.c.document_id.startswith(RECORD_DOCUMENT)
_ADDRESS = ("profile", "resource", "project", "server", "bank")


class Links(Rows[Link]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, sync_links, Link, "document", "hindsight status")

    def of(self, job: Link | SyncJob) -> Link | None:
        found = self.all(None, **dict(zip(DOCUMENT_KEY, document_key(job), strict=True)))
        return found[0] if found else None

    def under(self, target: SyncTarget) -> dict[str, Link]:
        """The documents of records."""
        found = self.select(_OF_RECORD, *self._equal(_address(target)))
        return {link.document_id: link for link in found}

    def starting(self, prefix: str) -> list[Link]:
        """In any project, the documents whose id starts so."""
        return self.select(starts(sync_links.c.document_id, prefix))

    def put(self, *links: Link) -> None:
        self.drop(*links)
        self.add(*links)

    def drop(self, *links: Link | SyncJob) -> None:
        keys = [document_key(link) for link in links]
        self.db.rows(f"DELETE FROM sync_links WHERE {SAME_DOCUMENT}", keys)

    def touching(self, records: Sequence[Record]) -> list[Link]:
        link = sync_links.c
        return self.select(
            or_(
                link.record_id.in_([record.id for record in records]),
                link.document_id.in_([document_id_of(record) for record in records]),
            )
        )


class Sync:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._records = Rows(db, tables.memories, Record, "record", "list")
        self._targets = Rows(db, sync_targets, SyncTarget, "bank", "hindsight status")
        self.links = Links(db)
        self.jobs = SyncJobs(db)

    def records_changed(
        self, records: Sequence[Record], before: dict[str, Record], at: datetime
    ) -> None:
        """Called within a patch's transaction, with the records as it leaves them."""
        targets = self._targets.all()
        if not targets and not self._db.scalar(select(sync_links.c.seq).limit(1)):
            return
        # A record that arrives retired, as imported history does, was never shared from here.
        changed = [record for record in records if record.is_current or record.id in before]
        for batch in batches(changed):
            self._queue(batch, targets, at)

    def aims_at(self, scope: Scope) -> list[SyncTarget]:
        return [target for target in self._targets.all() if target.scope.shelf == scope.shelf]

    def aim(self, target: SyncTarget, at: datetime) -> None:
        """Send a scope's records to this bank from now on, starting with those that it has.

        Projects may disagree on the global bank, so only a project's own target is replaced.
        """
        if target.scope.project:
            self.stop(target.scope)
        self._db.rows(sync_targets.insert(), _address(target))
        self.queue_all(target, at)

    def stop(self, scope: Scope) -> None:
        """Send no more. What is on the server can still be taken off it."""
        where = "profile = ? AND resource = ? AND project IS ?"
        self._db.rows(f"DELETE FROM sync_targets WHERE {where}", scope.shelf)
        self._db.rows(
            f"DELETE FROM sync_jobs WHERE {where} AND source = 'record' AND status = 'queued' "
            "AND NOT EXISTS (SELECT 1 FROM sync_links AS link WHERE link.bank = sync_jobs.bank "
            "AND link.server = sync_jobs.server AND link.document_id = sync_jobs.document_id)",
            scope.shelf,
        )

    def queue_all(self, target: SyncTarget, at: datetime) -> None:
        """Queue each current record. One that the server already has will cost no request."""
        column = tables.memories.c
        shelf = zip(_ADDRESS, target.scope.shelf, strict=False)
        found = self._records.stream(*(column[name] == value for name, value in shelf))
        for batch in batches(record for record in found if record.is_current):
            self._queue(batch, [target], at)

    def purges(self) -> str:
        """A token that changes with every purge of words. Empty while there has been none."""
        column = tables.tombstones.c
        query = select(func.count(), func.max(column.created_at))
        marks = func.json_array_length(column.marks) + func.json_array_length(column.part_marks)
        purged = (column.mode == DeletionMode.PRIVACY_PURGE, marks > 0)
        ((number, latest),) = self._db.rows(query.where(*purged))
        return f"{number} {latest}" if number else ""

    def unchecked(self, place: Place | None) -> list[Link]:
        """The documents, other than records', that may quote something purged since they left."""
        stale = sync_links.c.local != self.purges()
        return self.links.select(*(self.links.visible(place) if place else ()), ~_OF_RECORD, stale)

    def acceptance(self, project: str) -> dict[str, Any] | None:
        column = sync_acceptances.c
        query = select(column.grants).where(column.project == project)
        grants: dict[str, Any] | None = self._db.scalar(query.order_by(column.seq.desc()))
        return grants

    def accept(self, project: str, grants: dict[str, Any]) -> None:
        self._db.rows(sync_acceptances.delete().where(sync_acceptances.c.project == project))
        self._db.rows(sync_acceptances.insert(), {"project": project, "grants": grants})

    def _queue(
        self, records: Sequence[Record], targets: Iterable[SyncTarget], at: datetime
    ) -> None:
        links: dict[str | None, list[Link]] = {}
        for link in self.links.touching(records):
            for name in (link.record_id, link.document_id):
                links.setdefault(name, []).append(link)
        jobs: dict[tuple[str, ...], SyncJob] = {}
        # Where two records share a document, the current one has the last word.
        for record in sorted(records, key=lambda record: record.is_current):
            # A purge erases a record's origin, and only its link still names the document.
            own = links.get(record.id, [])
            document_id = own[0].document_id if own else document_id_of(record)
            linked = links.get(document_id, [])
            known = [link for link in linked if _same_owner(link.scope, record.scope)]
            is_anothers = any(link.record_id not in (None, record.id) for link in known)
            if is_anothers and not record.is_current:
                continue
            adopted = (replace(link, record_id=record.id) for link in known if link not in own)
            self.links.put(*adopted)
            aimed = [target for target in targets if target.scope.shelf == record.scope.shelf]
            places: list[Link | SyncTarget] = [*known, *([] if record.scope.thread else aimed)]
            for place in places:
                job = SyncJob(
                    id=new_id("job"),
                    scope=place.scope,
                    server=place.server,
                    bank=place.bank,
                    created_at=at,
                    document_id=document_id,
                    source=Source.RECORD,
                    record_id=record.id,
                )
                jobs[document_key(job)] = job
        self.jobs.enqueue(*jobs.values())


def _address(target: SyncTarget) -> dict[str, Any]:
    return dict(zip(_ADDRESS, (*target.scope.shelf, target.server, target.bank), strict=True))


def _same_owner(one: Scope, other: Scope) -> bool:
    return (one.profile, one.resource) == (other.profile, other.resource)

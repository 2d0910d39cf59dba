"""The queue of what has yet to reach a Hindsight server, and the receipts of what has."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sqlalchemy import ColumnElement, and_, exists, func, or_, select

from pi_memory.model.scope import Place, Scope
from pi_memory.model.sync import Delivery, Link, Source, SyncJob
from pi_memory.store.database import Database
from pi_memory.store.rows import Rows, starts
from pi_memory.store.tables import table_of

RECEIPTS_KEPT = 200
DOCUMENT_KEY = ("document_id", "server", "bank", "profile", "resource")
SAME_DOCUMENT = " AND ".join(f"{name} = ?" for name in DOCUMENT_KEY)

# A bank holds a whole project, so these parts of a scope are not kept.
NARROWING = ("thread", "branch", "paths")

sync_jobs = table_of("sync_jobs", SyncJob, without=NARROWING)
_job = sync_jobs.c

# Which jobs a query is about.
Selection = list[ColumnElement[bool]]


def document_key(row: Link | SyncJob) -> tuple[str, ...]:
    return (row.document_id, row.server, row.bank, row.scope.profile, row.scope.resource)


class SyncJobs(Rows[SyncJob]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, sync_jobs, SyncJob, "job", "hindsight queue --jobs")

    def enqueue(self, *jobs: SyncJob) -> None:
        """A replacement or deletion makes its document's unsent jobs pointless."""
        self.db.rows(
            f"DELETE FROM sync_jobs WHERE {SAME_DOCUMENT} AND status IN ('queued', 'dead')",
            [document_key(job) for job in jobs if job.update_mode == "replace"],
        )
        self.add(*jobs)

    def within_reach(
        self, place: Place, server: str, global_bank: str | None, document_id: str | None = None
    ) -> Selection:
        """What this project's settings may send. Another project may have another key."""
        mine = or_(_job.project == place.project, _job.bank == global_bank)
        one = [_job.document_id == document_id] if document_id else []
        return [*self.visible(place), _job.server == server, mine, *one]

    def sent(self, selection: Selection) -> list[SyncJob]:
        return self.select(*selection, _job.status == Delivery.SENT)

    def ready(self, selection: Selection) -> Iterator[SyncJob]:
        """Queued jobs that are next for their document, so that none overtakes another."""
        other = sync_jobs.alias().c
        ahead = exists().where(
            other.document_id == _job.document_id,
            other.server == _job.server,
            other.bank == _job.bank,
            or_(
                other.status == Delivery.SENT,
                and_(other.status == Delivery.QUEUED, other.seq < _job.seq),
                # Once retried, a rewrite would undo whatever had passed it.
                and_(
                    other.status == Delivery.DEAD,
                    other.source == Source.PURGE,
                    other.seq < _job.seq,
                ),
            ),
        )
        return self.stream(*selection, _job.status == Delivery.QUEUED, ~ahead)

    def under_way(self, link: Link) -> bool:
        """Whether a write to this document is queued or in flight."""
        same = self._equal({"document_id": link.document_id, "bank": link.bank})
        moving = _job.status.in_((Delivery.QUEUED, Delivery.SENT))
        return bool(self.select(*same, _job.server == link.server, moving, limit=1))

    def undelivered(self, place: Place) -> Iterator[SyncJob]:
        return self.stream(*self.visible(place), _job.status != Delivery.DELIVERED)

    def waiting_under(self, prefix: str) -> list[SyncJob]:
        """In any project, those not delivered whose document's id starts so."""
        return self.select(starts(_job.document_id, prefix), _job.status != Delivery.DELIVERED)

    def documents_waiting(self, bank: str) -> set[str]:
        """Those with a job that has not been delivered."""
        query = select(_job.document_id).where(_job.bank == bank, _job.status != Delivery.DELIVERED)
        return {document_id for (document_id,) in self.db.rows(query)}

    def census(self, selection: Selection, sources: Sequence[Source] = ()) -> Counter[Delivery]:
        """How many are not delivered yet, by status."""
        where = [*selection, _job.status != Delivery.DELIVERED]
        where += [_job.source.in_(sources)] if sources else []
        query = select(_job.status, func.count()).where(*where).group_by(_job.status)
        return Counter({Delivery(status): number for status, number in self.db.rows(query)})

    def latest(self, place: Place, sources: Sequence[Source], limit: int | None) -> list[SyncJob]:
        chosen = _job.source.in_(sources)
        return self.select(*self.visible(place), chosen, limit=limit, latest_by="seq")

    def prune_receipts(self, scope: Scope, source: Source) -> None:
        """Each source keeps its own, so that a large sync cannot push out an explicit retain."""
        alike = (_job.project == scope.project, _job.source == source)
        receipts = select(_job.seq).where(*alike, _job.status == Delivery.DELIVERED)
        old = receipts.order_by(_job.seq.desc()).offset(RECEIPTS_KEPT)
        self.db.rows(sync_jobs.delete().where(_job.seq.in_(old)))

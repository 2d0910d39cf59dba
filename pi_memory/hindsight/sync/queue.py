"""Shows the queue and its receipts without their payloads, and settles dead letters."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.sync.outgoing import UNKNOWN
from pi_memory.hindsight.sync.unreadable import unreadable
from pi_memory.model.errors import Refused
from pi_memory.model.sync import Delivery, Source, SyncJob


class JobView(Struct, frozen=True, kw_only=True):
    """All that is ever shown of a job in the queue."""

    id: str
    bank_id: str
    document_id: str
    source: Source
    status: Delivery
    update_mode: str
    created_at: datetime
    tags: tuple[str, ...]
    bytes: int
    retries: int
    last_error: str
    operation_id: str | None
    server: str


class Summary(Struct, frozen=True, kw_only=True):
    queued: int
    # Sent, and not yet known to be complete.
    in_flight: int
    dead: int
    # For a server or global bank that the settings here no longer name.
    elsewhere: int
    # Documents that have yet to be checked against a purge.
    unchecked: int
    # Documents that may hold something forgotten, of which the server keeps no text.
    unreadable: int

    def __str__(self) -> str:
        numbers = {
            "queued": self.queued,
            "in flight": self.in_flight,
            "dead": self.dead,
            "for another server or bank": self.elsewhere,
            "to check against a purge": self.unchecked,
            "unreadable": self.unreadable,
        }
        parts = [f"{number:,} {state}" for state, number in numbers.items() if number]
        return ", ".join(parts) or "nothing queued"


def summary(connection: Connection) -> Summary:
    jobs = connection.engine.store.sync.jobs
    here, everywhere = jobs.census(connection.reach()), jobs.census(jobs.visible(connection.place))
    return Summary(
        queued=here[Delivery.QUEUED],
        in_flight=here[Delivery.SENT],
        dead=here[Delivery.DEAD],
        elsewhere=everywhere.total() - here.total(),
        unchecked=len(connection.unchecked()),
        unreadable=len(unreadable(connection)),
    )


def views(engine: Engine, limit: int | None) -> list[JobView]:
    """The jobs that have not been delivered, oldest first."""
    return [_view(job) for job in islice(engine.store.sync.jobs.undelivered(engine.place), limit)]


def _view(job: SyncJob) -> JobView:
    return JobView(
        id=job.id,
        bank_id=job.bank,
        document_id=job.document_id,
        source=job.source,
        status=job.status,
        update_mode=job.update_mode,
        created_at=job.created_at,
        tags=job.tags,
        bytes=job.size,
        retries=job.attempts,
        last_error=job.error,
        operation_id=job.operation_id,
        server=job.server,
    )


def receipt(job: SyncJob) -> dict[str, Any]:
    """In the spelling that the tools use."""
    return {
        "bankId": job.bank,
        "documentId": job.document_id,
        "queueJobId": job.id,
        "updateMode": "delete" if job.source is Source.DELETION else job.update_mode,
        "status": job.status.value,
        "operationId": job.operation_id,
        "createdAt": job.created_at.isoformat(timespec="seconds"),
        "source": job.source.value,
        "context": job.context,
        "tags": list(job.tags),
    } | ({"found": job.options["found"]} if "found" in job.options else {})


def receipts(
    engine: Engine, limit: int | None, sources: Sequence[Source] = tuple(Source)
) -> list[dict[str, Any]]:
    """The newest first, whether delivered yet or not."""
    return [receipt(job) for job in engine.store.sync.jobs.latest(engine.place, sources, limit)]


def retry(engine: Engine, job_ids: Sequence[str]) -> list[SyncJob]:
    """Give dead letters a fresh set of attempts: those named, or all of them."""
    with engine.write():
        dead = _dead_letters(engine, job_ids)
        for job in dead:
            status = Delivery.SENT if job.operation_id else Delivery.QUEUED
            engine.store.sync.jobs.replace(replace(job, status=status))
    return dead


def discard(engine: Engine, job_ids: Sequence[str]) -> list[SyncJob]:
    """Drop jobs for good: those named, or all dead letters."""
    jobs = engine.store.sync.jobs
    with engine.write():
        chosen = [jobs.find(id_) for id_ in job_ids] or _dead_letters(engine, ())
        jobs.remove(job.id for job in chosen)
        # The document of a rewrite still holds what was purged.
        links = engine.store.sync.links
        dropped = (links.of(job) for job in chosen if job.source is Source.PURGE)
        links.put(*(replace(link, local=UNKNOWN) for link in set(dropped) if link))
    return chosen


def _dead_letters(engine: Engine, job_ids: Sequence[str]) -> list[SyncJob]:
    jobs = engine.store.sync.jobs
    named = [jobs.find(id_) for id_ in job_ids]
    if alive := next((job for job in named if job.status is not Delivery.DEAD), None):
        raise Refused(f"{alive.id} is {alive.status}, not a dead letter. Run `hindsight flush`.")
    return named or jobs.all(engine.place, status=Delivery.DEAD)

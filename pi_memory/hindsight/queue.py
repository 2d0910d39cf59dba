"""Puts text and deletions in the queue, and shows the queue without its payloads."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.screening import clean, refuse_secret
from pi_memory.hindsight.client import check_document_id
from pi_memory.hindsight.connection import Bank, Connection
from pi_memory.hindsight.outgoing import rendered
from pi_memory.model.errors import BadInput, Refused, TooLarge
from pi_memory.model.limits import LABEL_CHARS, LABELS, check_text
from pi_memory.model.sync import RECORD_DOCUMENT, Delivery, Source, SyncJob
from pi_memory.model.values import map_text, new_id
from pi_memory.retain import conversation

DOCUMENT_BYTES = 2_000_000
CONTEXT_CHARS = 1_000
# A caller's tag with one of these would show its text to another scope.
_SCOPE_TAGS = ("repo:", "scope:")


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


def text_job(
    connection: Connection,
    bank: Bank,
    source: Source,
    document_id: str,
    content: str | list[dict[str, Any]],
    *,
    context: str,
    tags: Sequence[str] = (),
    metadata: Mapping[str, str] = {},
    update_mode: str = "replace",
    **options: Any,
) -> SyncJob:
    """A cleaned retain with its full tag set and provenance. `options` are Hindsight's own."""
    engine = connection.engine
    if refuse_secret(check_document_id(document_id)).startswith(RECORD_DOCUMENT):
        raise Refused("That document belongs to a record, which changes only by patch.")
    content, context, metadata, options = map_text(
        (content, context, dict(metadata), msgspec.to_builtins(options)),
        lambda text: clean(engine, text),
    )
    if not rendered(content).strip():
        raise BadInput("Nothing is left to retain once recalled memory is taken out of it.")
    size = len(rendered(content).encode())
    if size > DOCUMENT_BYTES:
        raise TooLarge(f"{document_id} is over the limit of {DOCUMENT_BYTES:,} bytes. Split it up.")
    defaults = {
        "timestamp": engine.now().isoformat(),
        "entities": msgspec.to_builtins(connection.settings.entities),
        "observation_scopes": connection.observation_scopes(bank),
    }
    options = {name: value for name, value in defaults.items() if value} | {
        name: value for name, value in options.items() if value is not None
    }
    return SyncJob(
        id=new_id("job"),
        scope=bank.scope,
        server=connection.settings.url,
        bank=bank.id,
        created_at=engine.now(),
        document_id=document_id,
        source=source,
        content=content,
        options=options | {"metadata": metadata | provenance(connection, source)},
        context=context[:CONTEXT_CHARS],
        tags=full_tags(engine, bank, tags),
        update_mode=update_mode,
        size=size,
    )


def provenance(connection: Connection, source: Source) -> dict[str, str]:
    """The metadata that a caller cannot set."""
    return {
        "cwd": str(connection.place.cwd),
        "pi_session_file": conversation.current(connection.engine).transcript or "",
        "source": "pi-memory",
        "retainSource": source.value,
    }


def full_tags(engine: Engine, bank: Bank, tags: Sequence[str]) -> tuple[str, ...]:
    """Each write replaces the document's tags, so each carries them all."""
    if len(tags) > LABELS:
        raise TooLarge(f"There are more than {LABELS} tags. Keep fewer.")
    for tag in tags:
        check_text(tag, LABEL_CHARS, "tag")
    own = [clean(engine, tag) for tag in tags if not tag.startswith(_SCOPE_TAGS)]
    return tuple(dict.fromkeys(filter(None, ("source:pi", *bank.tags, *own))))


def deletion_job(connection: Connection, bank: Bank, document_id: str) -> SyncJob:
    return SyncJob(
        id=new_id("job"),
        scope=bank.scope,
        server=connection.settings.url,
        bank=bank.id,
        created_at=connection.engine.now(),
        document_id=refuse_secret(check_document_id(document_id)),
        source=Source.DELETION,
    )


def enqueue(engine: Engine, *jobs: SyncJob) -> None:
    with engine.write():
        engine.store.sync.jobs.enqueue(*jobs)


def summary(connection: Connection) -> Summary:
    jobs = connection.engine.store.sync.jobs
    here, everywhere = jobs.census(connection.reach()), jobs.census(jobs.visible(connection.place))
    return Summary(
        queued=here[Delivery.QUEUED],
        in_flight=here[Delivery.SENT],
        dead=here[Delivery.DEAD],
        elsewhere=everywhere.total() - here.total(),
    )


def view(job: SyncJob) -> JobView:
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
        "updateMode": job.update_mode,
        "status": job.status.value,
        "operationId": job.operation_id,
        "createdAt": job.created_at.isoformat(timespec="seconds"),
        "source": job.source.value,
        "context": job.context,
        "tags": list(job.tags),
    }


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
    return chosen


def _dead_letters(engine: Engine, job_ids: Sequence[str]) -> list[SyncJob]:
    jobs = engine.store.sync.jobs
    named = [jobs.find(id_) for id_ in job_ids]
    if alive := next((job for job in named if job.status is not Delivery.DEAD), None):
        raise Refused(f"{alive.id} is {alive.status}, not a dead letter. Run `hindsight flush`.")
    return named or jobs.all(engine.place, status=Delivery.DEAD)

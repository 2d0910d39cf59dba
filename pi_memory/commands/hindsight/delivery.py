"""hindsight sync, flush, pull, queue, unreadable and receipts."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any

from msgspec import Struct

from pi_memory.commands import arguments as shared
from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Line, Table, caution, faint, good, name, next_step
from pi_memory.hindsight.connection import Connection, connect
from pi_memory.hindsight.sync import flush as flushing
from pi_memory.hindsight.sync import pull as pulling
from pi_memory.hindsight.sync import push, queue, unreadable
from pi_memory.hindsight.sync.pull import Pulled
from pi_memory.hindsight.sync.queue import JobView, Summary
from pi_memory.model.wording import count

JobIds = Annotated[Sequence[str], Arg("The jobs. The default is every dead letter.", "ID")]


class Delivered(Struct, frozen=True):
    ok: bool
    retained: int
    deleted: int
    failed: int
    outage: str
    queue: Summary
    # Why the last of those failed.
    last_error: str


class Queue(Struct, frozen=True, omit_defaults=True):
    queue: Summary
    jobs: list[JobView] | None = None


class JobsChanged(Struct, frozen=True):
    job_ids: list[str]


class Unreadable(Struct, frozen=True):
    documents: list[unreadable.Document]
    # What came of --delete.
    delivered: Delivered | None = None


class Receipts(Struct, frozen=True):
    receipts: list[dict[str, Any]]


def _flushed(result: Delivered) -> Iterator[Line]:
    sent, left = count(result.retained, "document"), result.queue
    tone = good if result.ok else caution
    yield (tone(f"Sent {sent} and deleted {result.deleted:,}."), f" Queue: {left}.")
    if result.outage:
        yield caution(f"{result.outage} Nothing was lost.")
    if result.last_error:
        yield caution(result.last_error)
    if result.failed or left.dead:
        yield next_step("To see what failed", "hindsight queue --jobs")
    if left.unreadable:
        yield next_step("To finish forgetting", "hindsight unreadable")


def _unreadable(result: Unreadable) -> Iterator[Line]:
    if result.delivered:
        yield from _flushed(result.delivered)
    elif not result.documents:
        yield "No unreadable document is in doubt."
    else:
        yield caution(
            "These may hold something that you forgot. Their bank keeps no text to check."
        )
        rows = [(it.bank_id, it.document_id) for it in result.documents]
        yield Table(rows, header=("bank", "document"))
        yield next_step("To delete them whole, with their facts", "hindsight unreadable --delete")


def _queued(result: Queue) -> Iterator[Line]:
    yield f"Queue: {result.queue}."
    if jobs := result.jobs:
        rows = [
            (
                name(job.id),
                job.status,
                job.bank_id,
                job.document_id,
                f"{job.bytes:,}",
                job.last_error,
            )
            for job in jobs
        ]
        yield Table(rows, header=("job", "status", "bank", "document", "bytes", "last error"))
    if result.queue.dead:
        yield next_step("To try the dead letters again", "hindsight queue retry")


def receipt_lines(result: Receipts) -> Iterator[Line]:
    fields = ("createdAt", "status", "updateMode", "bankId", "documentId")
    rows = [[it[field] for field in fields] for it in result.receipts]
    yield Table(rows, indent=2) if rows else "Nothing has been retained from here yet."


def _jobs_changed(wording: str) -> Callable[[JobsChanged], list[Line]]:
    return lambda result: [wording.format(count(len(result.job_ids), "job"))]


def _pulled(pulled: Pulled) -> Iterator[Line]:
    for bank in pulled.missing_banks:
        yield caution(f"Hindsight has no bank {bank} yet.")
    yield (
        good(f"{count(len(pulled.candidate_ids), 'new candidate')}, {count(pulled.edits, 'edit')}"),
        good(f" and {count(pulled.retractions, 'retraction')}."),
        faint(f" {pulled.unchanged:,} unchanged, {pulled.skipped:,} skipped."),
    )
    if pulled.withdrawn:
        yield f"{count(pulled.withdrawn, 'candidate')} left the inbox, changed or retracted since."
    if pulled.unreadable:
        yield caution(
            f"{count(pulled.unreadable, 'record')} could not be read, as the bank keeps no "
            "text. Turn its store_document_text on, run `pi-memory hindsight sync --resend` on the "
            "other machines, and pull again."
        )
    if pulled.candidate_ids:
        yield next_step("To review the candidates", "inbox")
    if pulled.patch_id:
        yield next_step("To review the changes", f"patch show {pulled.patch_id}")


def _outcome(connection: Connection, flushed: flushing.Flushed) -> Delivered:
    left = queue.summary(connection)
    stuck = left.queued or left.in_flight or left.dead or left.unchecked
    ok, outage = not (flushed.outage or stuck), str(flushed.outage or "")
    counts = (flushed.retained, flushed.deleted, flushed.failed)
    return Delivered(ok, *counts, outage, left, flushed.last_error)


def _not_ok(result: Delivered) -> bool:
    return not result.ok


def _has_unreadable(pulled: Pulled) -> bool:
    return bool(pulled.unreadable)


def _not_deleted(result: Unreadable) -> bool:
    return bool(result.delivered and (result.delivered.outage or result.delivered.failed))


@command("hindsight sync", slash="hindsight:sync", view=_flushed, fails=_not_ok)
def sync(
    call: Call, *, resend: Annotated[bool, "Send every record, changed or not."] = False
) -> Delivered:
    """Send the records that the server lacks, and wait for the result."""
    with connect(call.engine) as connection:
        return _outcome(connection, push.sync(connection, resend=resend))


@command("hindsight flush", slash="hindsight:flush", view=_flushed, fails=_not_ok)
def flush(call: Call) -> Delivered:
    """Send what is queued, and wait for the result."""
    with connect(call.engine) as connection:
        return _outcome(connection, flushing.flush(connection, wait=flushing.PATIENCE_SECONDS))


@command("hindsight pull", slash="hindsight:pull", view=_pulled, fails=_has_unreadable)
def pull(call: Call) -> Pulled:
    """Bring other machines' records and retractions in for review."""
    with connect(call.engine) as connection:
        return pulling.pull(connection)


@command("hindsight queue", slash="hindsight:queue", view=_queued)
def show_queue(
    call: Call, *, jobs: Annotated[bool, "List each job."] = False, limit: shared.Limit = None
) -> Queue:
    """Count what waits to be sent. No payload is ever shown."""
    with connect(call.engine) as connection:
        summary = queue.summary(connection)
    return Queue(summary, queue.views(call.engine, limit) if jobs else None)


@command("hindsight queue retry", view=_jobs_changed("Queued {} again."))
def retry(call: Call, job_ids: JobIds = ()) -> JobsChanged:
    """Give dead letters a fresh set of attempts."""
    return JobsChanged([job.id for job in queue.retry(call.engine, job_ids)])


@command("hindsight queue discard", view=_jobs_changed("Dropped {}."))
def discard(call: Call, job_ids: JobIds = (), *, yes: shared.Yes = False) -> JobsChanged:
    """Drop jobs without sending them."""
    call.confirm("Drop these jobs for good?", yes=yes)
    return JobsChanged([job.id for job in queue.discard(call.engine, job_ids)])


@command("hindsight unreadable", view=_unreadable, fails=_not_deleted)
def show_unreadable(
    call: Call,
    document_ids: Annotated[Sequence[str], Arg("The documents. The default is all.", "ID")] = (),
    *,
    delete: Annotated[bool, "Delete them from the server, with all their facts."] = False,
    yes: shared.Yes = False,
) -> Unreadable:
    """List the documents that may hold something forgotten, in banks that keep no text."""
    with connect(call.engine) as connection:
        links = unreadable.unreadable(connection, document_ids)
        documents = [unreadable.Document(link.bank, link.document_id) for link in links]
        if not (delete and links):
            return Unreadable(documents)
        listing = "".join(f"{it.document_id} in {it.bank_id}\n" for it in documents)
        call.confirm(f"{listing}Delete these from Hindsight, with all their facts?", yes=yes)
        unreadable.queue_deletions(connection, links)
        flushed = flushing.flush(connection, wait=flushing.PATIENCE_SECONDS)
        return Unreadable(documents, _outcome(connection, flushed))


@command("hindsight receipts", slash="hindsight:receipts", view=receipt_lines)
def receipts(call: Call, *, limit: shared.Limit = None) -> Receipts:
    """List what was sent, newest first, with the ids of its documents."""
    return Receipts(queue.receipts(call.engine, limit))

"""What every import shares: cutting messages into documents, and getting them to the server.

The queue is an import's checkpoint, and the server's own hashes are its manifest. So a rerun sends
only what differs, and refills a bank that was emptied.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct

from pi_memory.hindsight import outbound
from pi_memory.hindsight.connection import Bank, Connection
from pi_memory.hindsight.errors import Outage
from pi_memory.hindsight.sync import documents
from pi_memory.hindsight.sync.documents import Listed
from pi_memory.hindsight.sync.flush import flush
from pi_memory.hindsight.sync.outgoing import rendered
from pi_memory.model.sync import Content, Delivery, Source, SyncJob

Message = dict[str, Any]

# The most that goes into one document where nothing asks for smaller ones.
WHOLE_BYTES = 1_000_000
# At six bytes to an escaped character, a piece still fits a document.
_PIECE_CHARS = WHOLE_BYTES // 8


class Document(Struct, frozen=True, kw_only=True):
    id: str
    content: Content
    context: str
    tags: tuple[str, ...]
    metadata: dict[str, str]
    timestamp: str | None = None


class Batch(Struct, frozen=True, kw_only=True):
    """What one source gives."""

    documents: list[Document]
    # What the ids of its documents start with, those of earlier imports included.
    prefix: str
    # Whether a document from an earlier import holds nothing that these do not.
    replaces: Callable[[Listed], bool] = lambda _listed: False
    # By a document's id, the other one that an earlier import may have given it.
    other_ids: dict[str, str] = {}
    kept: int = 0
    dropped: int = 0
    dropped_bytes: int = 0
    bad_lines: int = 0
    skipped: Sequence[str] = ()


class BankImport(Struct, kw_only=True):
    # `dry-run`, `nothing-to-import`, `imported`, `import-queued` or `import-failed`.
    status: str = "dry-run"
    bank_id: str
    documents: int = 0
    bytes: int = 0
    # Messages, or files for seed content.
    kept: int = 0
    dropped: int = 0
    dropped_bytes: int = 0
    bad_lines: int = 0
    # Documents that the server had already.
    unchanged: int = 0
    # Documents of an earlier import that these replace.
    removed: int = 0
    queued: int = 0
    failed: int = 0
    problem: str = ""
    skipped: list[str] = []
    document_ids: list[str] = []


def run(
    connection: Connection, bank: Bank, batches: Iterable[Batch], *, dry_run: bool, wait: float
) -> BankImport:
    """A dry run opens no socket."""
    result, job_ids = BankImport(bank_id=bank.id), []
    for batch in batches:
        jobs = [_job(connection, bank, document) for document in batch.documents]
        _count(result, batch, jobs)
        if jobs and not dry_run:
            jobs = _needed(connection, bank, batch, jobs, result)
            outbound.enqueue(connection.engine, *jobs)
            job_ids += [job.id for job in jobs]
    if not result.documents:
        result.status = "nothing-to-import"
    elif not dry_run:
        _deliver(connection, job_ids, result, wait)
    return result


def chunks(
    messages: Sequence[Message], turns: int, size: int
) -> Iterator[tuple[int, list[Message]]]:
    """Runs of messages, each with the index of its first. A cut falls before a user's turn,
    unless one turn alone is too large."""
    chunk: list[Message] = []
    start = used = taken = 0
    for first, turn in _turns(messages):
        sizes = [size_of(message) for _, message in turn]
        full = taken >= turns or used + sum(sizes) > size
        for (index, message), bytes_ in zip(turn, sizes, strict=True):
            if chunk and ((full and index == first) or used + bytes_ > size):
                yield start, chunk
                chunk, used, taken = [], 0, 0
            start = start if chunk else index
            chunk.append(message)
            used, full = used + bytes_, False
        taken += 1
    if chunk:
        yield start, chunk


def size_of(message: Message) -> int:
    return len(rendered([message]).encode())


def _turns(messages: Sequence[Message]) -> Iterator[tuple[int, list[tuple[int, Message]]]]:
    turn: list[tuple[int, Message]] = []
    for index, message in enumerate(messages):
        if turn and message["role"] == "user":
            yield turn[0][0], turn
            turn = []
        turn += [(index, piece) for piece in _pieces(message)]
    if turn:
        yield turn[0][0], turn


def _pieces(message: Message) -> list[Message]:
    text = message["content"]
    starts = range(0, len(text), _PIECE_CHARS)
    return [message | {"content": text[start : start + _PIECE_CHARS]} for start in starts]


def _job(connection: Connection, bank: Bank, document: Document) -> SyncJob:
    return outbound.text_job(
        connection,
        bank,
        Source.IMPORT,
        document.id,
        document.content,
        context=document.context,
        tags=(*document.tags, "imported:true"),
        metadata=document.metadata,
        timestamp=document.timestamp,
    )


def _count(result: BankImport, batch: Batch, jobs: Sequence[SyncJob]) -> None:
    result.documents += len(jobs)
    result.bytes += sum(job.size for job in jobs)
    result.kept += batch.kept
    result.dropped += batch.dropped
    result.dropped_bytes += batch.dropped_bytes
    result.bad_lines += batch.bad_lines
    result.skipped += batch.skipped
    result.document_ids += [job.document_id for job in jobs]


def _needed(
    connection: Connection, bank: Bank, batch: Batch, jobs: list[SyncJob], result: BankImport
) -> list[SyncJob]:
    replacing = connection.settings.replace_imported
    try:
        there = {} if result.problem else documents.listed(connection, bank, batch.prefix) or {}
    except Outage as outage:
        if not replacing:
            raise
        # A replacement is safe to repeat, so all of it waits in the queue.
        there, result.problem = {}, str(outage)
    # What is under way may yet change a document, whatever the server holds now.
    pending = connection.engine.store.sync.jobs.documents_waiting(bank.id)

    def differs(job: SyncJob) -> bool:
        known = there.get(job.document_id)
        same = known and known.content_hash == documents.content_hash(rendered(job.content))
        if not replacing and batch.other_ids.get(job.document_id) in there:
            return False
        return not known or (replacing and (not same or job.document_id in pending))

    needed, own = list(filter(differs, jobs)), {job.document_id for job in jobs}
    old = [id_ for id_, it in there.items() if replacing and id_ not in own and batch.replaces(it)]
    if replacing and batch.other_ids:
        sent = there.keys() | connection.sent(bank, batch.prefix)
        old += [id_ for id_ in batch.other_ids.values() if id_ in sent]
    result.unchanged += len(jobs) - len(needed)
    result.removed += len(old)
    return [*needed, *(outbound.deletion_job(connection, bank, id_) for id_ in old)]


def _deliver(connection: Connection, job_ids: list[str], result: BankImport, wait: float) -> None:
    if job_ids and not result.problem:
        result.problem = str(flush(connection, wait=wait).outage or "")
    for job in connection.engine.store.sync.jobs.get_many(job_ids).values():
        result.failed += job.status is Delivery.DEAD
        result.queued += job.status in (Delivery.QUEUED, Delivery.SENT)
        result.problem = result.problem or job.error
    if result.failed:
        result.status = "import-failed"
    else:
        result.status = "import-queued" if result.queued else "imported"

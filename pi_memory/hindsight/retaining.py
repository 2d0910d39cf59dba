"""Retains what is not a record: a text that was asked for, and files."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from pi_memory.engine.screen import forgotten
from pi_memory.files import decode, read_bytes
from pi_memory.hindsight import outbound
from pi_memory.hindsight.api.client import bank_path, document_path
from pi_memory.hindsight.connection import Bank, Connection
from pi_memory.hindsight.errors import Outage
from pi_memory.hindsight.files import given_path, inside_project
from pi_memory.hindsight.imports.seed_ids import PREFIX as SEED_PREFIX
from pi_memory.hindsight.imports.seed_ids import other_spelling
from pi_memory.hindsight.names import digest, session_key
from pi_memory.hindsight.sync import queue
from pi_memory.hindsight.sync.documents import Listed, listed
from pi_memory.hindsight.sync.flush import flush
from pi_memory.hindsight.sync.outgoing import Outgoing
from pi_memory.model.errors import BadInput, Refused, TooLarge
from pi_memory.model.limits import check_text
from pi_memory.model.record import Statement
from pi_memory.model.sync import RECORD_DOCUMENT, Delivery, Source, SyncJob
from pi_memory.retain import conversation as conversations

UPLOAD_FILES = 10
UPLOAD_BYTES = 100_000_000
_MANUAL_CONTEXT = "Retained on request"
# The server reads these with a parser of its own. Any other file has to be text, and is cleaned.
_BINARY = {".pdf", ".doc", ".docx", ".ppt", ".pptx", ".xls", ".xlsx", ".odt", ".epub", ".png"}
_BINARY |= {".jpg", ".jpeg", ".gif", ".webp", ".tif", ".tiff", ".mp3", ".m4a", ".wav", ".mp4"}


def retain(
    connection: Connection,
    bank: Bank,
    content: str,
    *,
    context: str = "",
    tags: Sequence[str] = (),
    document_id: str | None = None,
    wait: bool,
    **options: Any,
) -> dict[str, Any]:
    """Queue a text, try to send it, and return its receipt. An outage leaves it queued."""
    engine = connection.engine
    check_text(content, outbound.DOCUMENT_BYTES, "content")
    if against := engine.screen.against(Statement(text=content, scope=bank.scope)):
        raise forgotten(against[0])
    session = session_key(conversations.current(engine).id)
    # Hashed once cleaned, so that the id gives away no secret.
    identity = {"bankId": bank.id, "content": engine.screen.clean(content)}
    identity["context"] = engine.screen.clean(context)
    key = digest(json.dumps(identity, separators=(",", ":"), ensure_ascii=False), 16)
    job = outbound.text_job(
        connection,
        bank,
        Source.EXPLICIT,
        document_id or f"pi-explicit:{session}:{key}",
        content,
        context=context or _MANUAL_CONTEXT,
        tags=(f"session:{session}", *tags),
        **options,
    )
    outbound.enqueue(engine, job)
    return _deliver(connection, job, wait=wait)


def delete_document(connection: Connection, bank: Bank, document_id: str) -> dict[str, Any]:
    """Through the queue, so that it waits for a retain that would bring the document back."""
    outbound.refuse_record(connection.engine, document_id)
    ids = [document_id, *_other_spellings(connection, bank, document_id)]
    jobs = [outbound.deletion_job(connection, bank, id_) for id_ in ids]
    outbound.enqueue(connection.engine, *jobs)
    receipts = [_deliver(connection, job, wait=True) for job in jobs]
    # The one that tells most: a deletion that is still to come, or else one that found something.
    return max(receipts, key=lambda it: ("found" not in it, it.get("found", False)))


def _other_spellings(connection: Connection, bank: Bank, document_id: str) -> set[str]:
    """Only this project's: in a shared bank, another may have a file of the same name."""
    if not (other := other_spelling(connection, document_id)):
        return set()
    known = connection.sent(bank, other)
    with suppress(Outage):
        known.update(listed(connection, bank, SEED_PREFIX) or ())
    return known & {other}


def retag(
    connection: Connection, bank: Bank, document_id: str, tags: Sequence[str]
) -> dict[str, Any]:
    """The tags that give a document its scope stay, or recall would lose or leak it."""
    if document_id.startswith(RECORD_DOCUMENT):
        raise Refused("That document belongs to a record, which changes only by patch.")
    client, path = connection.client, document_path(bank.id, document_id)
    before = client.shaped(client.request("GET", path), Listed).tags or []
    scope = tuple(tag for tag in before if tag.startswith(outbound.SCOPE_TAGS))
    after = outbound.full_tags(connection.engine, replace(bank, tags=scope), tags)
    client.request("PATCH", path, json={"tags": after})
    return {"documentId": document_id, "before": before, "tags": list(after)}


def _deliver(connection: Connection, job: SyncJob, *, wait: bool) -> dict[str, Any]:
    patience = connection.settings.timeout_ms / 1000 if wait else 0
    outage = flush(connection, wait=patience, document_id=job.document_id).outage
    job = connection.engine.store.sync.jobs.get(job.id) or job
    if job.status is Delivery.DEAD:
        raise Refused(f"{job.error} It is kept as the dead letter {job.id}.")
    problem = job.error or str(outage or "")
    note = {"note": f"It stays queued, and will be sent later. {problem}"} if problem else {}
    return queue.receipt(job) | note


def upload(
    connection: Connection, bank: Bank, paths: Sequence[str], *, context: str, tags: Sequence[str]
) -> dict[str, Any]:
    """Hand files to the server's own parsers. They are too large to wait in the queue."""
    engine, root = connection.engine, connection.place.root
    if len(paths) > UPLOAD_FILES:
        raise TooLarge(f"One call takes up to {UPLOAD_FILES} files. Send them in several.")
    found = dict.fromkeys(
        inside_project(root, given_path(connection.place.cwd, path)) for path in paths
    )
    files, jobs, left = [], [], UPLOAD_BYTES
    for path in found:
        data = _fit_to_upload(connection, path, read_bytes(path, left))
        left -= len(data)
        name = path.relative_to(root).as_posix()
        files.append(("files", (path.name, data)))
        job = outbound.text_job(
            connection,
            bank,
            Source.EXPLICIT,
            f"pi-file:{quote(name, safe='')}",
            name,
            context=context or f"The file {name}",
            tags=tags,
        )
        jobs.append(replace(job, content=None, size=len(data)))
    with engine.write():
        for job in jobs:
            Outgoing(connection).track(job)
    described = [
        {"document_id": job.document_id, "context": job.context, "tags": job.tags}
        | {name: job.options[name] for name in ("metadata", "timestamp")}
        for job in jobs
    ]
    form = {"request": json.dumps({"files_metadata": described})}
    reply = connection.client.request(
        "POST", bank_path(bank.id, "files/retain"), data=form, files=files
    )
    operations = connection.client.shaped(reply, dict[str, list[str]]).get("operation_ids", [])
    with engine.write():
        done = (replace(job, status=Delivery.DELIVERED, options={}) for job in jobs)
        engine.store.sync.jobs.add(*done)
    return {"documentIds": [job.document_id for job in jobs], "operationIds": operations}


def _fit_to_upload(connection: Connection, path: Path, data: bytes) -> bytes:
    if path.suffix.lower() not in _BINARY:
        data = connection.engine.screen.clean(decode(data, str(path))).encode()
    if not data.strip():
        raise BadInput(f"{path} is empty. Leave it out.")
    return data

"""Reads back a document that this home has sent, and makes the job that sends it again."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pi_memory.hindsight.api.client import document_path
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.sync.outgoing import rendered
from pi_memory.hindsight.sync.textless import Fact, facts_of, rebuilt
from pi_memory.model.sync import Content, Link, Source, SyncJob
from pi_memory.model.values import new_id


class _Retained(Struct, frozen=True):
    context: str | None = None
    event_date: str | None = None


class _Document(Struct, frozen=True):
    original_text: str | None = None
    content_hash: str | None = None
    tags: tuple[str, ...] = ()
    document_metadata: dict[str, Any] | None = None
    retain_params: _Retained | None = None
    observation_scopes: Any = None


class Held(Struct, frozen=True, kw_only=True):
    """What the server holds of a document."""

    # None if the bank keeps no text, and its facts do not spell it out.
    content: Content | None
    # Only then.
    facts: Sequence[Fact]
    text_hash: str | None
    context: str
    tags: tuple[str, ...]
    options: dict[str, Any]


def read_back(connection: Connection, address: Link | SyncJob) -> Held | None:
    """None if there is no such document."""
    reply = connection.client.find("GET", document_path(address.bank, address.document_id))
    if reply is None:
        return None
    document = connection.client.shaped(reply, _Document)
    retained, text = document.retain_params or _Retained(), document.original_text
    facts = facts_of(connection, address.bank, address.document_id) if text is None else []
    text = rebuilt(facts, document.content_hash) if text is None else text
    options = {
        "metadata": document.document_metadata,
        "timestamp": retained.event_date,
        "observation_scopes": document.observation_scopes,
    }
    return Held(
        content=None if text is None else content_of(text),
        facts=facts if text is None else (),
        text_hash=document.content_hash,
        context=retained.context or "",
        tags=document.tags,
        options={name: value for name, value in options.items() if value},
    )


def content_of(text: str) -> Content:
    try:
        return msgspec.json.decode(text, type=list[dict[str, Any]])
    except (msgspec.DecodeError, RecursionError):
        return text


def job_for(link: Link, source: Source, now: datetime) -> SyncJob:
    return SyncJob(
        id=new_id("job"),
        scope=link.scope,
        server=link.server,
        bank=link.bank,
        created_at=now,
        document_id=link.document_id,
        source=source,
    )


def rewritten(job: SyncJob, document: Held) -> SyncJob:
    """The job, as one that puts this in its document's place."""
    return replace(
        job,
        source=Source.PURGE,
        update_mode="replace",
        content=document.content,
        options=document.options,
        context=document.context,
        tags=document.tags,
        size=len(rendered(document.content).encode()),
    )


def as_deletion(job: SyncJob) -> SyncJob:
    return replace(
        job, source=Source.DELETION, update_mode="replace", content=None, options={}, size=0
    )

"""Carries a purge into the conversations, imports and other texts that this home has sent.

A record's own document is simply deleted. These only quote it, so they are read back and
rewritten without the purged sentences.
"""

from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pi_memory.hindsight.api.client import document_path
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.errors import Rejected
from pi_memory.hindsight.sync.outgoing import rendered
from pi_memory.model.sync import Content, Link, Source, SyncJob
from pi_memory.model.values import map_text, new_id


class _Retained(Struct, frozen=True):
    context: str | None = None
    event_date: str | None = None


class _Document(Struct, frozen=True):
    original_text: str | None = None
    tags: tuple[str, ...] = ()
    document_metadata: dict[str, Any] | None = None
    retain_params: _Retained | None = None
    observation_scopes: Any = None


def queue_rewrites(connection: Connection) -> bool:
    """Whether any was queued. Call as the sole flusher, so that no document changes meanwhile."""
    engine, client = connection.engine, connection.client
    sync = engine.store.sync
    purges, queued = sync.purges(), False
    links = connection.unchecked()
    if links:
        client.check_health()
    for link in links:
        if sync.jobs.under_way(link):
            continue
        try:
            reply = client.find("GET", document_path(link.bank, link.document_id))
        except Rejected:
            continue
        job = _rewrite(connection, link, client.shaped(reply or {}, _Document))
        with engine.write():
            # An append that was queued since must land first, or the rewrite would drop it.
            if not sync.jobs.under_way(link):
                sync.jobs.add(*filter(None, [job]))
                sync.links.put(replace(link, local=purges))
                queued = queued or job is not None
    return queued


def _rewrite(connection: Connection, link: Link, document: _Document) -> SyncJob | None:
    retained = document.retain_params or _Retained()
    content = _content(document.original_text or "")
    before = (content, retained.context or "", document.tags, document.document_metadata or {})
    after = map_text(before, connection.engine.tombstones.scrub)
    if after == before or not content:
        return None
    content, context, tags, metadata = after
    options = {
        "metadata": metadata,
        "timestamp": retained.event_date,
        "observation_scopes": document.observation_scopes,
    }
    return SyncJob(
        id=new_id("job"),
        scope=link.scope,
        server=link.server,
        bank=link.bank,
        created_at=connection.engine.now(),
        document_id=link.document_id,
        source=Source.PURGE,
        content=content,
        options={name: value for name, value in options.items() if value},
        context=context,
        tags=tags,
        size=len(rendered(content).encode()),
    )


def _content(text: str) -> Content:
    try:
        return msgspec.json.decode(text, type=list[dict[str, Any]])
    except (msgspec.DecodeError, RecursionError):
        return text

"""Carries a purge into the conversations, imports and other texts that this home has sent.

A record's own document is simply deleted. These only quote it, so they are read back and
rewritten without the purged sentences.
"""

from msgspec.structs import replace

from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.errors import Rejected
from pi_memory.hindsight.sync.held import Held, job_for, read_back, rewritten
from pi_memory.model.sync import Link, Source, SyncJob
from pi_memory.model.values import map_text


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
            document = read_back(connection, link)
        except Rejected:
            continue
        job = _rewrite(connection, link, document) if document else None
        with engine.write():
            # An append that was queued since must land first, or the rewrite would drop it.
            if not sync.jobs.under_way(link):
                sync.jobs.add(*filter(None, [job]))
                sync.links.put(replace(link, local=purges))
                queued = queued or job is not None
    return queued


def _rewrite(connection: Connection, link: Link, document: Held) -> SyncJob | None:
    scrubbed = map_text(document, connection.engine.tombstones.scrub)
    if scrubbed == document or not document.content:
        return None
    return rewritten(job_for(link, Source.PURGE, connection.engine.now()), scrubbed)

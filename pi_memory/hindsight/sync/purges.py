"""Carries a purge into the conversations, imports and other texts that this home has sent.

A record's own document is simply deleted. These only quote it, so they are read back and
rewritten without the purged sentences. One that cannot be read back stays unchecked.
"""

from contextlib import suppress

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.errors import Rejected
from pi_memory.hindsight.sync.documents import content_hash
from pi_memory.hindsight.sync.held import Held, as_deletion, job_for, read_back, rewritten
from pi_memory.hindsight.sync.outgoing import rendered
from pi_memory.hindsight.sync.textless import scrub_facts
from pi_memory.hindsight.sync.turn_documents import content_for, turn_in
from pi_memory.model.sync import UNREADABLE, Link, Source, SyncJob
from pi_memory.model.values import map_text


def queue_rewrites(connection: Connection, *, thorough: bool) -> bool:
    """Whether any was queued. Call as the sole flusher, so that no document changes meanwhile.

    Only a `thorough` pass looks again at what was found unreadable since the last purge.
    """
    engine = connection.engine
    sync = engine.store.sync
    purges, queued = sync.purges(), False
    links = [it for it in connection.unchecked() if thorough or it.local != UNREADABLE + purges]
    if links:
        connection.client.check_health()
    # Those that have had a look come last, so that they cannot use up a deadline.
    for link in sorted(links, key=lambda it: it.local == UNREADABLE + purges):
        if sync.jobs.under_way(link):
            continue
        with suppress(Rejected):
            document = read_back(connection, link)
            if document and document.content is None:
                scrub_facts(connection, link.bank, document.facts)
            with engine.write():
                # An append that was queued since must land first, or the rewrite would drop it.
                if not sync.jobs.under_way(link):
                    known, job = _verdict(engine, link, document) if document else (True, None)
                    sync.jobs.add(*filter(None, [job]))
                    sync.links.put(replace(link, local=purges if known else UNREADABLE + purges))
                    queued = queued or job is not None
    return queued


def _verdict(engine: Engine, link: Link, document: Held) -> tuple[bool, SyncJob | None]:
    """Whether it is known what the document says, and the job that it needs."""
    job, stale = job_for(link, Source.PURGE, engine.now()), False
    turn_id = turn_in(link.document_id)
    if document.content is None and turn_id and engine.store.turns.known(engine.place, [turn_id]):
        # The stored turn has been through the purge already.
        turns = engine.store.turns.starting(engine.place, turn_id)
        if not (turns and turns[0].text):
            return True, as_deletion(job)
        content = content_for(turns[0])
        stale = content_hash(rendered(content)) != document.text_hash
        document = replace(document, content=content, facts=())
    scrubbed = map_text(document, engine.tombstones.scrub)
    if document.content is None:
        # Facts may reword what was purged. Without any, only its labels are left.
        return not document.facts and scrubbed == document, None
    return True, rewritten(job, scrubbed) if stale or scrubbed != document else None

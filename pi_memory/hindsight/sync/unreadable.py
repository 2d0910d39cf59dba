"""The documents that may hold something forgotten, where the server cannot show whether they do."""

from collections.abc import Sequence

from msgspec import Struct

from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.sync.held import job_for
from pi_memory.model.errors import NotFound
from pi_memory.model.sync import UNREADABLE, Delivery, Link, Source

NEXT_STEP = "Run `pi-memory hindsight unreadable`."
# What becomes of an erasure there.
NO_MESSAGES = f"The bank keeps no text of it, so erased turns cannot be picked out. {NEXT_STEP}"


class Document(Struct, frozen=True):
    bank_id: str
    document_id: str


def unreadable(connection: Connection, document_ids: Sequence[str] = ()) -> list[Link]:
    """Those named, or all of them. It opens no socket."""
    sync = connection.engine.store.sync
    links = [link for link in connection.unchecked() if link.local.startswith(UNREADABLE)]
    for job in sync.jobs.all(connection.place, source=Source.ERASURE, status=Delivery.DEAD):
        link = sync.links.of(job) if job.error == NO_MESSAGES else None
        if link and link.server == connection.settings.url and link not in links:
            links.append(link)
    if unknown := sorted(set(document_ids) - {link.document_id for link in links}):
        raise NotFound(f"{unknown[0][:200]!r} is not among the unreadable documents. {NEXT_STEP}")
    return [link for link in links if not document_ids or link.document_id in document_ids]


def queue_deletions(connection: Connection, links: Sequence[Link]) -> None:
    engine = connection.engine
    with engine.write():
        engine.store.sync.jobs.enqueue(
            *(job_for(it, Source.DELETION, engine.now()) for it in links)
        )

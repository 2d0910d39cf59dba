"""Brings a bank up to date with this store's records."""

from contextlib import suppress

from msgspec.structs import replace

from pi_memory.hindsight.connection import Bank, Connection
from pi_memory.hindsight.errors import Outage
from pi_memory.hindsight.sync.flush import PATIENCE_SECONDS, Flushed, flush
from pi_memory.hindsight.sync.outgoing import UNKNOWN


def sync(connection: Connection, *, resend: bool = False) -> Flushed:
    """Send the records that the server lacks, or with `resend` all of them.

    One document that is gone was retracted elsewhere, and `pull` deals with it. A whole bank that
    is gone was wiped, and is filled again.
    """
    engine = connection.engine
    store = engine.store.sync
    connection.aim()
    for bank in connection.banks:
        target = connection.target(bank)
        anew = resend or (bool(store.links.under(target)) and _is_gone(connection, bank))
        with engine.write():
            if anew:
                links = store.links.under(target).values()
                store.links.put(*(replace(link, local=UNKNOWN, remote=UNKNOWN) for link in links))
            store.queue_all(target, engine.now())
    return flush(connection, wait=PATIENCE_SECONDS)


def _is_gone(connection: Connection, bank: Bank) -> bool:
    with suppress(Outage):
        connection.client.check_health()
        return not connection.exists(bank)
    return False

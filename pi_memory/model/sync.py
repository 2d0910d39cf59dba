"""What waits to go to a Hindsight server, and what is known to be there."""

from datetime import datetime
from enum import StrEnum, auto
from typing import Any

from msgspec import Struct

from pi_memory.model.prose import Prose
from pi_memory.model.record import Record
from pi_memory.model.scope import Scope

RECORD_DOCUMENT = "pi-record:"
CONVERSATION_DOCUMENT = "pi-session:"
IMPORT_DOCUMENT = "pi-import:"
PULLED = "hindsight:"
# The revision of a document that does not exist.
ABSENT = ""
# Starts `Link.local` where the server could not show a document, so it is still unchecked.
UNREADABLE = "unreadable "

# A text, or the messages of a conversation.
Content = str | list[dict[str, Any]]


class Source(StrEnum):
    """What a sync job carries."""

    RECORD = auto()
    EXPLICIT = auto()
    CONVERSATION = auto()
    IMPORT = auto()
    DELETION = auto()
    # A document sent again without what has been purged or erased since.
    PURGE = auto()
    # Marks of erased turns. Once its document has been read, it becomes a purge or a deletion.
    ERASURE = auto()


class Delivery(StrEnum):
    QUEUED = auto()
    SENT = auto()
    DELIVERED = auto()
    DEAD = auto()


class SyncTarget(Struct, frozen=True, kw_only=True):
    """The bank that one project's records, or the global ones, go to."""

    scope: Scope
    server: str
    bank: str


class SyncJob(Struct, frozen=True, kw_only=True):
    """One write to one document. Once delivered it loses its content and is the receipt."""

    id: str
    scope: Scope
    server: str
    bank: str
    created_at: datetime
    document_id: str
    source: Source
    status: Delivery = Delivery.QUEUED
    # A record's job holds no text: the document is built from the record when it is sent.
    record_id: str | None = None
    revision: str | None = None
    # Messages stay apart until they are sent, so that a purge sees their sentences.
    content: Prose[Content | None] = None
    options: Prose[dict[str, Any]] = {}
    context: Prose[str] = ""
    tags: Prose[tuple[str, ...]] = ()
    update_mode: str = "replace"
    size: int = 0
    # Stored before the request leaves. The server runs each id once, however often it comes.
    operation_id: str | None = None
    attempts: int = 0
    retry_at: datetime | None = None
    error: Prose[str] = ""


class Link(Struct, frozen=True, kw_only=True):
    """A document on the server.

    For a record's, the revision of each side that was last dealt with. For any other that this
    home sent, `local` names the purges that it has been checked against, and `remote` the
    conversation that it was forked from.
    """

    scope: Scope
    server: str
    bank: str
    document_id: str
    record_id: str | None = None
    local: str = ABSENT
    remote: str = ABSENT


def is_pulled(origin: str | None) -> bool:
    return bool(origin and origin.startswith(PULLED + RECORD_DOCUMENT))


def document_id_of(record: Record) -> str:
    """A pulled record keeps the document that it came from."""
    if record.origin and is_pulled(record.origin):
        return record.origin.removeprefix(PULLED)
    return RECORD_DOCUMENT + record.id

"""A seed document is named after its file's path, which a server may also hold percent-encoded."""

import os
from contextlib import suppress
from urllib.parse import quote, unquote

from pi_memory.hindsight.api.client import check_document_id
from pi_memory.hindsight.connection import Connection
from pi_memory.model.errors import BadInput

PREFIX = "pi-seed-import:"


def seed_id(name: str) -> str:
    """Encoded only where an id cannot hold the name, as with a tab in it."""
    with suppress(BadInput):
        return check_document_id(PREFIX + name)
    return _encoded(name)


def other_spelling(connection: Connection, document_id: str) -> str | None:
    """The other id that the same file's document may have."""
    if not document_id.startswith(PREFIX):
        return None
    name = document_id.removeprefix(PREFIX)
    # `a%20b.md` is the encoded `a b.md`, unless it is a file itself.
    if _encoded(unquote(name)) == document_id and not _is_file(connection, name):
        other = seed_id(unquote(name))
    else:
        other = _encoded(name)
        other = document_id if _is_file(connection, other.removeprefix(PREFIX)) else other
    return other if other != document_id else None


def _encoded(name: str) -> str:
    return PREFIX + quote(name, safe="", errors="replace")


def _is_file(connection: Connection, name: str) -> bool:
    return os.path.isfile(connection.place.root / name)  # noqa: PTH113 - Path's raises on a long name

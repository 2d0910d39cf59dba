"""Banks with `store_document_text` off, which keep a document's facts and hash but not its text.

Where the facts are the text itself, cut into chunks, the hash proves a reconstruction exact.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

from msgspec import Struct

from pi_memory.hindsight.api.client import bank_path, segment
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.sync.documents import content_hash
from pi_memory.hindsight.sync.outgoing import rendered

_SETTING = "store_document_text"
_PAGE = 500
# The server drops the white space at which it cuts a text, and keeps any punctuation.
_DROPPED = ("\n\n", "\n", " ", "")
_KEPT = tuple(f"{mark} " for mark in ".!?;,")
# With more cuts than this, all are taken to be of one kind.
_CUTS_TRIED = 5
# In a fact that is part of a conversation's JSON, these part one sentence from the next.
_SEAM = re.compile(r'(\\n|"content": ?"|"[,}]| \| )')


class Fact(Struct, frozen=True):
    id: str
    text: str
    context: str | None = None
    chunk_id: str | None = None
    state: str = "valid"


class _Facts(Struct):
    items: list[Fact]
    total: int


class _Settings(Struct):
    config: dict[str, Any] = {}
    features: dict[str, Any] = {}


def keeps_text(connection: Connection, bank: str) -> bool:
    """Asks the server, and notes the answer. A bank yet to be made gets the server's default."""
    client, engine = connection.client, connection.engine
    reply = client.find("GET", bank_path(bank, "config")) or client.request("GET", "/version")
    found = client.shaped(reply, _Settings)
    keeps = (found.features | found.config).get(_SETTING) is not False
    if keeps == seen_textless(connection, bank):
        with engine.write():
            engine.store.meta.set(_note(connection, bank), None if keeps else "1")
    return keeps


def seen_textless(connection: Connection, bank: str) -> bool:
    """What the server last said. It opens no socket."""
    return bool(connection.engine.store.meta.get(_note(connection, bank)))


def _note(connection: Connection, bank: str) -> str:
    return f"textless {connection.settings.url} {bank}"


def facts_of(connection: Connection, bank: str, document_id: str) -> list[Fact]:
    """Those that someone has invalidated too, since the server keeps their text."""
    client, found = connection.client, list[Fact]()
    for state in ("valid", "invalidated"):
        query, offset = {"document_id": document_id, "state": state, "limit": _PAGE}, 0
        while True:
            path = bank_path(bank, "memories/list")
            reply = client.request("GET", path, params=query | {"offset": offset})
            page = client.shaped(reply, _Facts)
            found += page.items
            offset += len(page.items)
            if offset >= page.total or not page.items:
                break
    return found


def scrub_facts(connection: Connection, bank: str, facts: Sequence[Fact]) -> None:
    """Edit those that quote something purged. The server drops the observations made from them."""
    scrub = connection.engine.tombstones.scrub
    for fact in facts:
        before = {"text": fact.text, "context": fact.context or ""}
        after = {name: _scrub_lines(text, scrub) for name, text in before.items()}
        if after != before and fact.state == "valid":
            path = bank_path(bank, f"memories/{segment(fact.id)}")
            connection.client.request("PATCH", path, json=after | {"entities": []})


def _scrub_lines(text: str, scrub: Callable[[str], str]) -> str:
    parts = (part if n % 2 else scrub(part) for n, part in enumerate(_SEAM.split(text)))
    return scrub("".join(parts))


def rebuilt(facts: Sequence[Fact], text_hash: str | None) -> str | None:
    """The document's text, if its facts spell it out."""
    ordered = sorted(facts, key=lambda fact: (len(fact.chunk_id or ""), fact.chunk_id or ""))
    readings = _readings([fact.text for fact in ordered]) if ordered else ()
    return next((text for text in readings if content_hash(text) == text_hash), None)


def _readings(chunks: Sequence[str]) -> Iterator[str]:
    first, *rest = chunks
    with suppress(ValueError, RecursionError):
        spaced = (chunk if chunk.startswith(_KEPT) else f" {chunk}" for chunk in rest)
        yield rendered(list(_messages(first + "".join(spaced))))
    cuts = [("",) if chunk.startswith(_KEPT) else _DROPPED for chunk in rest]
    few = sum(len(cut) > 1 for cut in cuts) <= _CUTS_TRIED
    alike = ([gap if gap in cut else "" for cut in cuts] for gap in _DROPPED)
    for gaps in product(*cuts) if few else alike:
        yield first + "".join(gap + chunk for gap, chunk in zip(gaps, rest, strict=True))


def _messages(text: str) -> Iterator[dict[str, Any]]:
    """A conversation is cut into lists of messages, and a long message stands alone."""
    decoder, position = json.JSONDecoder(), 0
    while position < len(text):
        value, end = decoder.raw_decode(text, position)
        yield from value if isinstance(value, list) else [value]
        position = end + 1

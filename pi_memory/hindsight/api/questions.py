"""Recall and reflect on request. Both stay within the bank's scope, whatever filter is added."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec

from pi_memory.hindsight.api.client import bank_path
from pi_memory.hindsight.connection import Bank, Connection
from pi_memory.hindsight.remote import Fact, RemoteRecall, fit, scope_filter, usable
from pi_memory.model.errors import BadInput, NotFound
from pi_memory.model.limits import check_text
from pi_memory.model.values import without_none
from pi_memory.text.tokens import count_tokens

QUESTION_CHARS = 20_000


def tag_filters(
    bank: Bank, tags: Sequence[str] = (), match: str = "any_strict", groups: Sequence[Any] = ()
) -> list[Any]:
    """The server joins these with AND."""
    return [scope_filter(bank), *([{"tags": tags, "match": match}] if tags else []), *groups]


def recall(connection: Connection, bank: Bank, query: str, **options: Any) -> dict[str, Any]:
    """`options` are Hindsight's own."""
    engine, settings = connection.engine, connection.settings
    wanted = options.pop("include", {})
    defaults = {
        "budget": settings.budget,
        "max_tokens": settings.max_tokens,
        "types": settings.types or None,
        "tag_groups": tag_filters(bank),
    }
    # An observation is judged by its sources, so they are fetched whether or not they are shown.
    include = {"entities": None} | wanted | {"source_facts": {"max_tokens": -1}}
    asked = {"query": _question(connection, query), "include": include}
    body = defaults | without_none(options) | asked
    reply = connection.client.find("POST", bank_path(bank.id, "memories/recall"), json=body) or {}
    recalled = connection.client.shaped(reply, RemoteRecall)
    facts = list(usable(engine, bank, recalled))
    answer = {"results": msgspec.to_builtins(facts), "leftOut": len(recalled.results) - len(facts)}
    if "source_facts" in wanted:
        answer["sourceFacts"] = _sources(recalled, facts, wanted["source_facts"].get("max_tokens"))
    if "chunks" in wanted:
        unfit = {fact.chunk_id for fact in recalled.results if not fit(engine, bank, fact)}
        chunks = connection.client.shaped(reply.get("chunks") or {}, dict[str, Any])
        answer["chunks"] = {id_: chunk for id_, chunk in chunks.items() if id_ not in unfit}
    return answer | without_none({name: reply.get(name) for name in ("entities", "trace")})


def reflect(connection: Connection, bank: Bank, query: str, **options: Any) -> dict[str, Any]:
    client = connection.client
    body = {"tag_groups": tag_filters(bank)} | without_none(options)
    body["query"] = _question(connection, query)
    # Reflecting would create a mistyped bank.
    if not connection.exists(bank):
        raise NotFound(f"Hindsight has no bank {bank.id} yet. Sync or retain something first.")
    reply = client.request("POST", bank_path(bank.id, "reflect"), json=body)
    return without_none(client.shaped(reply, dict[str, Any]))


def _sources(recalled: RemoteRecall, facts: Sequence[Fact], tokens: int | None) -> dict[str, Any]:
    sources = {found.id: found for fact in facts for found in recalled.sources(fact) if found}
    kept, used = {}, 0
    for source in sources.values():
        used += count_tokens(source.text)
        if tokens is not None and used > tokens:
            break
        kept[source.id] = msgspec.to_builtins(source)
    return kept


def _question(connection: Connection, query: str) -> str:
    """Cleaned, since the server logs it."""
    check_text(query, QUESTION_CHARS, "query")
    query = connection.engine.screen.clean(query)
    if not re.search(r"\w", query):
        raise BadInput("The query has no words. Say what to look for.")
    return query

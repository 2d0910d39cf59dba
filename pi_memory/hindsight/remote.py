"""Recall from Hindsight: only this scope's memories, and none that governance here has settled."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import chain, zip_longest
from typing import Any

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.hindsight import snapshot
from pi_memory.hindsight.api.client import bank_path, in_background
from pi_memory.hindsight.api.replies import is_forgotten
from pi_memory.hindsight.connection import Bank, Connection
from pi_memory.hindsight.names import digest, session_key
from pi_memory.hindsight.sync import documents
from pi_memory.hindsight.sync.documents import record_of
from pi_memory.model.enums import CandidateStatus
from pi_memory.model.errors import PiMemoryError
from pi_memory.model.recall import Remote
from pi_memory.model.sync import PULLED, RECORD_DOCUMENT, Delivery, Source
from pi_memory.retain import conversation
from pi_memory.text.normalise import normalise
from pi_memory.text.tokens import count_tokens
from pi_memory.text.wrapper import inert, strip_recalled

MEMORY_CHARS = 600
_RESULTS_READ = 200
_REMOVALS = (Source.DELETION, Source.ERASURE, Source.PURGE)
_BLOCK = re.compile(r"</?\s{0,9}(?:pi|hindsight)[-_]memory", re.IGNORECASE)


class Fact(Struct, frozen=True, omit_defaults=True):
    id: str
    text: str
    type: str | None = None
    document_id: str | None = None
    chunk_id: str | None = None
    context: str | None = None
    mentioned_at: str | None = None
    occurred_start: str | None = None
    entities: list[str] | None = None
    tags: list[str] | None = None
    metadata: dict[str, Any] | None = None
    source_fact_ids: list[str] | None = None


class RemoteRecall(Struct, frozen=True):
    results: list[Fact] = []
    source_facts: dict[str, Fact] | None = None

    def sources(self, fact: Fact) -> list[Fact | None]:
        """What an observation rests on. None stands for a fact that the server did not show."""
        return [(self.source_facts or {}).get(id_) for id_ in fact.source_fact_ids or ()]


def scope_filter(bank: Bank) -> dict[str, Any]:
    """Strict, since the server's default lets every untagged memory through."""
    return {"tags": bank.matching, "match": "any_strict"}


def recall(connection: Connection, prompt: str, *, keep: bool) -> list[Remote]:
    """For the block. A bank that fails or is late adds nothing, and does not hold up the other."""
    engine, settings = connection.engine, connection.settings
    query = _query(engine, prompt, settings.max_query_chars) if settings.recall else ""
    if not query:
        return []
    ranked, asked = [], []
    with connection.client.within(settings.recall_timeout_ms / 1000):
        replies = [in_background(partial(_ask, connection, it, query)) for it in connection.banks]
        for bank, reply in zip(connection.banks, replies, strict=True):
            answer, error = _answer(engine, reply)
            news = [fact for fact in usable(engine, bank, answer) if _is_news(engine, answer, fact)]
            ranked.append(news)
            asked.append(
                snapshot.Asked(
                    bank_id=bank.id, returned=len(answer.results), usable=len(news), error=error
                )
            )
    facts = [fact for fact in chain.from_iterable(zip_longest(*ranked)) if fact]
    memories = list(_within_budget(connection, facts))
    if keep and settings.store_last_recall:
        # The query is the user's own words, which a pause keeps off the disk.
        kept = query if conversation.current(engine).captures else ""
        taken = snapshot.Snapshot(at=engine.now(), query=kept, banks=asked, memories=memories)
        snapshot.save(engine, taken)
    return memories


def usable(engine: Engine, bank: Bank, recalled: RemoteRecall) -> Iterator[Fact]:
    """Without blanks, duplicates, recall blocks, other scopes and whatever was forgotten here.

    An observation is a rewording that no tombstone knows, so it is judged by its sources too.
    """
    said = {""}
    for fact in recalled.results[:_RESULTS_READ]:
        facts = (fact, *recalled.sources(fact))
        if normalise(fact.text) not in said and all(it and fit(engine, bank, it) for it in facts):
            said.add(normalise(fact.text))
            yield fact


def fit(engine: Engine, bank: Bank, fact: Fact) -> bool:
    if not bank.owns(fact.tags or ()):
        return False
    if _BLOCK.search(fact.text) or strip_recalled(fact.text) != fact.text:
        return False
    return not is_forgotten(engine, bank.scope, fact.text) and not _withdrawn(engine, bank, fact)


def _withdrawn(engine: Engine, bank: Bank, fact: Fact) -> bool:
    """Whether its document was retired, rejected or deleted here, which the server may not know."""
    store, document_id = engine.store, fact.document_id
    if not document_id:
        return False
    if not document_id.startswith(RECORD_DOCUMENT):
        jobs = store.sync.jobs.all(document_id=document_id, bank=bank.id)
        return any(it.source in _REMOVALS and it.status is not Delivery.DELIVERED for it in jobs)
    origin = PULLED + document_id
    record = record_of(engine, document_id)
    return bool(
        (record and not record.is_current)
        or engine.tombstones.of_origin(origin, bank.scope)
        or store.candidates.count(engine.place, origin=origin, status=CandidateStatus.REJECTED)
    )


def _is_news(engine: Engine, recalled: RemoteRecall, fact: Fact) -> bool:
    """The store speaks for its own records, and the model has this conversation before it."""
    session = f"pi-session:{session_key(engine.thread or '')}"
    sources = [source for source in recalled.sources(fact) if source]
    # An observation of a single fact that was recalled too only says it again.
    if len(sources) == 1 and any(it.id == sources[0].id for it in recalled.results):
        return False
    for each in (fact, *sources):
        document_id, terms = each.document_id or "", documents.terms_in(each.metadata)
        if document_id.startswith(session) or (terms and terms.conditional):
            return False
        if document_id.startswith(RECORD_DOCUMENT) and record_of(engine, document_id):
            return False
    return True


def _query(engine: Engine, prompt: str, limit: int) -> str:
    """The server logs each query. The end of a long prompt is where the request usually is."""
    # Cleaned with room to spare, so that the cut cannot part a secret from its label.
    query = engine.screen.clean(prompt[-(limit + 20_000) :])[-limit:]
    return query if re.search(r"\w", query) else ""


def _ask(connection: Connection, bank: Bank, query: str) -> RemoteRecall:
    settings = connection.settings
    body = {
        "query": query,
        "budget": settings.budget,
        # Much of a reply may be this store's own records, which are dropped here.
        "max_tokens": settings.max_tokens * 4,
        "types": settings.types or None,
        "tag_groups": [scope_filter(bank)],
        "include": {"entities": None, "source_facts": {"max_tokens": -1}},
    }
    reply = connection.client.find("POST", bank_path(bank.id, "memories/recall"), json=body)
    return connection.client.shaped(reply or {}, RemoteRecall)


def _answer(engine: Engine, reply: Future[RemoteRecall]) -> tuple[RemoteRecall, str]:
    try:
        return reply.result(), ""
    except PiMemoryError as error:
        engine.notify(f"Remote recall was left out. {error}")
        return RemoteRecall(), str(error)


def _within_budget(connection: Connection, facts: Sequence[Fact]) -> Iterator[Remote]:
    """The server's `max_tokens` is only a hint."""
    left = connection.settings.max_tokens
    for fact in facts[: connection.settings.top_k]:
        text = inert(connection.client.without_key(fact.text[: MEMORY_CHARS * 10]))
        text = text if len(text) <= MEMORY_CHARS else f"{text[:MEMORY_CHARS]}…"
        if count_tokens(text) <= left:
            left -= count_tokens(text)
            yield Remote(id=f"remote_{digest(fact.id, 12)}", text=text)

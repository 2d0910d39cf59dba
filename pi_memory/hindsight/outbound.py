"""Makes what is not a record fit to leave: cleaned, bounded, and tagged with its own scope."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from pi_memory.engine import Engine
from pi_memory.engine.screen import refuse_secret
from pi_memory.hindsight.api.client import check_document_id
from pi_memory.hindsight.connection import Bank, Connection
from pi_memory.hindsight.sync.documents import record_of
from pi_memory.hindsight.sync.outgoing import rendered
from pi_memory.model.errors import BadInput, Refused, TooLarge
from pi_memory.model.limits import LABEL_CHARS, LABELS, SETTINGS_BYTES, check_length, check_text
from pi_memory.model.sync import RECORD_DOCUMENT, Content, Source, SyncJob
from pi_memory.model.values import map_text, new_id, without_none
from pi_memory.retain import conversation
from pi_memory.text.secrets.scan import redact

T = TypeVar("T")

DOCUMENT_BYTES = 2_000_000
_CONTEXT_CHARS = 1_000
# A caller's tag with one of these would show its text to another scope.
SCOPE_TAGS = ("repo:", "scope:")


def text_job(
    connection: Connection,
    bank: Bank,
    source: Source,
    document_id: str,
    content: Content,
    *,
    context: str,
    tags: Sequence[str] = (),
    metadata: Mapping[str, str] = {},
    update_mode: str = "replace",
    **options: Any,
) -> SyncJob:
    """A cleaned retain with its full tag set and provenance. `options` are Hindsight's own."""
    engine = connection.engine
    if refuse_secret(check_document_id(document_id)).startswith(RECORD_DOCUMENT):
        raise Refused("That document belongs to a record, which changes only by patch.")
    _refuse_foreign_scopes(bank, options.get("observation_scopes"))
    content, context, metadata, options = map_text(
        (content, context, _without_secrets(metadata), msgspec.to_builtins(options)),
        engine.screen.clean,
    )
    if not rendered(content).strip():
        raise BadInput("Nothing is left to retain once recalled memory is taken out of it.")
    size = len(rendered(content).encode())
    if size > DOCUMENT_BYTES:
        raise TooLarge(f"{document_id} is over the limit of {DOCUMENT_BYTES:,} bytes. Split it up.")
    defaults = {
        "timestamp": engine.now().isoformat(),
        "entities": msgspec.to_builtins(connection.settings.entities),
        "observation_scopes": connection.observation_scopes(bank),
    }
    options = {name: value for name, value in defaults.items() if value} | without_none(options)
    return SyncJob(
        id=new_id("job"),
        scope=bank.scope,
        server=connection.settings.url,
        bank=bank.id,
        created_at=engine.now(),
        document_id=document_id,
        source=source,
        content=content,
        options=options | {"metadata": metadata | _provenance(connection, source)},
        context=context[:_CONTEXT_CHARS],
        tags=full_tags(engine, bank, tags),
        update_mode=update_mode,
        size=size,
    )


def cleaned(engine: Engine, messages: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Without those that held nothing but recalled memory."""
    kept = (map_text(message, engine.screen.clean) for message in messages)
    return [message for message in kept if message["content"].strip()]


def outbound(engine: Engine, value: T) -> T:
    """What a tool sends outside the queue. A secret is refused: a redacted rule would mislead."""
    try:
        text = msgspec.json.encode(value).decode()
    except (UnicodeEncodeError, RecursionError):
        raise BadInput("An argument is not valid text. Pass UTF-8.") from None
    check_length(text, SETTINGS_BYTES, "request")
    # Once as JSON, where a value stands beside the name that gives it away.
    refuse_secret(text)
    return map_text(value, lambda it: engine.screen.clean(refuse_secret(it)))


def refuse_record(engine: Engine, document_id: str) -> None:
    record = record_of(engine, document_id) if document_id.startswith(RECORD_DOCUMENT) else None
    if record and record.is_current:
        raise Refused(
            f"That document is the record {record.id}, which changes only by patch. "
            "A person can edit, deprecate or forget it."
        )


def _provenance(connection: Connection, source: Source) -> dict[str, str]:
    """The metadata that a caller cannot set."""
    return {
        "cwd": str(connection.place.cwd),
        "pi_session_file": conversation.current(connection.engine).transcript or "",
        "source": "pi-memory",
        "retainSource": source.value,
    }


def full_tags(engine: Engine, bank: Bank, tags: Sequence[str]) -> tuple[str, ...]:
    """Each write replaces the document's tags, so each carries them all."""
    if len(tags) > LABELS:
        raise TooLarge(f"There are more than {LABELS} tags. Keep fewer.")
    for tag in tags:
        check_text(tag, LABEL_CHARS, "tag")
    own = [engine.screen.clean(tag) for tag in tags if not tag.startswith(SCOPE_TAGS)]
    return tuple(dict.fromkeys(filter(None, ("source:pi", *bank.tags, *own))))


def deletion_job(connection: Connection, bank: Bank, document_id: str) -> SyncJob:
    return SyncJob(
        id=new_id("job"),
        scope=bank.scope,
        server=connection.settings.url,
        bank=bank.id,
        created_at=connection.engine.now(),
        document_id=refuse_secret(check_document_id(document_id)),
        source=Source.DELETION,
    )


def enqueue(engine: Engine, *jobs: SyncJob) -> None:
    with engine.write():
        engine.store.sync.jobs.enqueue(*jobs)


def _refuse_foreign_scopes(bank: Bank, scopes: str | list[list[str]] | None) -> None:
    """An observation is tagged with its scope, even with a tag that its fact lacks."""
    tags = {tag for scope in scopes for tag in scope} if isinstance(scopes, list) else set()
    if any(tag.startswith(SCOPE_TAGS) for tag in tags - set(bank.matching)):
        raise Refused(
            f"An observation scope would show the text to another project. Use {bank.tags[0]}."
        )


def _without_secrets(metadata: Mapping[str, str]) -> dict[str, str]:
    """Some values are known for secrets only by their names."""
    return {
        name: redact(f"{name}: {value}").removeprefix(f"{name}: ")
        for name, value in metadata.items()
    }

"""A record as a Hindsight document, and back."""

import hashlib
from typing import Any

import msgspec
from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.hindsight.api.client import bank_path
from pi_memory.hindsight.connection import Bank, Connection
from pi_memory.model.enums import Kind, Layer, RuleType, Status
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Scope
from pi_memory.model.sync import PULLED, RECORD_DOCUMENT, Link

RECORD_TAG = "kind:record"
_TERMS = "pi_memory"
# Without this, a guard is missing only as its sender never armed it, or is too old to know of it.
LOST_GUARDS = "lost_guards"
_PAGE = 500


class Terms(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All that travels beside a record's text. Confidence and evidence stay with each home."""

    layer: Layer = Layer.L2
    kind: Kind = Kind.INSTRUCTION
    rule_type: RuleType | None = None
    pinned: bool = False
    heading: str = ""
    tags: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    applies_when: tuple[str, ...] = ()
    does_not_apply_when: tuple[str, ...] = ()
    known_exceptions: tuple[str, ...] = ()
    branch: str | None = None
    paths: tuple[str, ...] = ()
    is_global: bool = False
    contested: bool = False
    # As plain JSON, so that one bad guard does not make the rest unreadable.
    guards: Any = None

    @property
    def fields(self) -> dict[str, Any]:
        """Those that are fields of a statement."""
        return {name: getattr(self, name) for name in _FIELDS}

    @property
    def conditional(self) -> bool:
        """Whether the text alone would claim more than the record does."""
        limits = (self.branch, self.paths, self.does_not_apply_when, self.known_exceptions)
        return self.contested or any(limits)

    def narrow(self, scope: Scope) -> Scope:
        return msgspec.structs.replace(scope, branch=self.branch, paths=self.paths)


_FIELDS = [name for name in Terms.__struct_fields__ if name in Statement.__struct_fields__]


class Listed(Struct, frozen=True):
    """A document as the server lists it. Only one that is fetched alone has its text."""

    id: str
    content_hash: str | None = None
    original_text: str | None = None
    document_metadata: dict[str, Any] | None = None
    tags: list[str] | None = None


class _Page(Struct):
    items: list[Listed]
    total: int


def listed(connection: Connection, bank: Bank, prefix: str) -> dict[str, Listed] | None:
    """The scope's documents whose ids start so. None if there is no such bank."""
    client, path = connection.client, bank_path(bank.id, "documents")
    query = {"q": prefix, "tags": bank.tags, "tags_match": "any_strict", "limit": _PAGE}
    found: dict[str, Listed] = {}
    offset = 0
    while (reply := client.find("GET", path, params=query | {"offset": offset})) is not None:
        page, known = client.shaped(reply, _Page), len(found)
        found |= {it.id: it for it in reversed(page.items)}
        offset += len(page.items)
        if offset >= page.total or len(found) == known:
            own = (it for it in found.values() if bank.owns(it.tags or bank.tags))
            return {it.id: it for it in own if it.id.startswith(prefix)}
    return None


def record_of(engine: Engine, document_id: str, link: Link | None = None) -> Record | None:
    """The record that a document stands for here, whichever machine wrote it first."""
    records, place = engine.store.records, engine.place
    if link and link.record_id:
        return records.get(link.record_id)
    found = records.all(place, id=document_id.removeprefix(RECORD_DOCUMENT))
    found += records.all(place, origin=PULLED + document_id)
    return found[-1] if found else None


def terms_of(record: Record) -> Terms:
    return Terms(
        **{name: getattr(record, name) for name in _FIELDS},
        branch=record.scope.branch,
        paths=record.scope.paths,
        is_global=record.scope.project is None,
        contested=record.status is Status.CONTESTED,
        guards=msgspec.to_builtins(list(record.guards)) or None,
    )


def has_lost_guards(engine: Engine, record: Record) -> bool:
    """A purge erases the versions that would tell."""
    now = {guard.trigger for guard in record.guards}
    past = (version.record for version in engine.store.ledger.history([record.id]))
    return any(it is None or {guard.trigger for guard in it.guards} - now for it in past)


def terms_in(metadata: dict[str, Any] | None) -> Terms | None:
    """None unless pi-memory wrote this metadata for a record."""
    try:
        return msgspec.json.decode((metadata or {})[_TERMS], type=Terms)
    except (KeyError, TypeError, ValueError, msgspec.DecodeError):
        return None


def metadata_of(record: Record, supersedes: list[str], lost_guards: bool) -> dict[str, str]:
    return ({LOST_GUARDS: "true"} if lost_guards else {}) | {
        "source": "pi-memory",
        "retainSource": "record",
        "record_id": record.id,
        "version": str(record.version),
        "trust_class": record.trust_class or "",
        "updated_at": record.updated_at.isoformat(),
        "supersedes": " ".join(supersedes),
        _TERMS: msgspec.json.encode(terms_of(record)).decode(),
    }


def content_hash(text: str) -> str:
    """As the server computes it."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def revision(text_hash: str, terms: Terms, key: str) -> str:
    """Keyed like a tombstone, since it may outlive a purge."""
    state = msgspec.json.encode((text_hash, terms))
    return hashlib.blake2b(state, key=bytes.fromhex(key), digest_size=12).hexdigest()


def revision_of(record: Record, key: str) -> str:
    return revision(content_hash(record.text), terms_of(record), key)

"""A record as a Hindsight document, and back."""

import hashlib
from typing import Any

import msgspec
from msgspec import Struct

from pi_memory.model.enums import Kind, Layer, RuleType, Status
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Scope

RECORD_TAG = "kind:record"
_TERMS = "pi_memory"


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


def terms_of(record: Record) -> Terms:
    return Terms(
        **{name: getattr(record, name) for name in _FIELDS},
        branch=record.scope.branch,
        paths=record.scope.paths,
        is_global=record.scope.project is None,
        contested=record.status is Status.CONTESTED,
    )


def terms_in(metadata: dict[str, Any] | None) -> Terms | None:
    """None unless pi-memory wrote this metadata for a record."""
    try:
        return msgspec.json.decode((metadata or {})[_TERMS], type=Terms)
    except (KeyError, TypeError, ValueError, msgspec.DecodeError):
        return None


def metadata_of(record: Record, supersedes: list[str]) -> dict[str, str]:
    return {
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

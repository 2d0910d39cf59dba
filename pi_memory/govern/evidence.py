"""Makes, keeps and erases evidence."""

import hashlib
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.enums import Polarity, Redaction, SourceKind, TrustClass
from pi_memory.model.evidence import Analysis, Citation, Evidence
from pi_memory.model.limits import EXCERPT_CHARS
from pi_memory.model.scope import Scope
from pi_memory.model.values import map_text


def new_evidence(
    engine: Engine,
    excerpt: str,
    *,
    source_kind: SourceKind,
    trust_class: TrustClass,
    source: str = "",
    scope: Scope | None = None,
    polarity: Polarity = Polarity.SUPPORTS,
    turn: str | None = None,
    cites: Sequence[Citation] = (),
    analysis: Analysis | None = None,
) -> Evidence:
    """Clean, bounded and addressed by its content. It is not stored until `keep` is called."""
    scope = scope or engine.place.scope
    excerpt, source, analysis = map_text(
        (excerpt, source, analysis), lambda text: _bounded(engine.screen.clean(text))
    )
    content = (scope, source_kind, trust_class, polarity, source, excerpt, turn, cites, analysis)
    return Evidence(
        id=f"ev_{hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:16]}",
        scope=scope,
        created_at=engine.now(),
        source_kind=source_kind,
        trust_class=trust_class,
        excerpt=excerpt,
        source=source,
        polarity=polarity,
        turn=turn,
        cites=tuple(cites),
        analysis=analysis,
    )


def keep(engine: Engine, evidence: Evidence) -> Evidence:
    """Store evidence, once. Evidence that was deleted stays deleted."""
    with engine.write():
        if stored := engine.store.evidence.get(evidence.id):
            return stored
        engine.store.evidence.add(evidence)
    return evidence


def erased(evidence: Evidence, redaction: Redaction) -> Evidence:
    return replace(
        evidence, excerpt="", source="", turn=None, cites=(), analysis=None, redaction=redaction
    )


def _bounded(text: str) -> str:
    """Cut between sentences where possible: half of one would escape a later purge."""
    if len(text) <= EXCERPT_CHARS:
        return text
    start = text[:EXCERPT_CHARS]
    end = max(start.rfind(mark) for mark in (". ", "\n", "。"))
    return start[: end + 1].rstrip() if end > EXCERPT_CHARS // 4 else start

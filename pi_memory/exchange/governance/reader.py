"""Reads a pi-governance bundle into the rows of the system that defined it."""

from datetime import datetime
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from pi_memory.exchange.json_rows import elements, readable_rows, row
from pi_memory.exchange.pi import rows as pi

T = TypeVar("T")

FORMAT = "pi-governance"
SCHEMA_VERSION = 1
LAYERS = {"l1_identity": "L1", "l2_playbook": "L2"}
CANDIDATE_STATUSES = {"proposed": "new", "applied": "patched", "rejected": "rejected"}

_SESSION_LAYER = "l3_session"


class _Scope(Struct):
    level: str = "global"
    key: str | None = None


class _Reference(Struct):
    kind: str = ""
    uri: str = ""
    note: str = ""


class _Verification(Struct):
    review: pi.PiReview | None = None
    stability: str = ""


class _Claim(pi.PiStatement, kw_only=True):
    """A record, or what the format calls a patch: a candidate."""

    claim: str
    status: str = ""
    rule_type: str = ""
    project: str | None = None
    scope: _Scope | None = None
    domains: pi.Labels = ()
    evidence: tuple[_Reference, ...] = ()
    updated_at: datetime | None = None
    valid_from: datetime | None = None
    valid_to: datetime | None = None
    supersedes: pi.Labels = ()
    superseded_by: pi.Labels | str = ()
    verification: _Verification | None = None


def read_governance(members: dict[str, msgspec.Raw], here: str, problems: list[str]) -> pi.PiStore:
    """`here` names the project of a candidate without one, since the format drops its scope."""

    def rows(member: str, kind: type[T]) -> list[T]:
        return readable_rows(elements(members, member), kind, problems)

    claims = rows("records", _Claim)
    exported_at = msgspec.json.decode(members.get("exported_at", b"null"))
    when = row(msgspec.json.encode({"text": "", "created_at": exported_at}), pi.PiNote).created_at
    project = str(msgspec.json.decode(members.get("project", b"null")) or here)
    return pi.PiStore(
        records=[_record(claim) for claim in claims if claim.layer.lower() != _SESSION_LAYER],
        candidates=[_candidate(claim, project, when) for claim in rows("patches", _Claim)],
        evidence=rows("evidence", pi.PiEvidence),
        tombstones=rows("tombstones", pi.PiTombstone),
        inquiries=rows("inquiries", pi.PiInquiry),
        reinforcements=rows("reinforcement", pi.PiReinforcement),
        notes=rows("sessions", pi.PiNote)
        + [
            pi.PiNote(text=claim.claim, created_at=claim.created_at, project=claim.project)
            for claim in claims
            if claim.layer.lower() == _SESSION_LAYER
        ],
    )


def _record(claim: _Claim) -> pi.PiRecord:
    checked, later = claim.verification or _Verification(), claim.superseded_by
    return pi.PiRecord(
        **_shared(claim),
        statement=claim.claim,
        # What the format calls tombstoned was only deprecated where it came from.
        status={"tombstoned": "deprecated", "": "active"}.get(claim.status.lower(), claim.status),
        scope=_scope(claim, None),
        evidence=tuple(
            pi.PiReference(type=it.kind, ref=it.uri, note=it.note) for it in claim.evidence
        ),
        stability=checked.stability,
        review=checked.review,
        updated_at=claim.updated_at,
        valid_from=claim.valid_from,
        valid_to=claim.valid_to,
        supersedes=claim.supersedes,
        superseded_by=(later,) if isinstance(later, str) else later,
    )


def _candidate(claim: _Claim, project: str, when: datetime) -> pi.PiCandidate:
    statuses = CANDIDATE_STATUSES | {"deferred": "new", "": "new"}
    if claim.created_at == pi.UNDATED:
        claim.created_at = when
    return pi.PiCandidate(
        **_shared(claim),
        text=claim.claim,
        status=statuses.get(claim.status.lower(), claim.status),
        scope=_scope(claim, project),
    )


def _shared(claim: _Claim) -> dict[str, Any]:
    fields = {name: getattr(claim, name) for name in pi.PiStatement.__struct_fields__}
    layer = LAYERS.get(claim.layer.lower(), claim.layer)
    return fields | {"layer": layer, "rule_type": claim.rule_type}


def _scope(claim: _Claim, project: str | None) -> pi.PiScope:
    if claim.scope is None:
        project = claim.project or project
        return pi.PiScope(type="project" if project else "global", project=project)
    level, key = claim.scope.level, claim.scope.key
    domains = claim.domains or ((key,) if key and level.lower() == "domain" else ())
    return pi.PiScope(type=level, project=key or claim.project, domains=domains)

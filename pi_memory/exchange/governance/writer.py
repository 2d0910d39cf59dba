"""Writes a pi-governance bundle. What the format has no place for goes in fields of our own."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from importlib.metadata import version
from typing import Any

from pi_memory.exchange.bundle import Bundle, document
from pi_memory.exchange.governance import reader
from pi_memory.exchange.pi.rows import DELETED_TEXT
from pi_memory.exchange.pi.to_bundle import slug
from pi_memory.model.enums import Kind, RuleType, SourceKind, Status
from pi_memory.model.evidence import Evidence, Reinforcement
from pi_memory.model.inbox import Candidate, Inquiry
from pi_memory.model.notes import Note
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Scope
from pi_memory.model.tombstone import Tombstone
from pi_memory.model.values import without_none

Row = dict[str, Any]

_NAMESPACE = "default"
_SUMMARY_CHARS = 300
_LAYERS = {ours: theirs for theirs, ours in reader.LAYERS.items()}
_CANDIDATE_STATUSES = {ours: theirs for theirs, ours in reader.CANDIDATE_STATUSES.items()}
_STATUSES = {Status.DEPRECATED: "tombstoned", Status.PROMOTED: "active"}
_CLASSES = {
    RuleType.PREFERENCE: "preference",
    RuleType.PREFER_PATTERN: "preference",
    RuleType.CORRECTION: "correction",
    RuleType.AVOID_PATTERN: "correction",
    RuleType.ARCHITECTURE: "requirement",
    RuleType.CONVENTION: "requirement",
}
_EVIDENCE_KINDS = {SourceKind.TEST_RESULT: "test", SourceKind.FILE: "file"}
_SOURCE_KINDS = {
    SourceKind.CONVERSATION: "session_text",
    SourceKind.TEST_RESULT: "codebase_analysis",
}


def to_governance(bundle: Bundle, now: datetime) -> str:
    writer = _Writer(bundle)
    checked = ["*"] if bundle.redacted else []
    left_out = ["sessions", "evidence.source_excerpt", "evidence.source_summary"]
    return document(
        {
            "schema_version": reader.SCHEMA_VERSION,
            "format": reader.FORMAT,
            "producer": {"name": "pi-memory", "version": version("pi-memory")},
            "exported_at": now,
            "redacted": bundle.redacted,
            "namespace": _NAMESPACE,
            "all_namespaces": False,
            "project": None,
            "records": _rows(map(writer.record, bundle.records)),
            "patches": _rows(map(writer.candidate, bundle.candidates)),
            "evidence": _rows(map(writer.evidence, bundle.evidence)),
            "inquiries": _rows(map(writer.inquiry, bundle.inquiries)),
            "sessions": _rows(map(writer.session, bundle.notes)),
            "reinforcement": _rows(map(_reinforcement, bundle.reinforcements)),
            "events": [],
            "tombstones": [_tombstone(row) for row in bundle.tombstones if row.record_id],
            "redaction": {
                "enabled": bundle.redacted,
                "fields_checked": checked,
                "fields_redacted": left_out if bundle.redacted else [],
                "notes": [],
            },
        }
    )


class _Writer:
    def __init__(self, bundle: Bundle) -> None:
        # The format knows a project only by its name, and two may have the same one.
        names = {project.id: project.name for project in bundle.projects}
        taken = Counter(slug(project.name) for project in bundle.projects)
        self._names: dict[str | None, str] = {
            id_: slug(name if taken[slug(name)] == 1 else f"{name} {id_[-6:]}")
            for id_, name in names.items()
        }
        self._evidence = {evidence.id: evidence for evidence in bundle.evidence}
        self._supported: dict[str, list[str]] = defaultdict(list)
        for record in bundle.records:
            for evidence_id in record.evidence_ids:
                self._supported[evidence_id].append(record.id)
        self._days: Counter[str] = Counter()

    def record(self, record: Record) -> Row:
        evidence = [self._evidence[id_] for id_ in record.evidence_ids if id_ in self._evidence]
        source_kind = _SOURCE_KINDS.get(evidence[0].source_kind) if evidence else None
        untyped = "observation" if record.kind is Kind.EVENT else "workflow"
        review = {
            "cadence_days": record.review_days or 90,
            "next_review": f"{record.review_at or record.updated_at:%Y-%m-%d}",
            "change_condition": record.change_condition or "A later instruction disagrees.",
        }
        return (
            {"id": record.id, "namespace": _NAMESPACE}
            | self._statement(record)
            | {
                "claim": DELETED_TEXT if record.is_purged else record.text,
                "class": _CLASSES.get(record.rule_type, "workflow")
                if record.rule_type
                else untyped,
                "status": _STATUSES.get(record.status, record.status),
                "durability": "unknown",
                "source_kind": source_kind or "unknown",
                "evidence": [_reference(it) for it in evidence],
                "created_at": record.created_at,
                "updated_at": record.updated_at,
                "valid_from": record.valid_from,
                "valid_to": record.valid_to,
                "supersedes": record.supersedes,
                "superseded_by": record.superseded_by,
                "verification": {"review": review, "stability": record.stability},
                "guards": record.guards or None,
            }
        )

    def candidate(self, candidate: Candidate) -> Row:
        return (
            {"id": candidate.id, "operation": "propose_record"}
            | self._statement(candidate)
            | {
                "status": _CANDIDATE_STATUSES[candidate.status],
                "candidate_id": candidate.id,
                "target_id": candidate.replaces,
                "guards": candidate.guard and [candidate.guard],
                "created_at": candidate.created_at,
            }
        )

    def evidence(self, evidence: Evidence) -> Row:
        run = evidence.analysis
        analysis = run and {
            "source_kind": SourceKind.CODEBASE_ANALYSIS,
            "tool": run.tool,
            "timestamp": evidence.created_at,
            "analysis_kind": run.kind,
            "command": run.command,
            "exit_code": run.exit_code,
            "file_path": run.file,
            "symbol": run.symbol,
            "tool_version": run.tool_version,
        }
        return {
            "id": evidence.id,
            "resource_id": f"user:{evidence.scope.resource}",
            "profile_id": self._profile(evidence.scope) or f"user:{evidence.scope.resource}",
            "created_at": evidence.created_at,
            "source_kind": evidence.source_kind,
            "source_summary": evidence.excerpt[:_SUMMARY_CHARS],
            "source_excerpt": evidence.excerpt or None,
            "source_ref": evidence.source or None,
            "trust_class": evidence.trust_class,
            "polarity": evidence.polarity,
            "redaction_status": evidence.redaction,
            "related_memory_ids": self._supported[evidence.id],
            "codebase_analysis": without_none(analysis) if analysis else None,
        }

    def inquiry(self, inquiry: Inquiry) -> Row:
        is_answer = inquiry.settled_by and inquiry.settled_by.startswith("mem_")
        return {
            "id": inquiry.id,
            "profile_id": self._profile(inquiry.scope),
            "question": inquiry.question,
            "context": inquiry.context,
            "tags": inquiry.tags,
            "sessions_touched": [],
            "first_seen": inquiry.created_at,
            "last_seen": inquiry.updated_at,
            "status": inquiry.status,
            "priority": inquiry.priority,
            "related_memory_ids": inquiry.record_ids,
            "related_evidence_ids": inquiry.evidence_ids,
            "answer_memory_id": inquiry.settled_by if is_answer else None,
        }

    def session(self, note: Note) -> Row:
        self._days[day := note.day.isoformat()] += 1
        return {
            "id": f"daily_{day}_{self._days[day]}",
            "namespace": _NAMESPACE,
            "profile_id": self._profile(note.scope),
            "project": self._names.get(note.scope.project),
            "layer": "l3_session",
            "text": note.text,
            "created_at": note.created_at,
            "source_kind": "daily_log",
        }

    def _statement(self, statement: Statement) -> Row:
        scope, project = statement.scope, self._names.get(statement.scope.project)
        level = "project" if project else "domain" if statement.domains else "global"
        own = ("heading", "pinned", "domains", "applies_when", "does_not_apply_when")
        ours = {name: getattr(statement, name) for name in (*own, "known_exceptions")}
        ours |= {"paths": scope.paths, "branch": scope.branch, "thread": scope.thread}
        return {
            "profile_id": self._profile(scope),
            "project": project,
            "layer": _LAYERS[statement.layer],
            "claim": statement.text,
            "memory_kind": statement.kind,
            "rule_type": statement.rule_type,
            "trust_class": statement.trust_class or "unknown",
            "confidence": statement.confidence,
            "evidence_ids": statement.evidence_ids,
            "scope": {"level": level, "key": project or next(iter(statement.domains), None)},
            "tags": statement.tags,
        } | {name: value for name, value in ours.items() if value}

    def _profile(self, scope: Scope) -> str | None:
        return f"project:{self._names[scope.project]}" if scope.project in self._names else None


def _reference(evidence: Evidence) -> Row:
    return {
        "schema_version": reader.SCHEMA_VERSION,
        "kind": _EVIDENCE_KINDS.get(evidence.source_kind, "conversation"),
        "uri": evidence.id,
        "note": evidence.source,
        "trust_class": evidence.trust_class,
        "durability": "unknown",
        "source_kind": _SOURCE_KINDS.get(evidence.source_kind, "unknown"),
    }


def _reinforcement(event: Reinforcement) -> Row:
    return {
        "id": event.id,
        "memory_id": event.record_id,
        "timestamp": event.created_at,
        "outcome": event.outcome,
        "thread_id": event.thread,
        "evidence_id": event.evidence_id,
        "notes": event.note or None,
    }


def _tombstone(tombstone: Tombstone) -> Row:
    """By id alone. Marks and their key never leave in this format."""
    return {
        "id": tombstone.id,
        "deleted_record_id": tombstone.record_id,
        "deleted_at": tombstone.created_at,
        "deletion_mode": tombstone.mode,
        "deletion_reason": tombstone.reason,
        "content_removed": True,
    }


def _rows(rows: Iterable[Row]) -> list[Row]:
    return [without_none(row) for row in rows]

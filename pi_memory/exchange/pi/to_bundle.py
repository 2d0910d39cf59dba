"""Turns the rows of pi-persistent-intelligence into a bundle. Its claims stay as they are."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from enum import StrEnum
from typing import Any, TypeVar

from msgspec.structs import replace

from pi_memory.exchange.bundle import Bundle, KnownProject
from pi_memory.exchange.guards import Keep
from pi_memory.exchange.pi import rows as pi
from pi_memory.govern.evidence import erased
from pi_memory.judge.worth.kind import classify
from pi_memory.model import enums
from pi_memory.model.enums import DeletionMode, Redaction, SourceKind, Status, TrustClass
from pi_memory.model.errors import BadInput
from pi_memory.model.evidence import Analysis, Evidence, Reinforcement
from pi_memory.model.inbox import Candidate, Inquiry
from pi_memory.model.notes import Note, ScratchpadItem
from pi_memory.model.record import PURGED_TEXT, Record
from pi_memory.model.scope import Scope
from pi_memory.model.tombstone import Tombstone
from pi_memory.model.values import new_id
from pi_memory.retain.notes import DECISION
from pi_memory.text.marks import mark, part_marks
from pi_memory.text.normalise import NORMALISER
from pi_memory.text.secrets.scan import redact

E = TypeVar("E", bound=StrEnum)
R = TypeVar("R", bound=pi.PiStatement)
T = TypeVar("T")

# Evidence that a record only points to, such as `daily/2026-03-02.md`, has an id that starts so.
REFERENCE = "ev_ref_"

_AS_THEY_ARE = (
    *("confidence", "pinned", "heading", "tags"),
    *("applies_when", "does_not_apply_when", "known_exceptions"),
)
_SOURCE_KINDS = {
    "artifact": SourceKind.FILE,
    "source": SourceKind.FILE,
    "test": SourceKind.TEST_RESULT,
    "url": SourceKind.EXTERNAL_DOCUMENT,
}


def bundle_of(store: pi.PiStore, now: datetime, problems: list[str], keep: Keep) -> Bundle:
    return _Reading(store, problems, keep).bundle(now)


def slug(name: str) -> str:
    """How it names a project after its folder."""
    return re.sub(r"[\W_]+", "-", redact(name).casefold()).strip("-") or "project"


class _Reading:
    def __init__(self, store: pi.PiStore, problems: list[str], keep: Keep) -> None:
        self._keep = keep
        self._store = store
        self._problems = problems
        self._projects: dict[str, KnownProject] = {}
        self._rows = {row.id: row for row in store.evidence}
        self._related: dict[str, list[str]] = defaultdict(list)
        for row in store.evidence:
            for record_id in row.related_memory_ids:
                self._related[record_id].append(row.id)
        self._evidence: dict[str, Evidence] = {}
        self._graves = {row.deleted_record_id: row for row in store.tombstones}
        self._purged = purged_ids(store)
        self._key = os.urandom(32).hex()

    def bundle(self, now: datetime) -> Bundle:
        store = self._store
        records = {record.id: record for record in self._each(self._record, store.records)}
        candidates = self._each(lambda row: self._candidate(row, records), store.candidates)
        for row in store.evidence:
            if _evidence_id(row.id) not in self._evidence:
                is_purged = not self._purged.isdisjoint(row.related_memory_ids)
                self._row_of_evidence(row, self._scope(_project_of(row.profile_id)), is_purged)
        inquiries = [self._inquiry(row) for row in store.inquiries]
        notes = [self._note(row) for row in store.notes]
        return Bundle(
            projects=list(self._projects.values()),
            records=list(records.values()),
            evidence=list(self._evidence.values()),
            candidates=candidates,
            inquiries=inquiries,
            reinforcements=[_reinforcement(row) for row in store.reinforcements],
            tombstones=self._tombstones(records),
            notes=notes,
            scratchpad=[
                ScratchpadItem(id=new_id("item"), scope=Scope(), created_at=now, text=it, done=done)
                for it, done in store.scratchpad
            ],
        )

    def _each(self, convert: Callable[[R], T], rows: Iterable[R]) -> list[T]:
        found = []
        for row in rows:
            try:
                found.append(convert(row))
            except BadInput as error:
                self._problems.append(f"{redact(row.id)[:80]} was skipped: {error}")
        return found

    def _record(self, row: pi.PiRecord) -> Record:
        where, review = row.scope or pi.PiScope(), row.review or pi.PiReview()
        scope = self._scope(_project_in(where, row), row)
        references = [*row.evidence, *_vault_reference(row)]
        fields = self._statement(row, row.statement, row.rule_type, scope, references)
        status = Status.DELETED if row.id in self._graves else _member(Status, row.status)
        if row.id in self._purged:
            fields["text"], status = PURGED_TEXT, Status.DELETED
        return Record(
            **fields,
            domains=where.domains,
            status=status,
            updated_at=row.updated_at or row.created_at,
            stability=_member(enums.Stability, row.stability, enums.Stability.LOW),
            review_at=review.next_review,
            review_days=review.cadence_days,
            change_condition=review.change_condition,
            valid_from=row.valid_from,
            valid_to=row.valid_to,
            supersedes=row.supersedes,
            superseded_by=row.superseded_by,
            guards=tuple(self._keep(row.id, row.guards)),
        )

    def _candidate(self, row: pi.PiCandidate, records: dict[str, Record]) -> Candidate:
        record = records.get(_record_id_of(row))
        scope = record.scope if record else self._scope(self._project_of_candidate(row), row)
        references = [pi.PiReference(ref=ref) for ref in row.evidence_refs if ref in self._rows]
        row = replace(
            row,
            trust_class=row.primary_trust_class or row.trust_class,
            applies_when=row.proposed_applies_when or row.applies_when,
            does_not_apply_when=row.proposed_does_not_apply_when or row.does_not_apply_when,
            known_exceptions=row.proposed_known_exceptions or row.known_exceptions,
        )
        replaced = (tag.partition(":")[2] for tag in row.tags if tag.startswith("supersedes:"))
        return Candidate(
            **self._statement(row, row.text, row.rule_type, scope, references),
            source="import",
            status=_member(enums.CandidateStatus, row.status),
            durability=_member(enums.Durability, row.durability_signal, enums.Durability.UNKNOWN),
            replaces=next(replaced, None),
            guard=next(iter(self._keep(row.id, row.guards)), None),
            worth_score=row.worth_score,
            record_id=record.id if record else None,
        )

    def _project_of_candidate(self, row: pi.PiCandidate) -> str | None:
        if row.scope:
            return _project_in(row.scope, row)
        if row.durability_signal == enums.Durability.USER_GLOBAL:
            return None
        cwd = row.source and row.source.cwd
        name = _project_of(row.profile_id) or (cwd and re.split(r"[\\/]", cwd.rstrip("\\/"))[-1])
        if name and cwd:
            self._store.folders.setdefault(slug(name), cwd)
        return name or None

    def _statement(
        self,
        row: pi.PiStatement,
        text: str,
        rule_type: str,
        scope: Scope,
        references: list[pi.PiReference],
    ) -> dict[str, Any]:
        named = (*(it.ref for it in references), *row.evidence_ids, *self._related.get(row.id, ()))
        rows = [self._rows[id_] for id_ in dict.fromkeys(named) if id_ in self._rows]
        evidence = [self._row_of_evidence(it, scope, row.id in self._purged) for it in rows]
        if row.id not in self._purged:
            evidence += [
                self._reference(it, row, scope) for it in references if it.ref not in self._rows
            ]
        claims = (row.trust_class, *(it.trust_class for it in rows))
        trust = [_member(TrustClass, it) for it in claims if _folded(it) in list(TrustClass)]
        has_type = _folded(rule_type) in list(enums.RuleType)
        return {
            "id": row.id,
            "created_at": row.created_at,
            "origin": f"pi:{row.id}:{row.created_at:%Y-%m-%d}",
            "text": text.strip(),
            "scope": scope,
            "layer": _member(enums.Layer, row.layer),
            "kind": _member(enums.Kind, row.memory_kind, classify(text)[0]),
            "rule_type": _member(enums.RuleType, rule_type) if has_type else None,
            "trust_class": next(iter(trust), None),
            "evidence_ids": tuple(dict.fromkeys(it.id for it in evidence)),
        } | {name: getattr(row, name) for name in _AS_THEY_ARE}

    def _row_of_evidence(self, row: pi.PiEvidence, scope: Scope, purged: bool = False) -> Evidence:
        run = row.codebase_analysis
        evidence = self._evidence.get(_evidence_id(row.id)) or Evidence(
            id=_evidence_id(row.id),
            scope=scope,
            created_at=row.created_at,
            source_kind=_member(SourceKind, row.source_kind, SourceKind.CONVERSATION),
            trust_class=_member(TrustClass, row.trust_class, TrustClass.AGENT_INFERENCE),
            excerpt=row.source_excerpt or row.source_summary,
            source=row.source_file or row.source_ref or row.source_tool,
            polarity=_member(enums.Polarity, row.polarity, enums.Polarity.SUPPORTS),
            redaction=_member(Redaction, row.redaction_status, Redaction.NONE),
            analysis=None if run is None else _analysis(run),
        )
        if purged or evidence.redaction is Redaction.DELETED:
            evidence = erased(evidence, Redaction.DELETED)
        self._evidence[evidence.id] = evidence
        return evidence

    def _reference(self, reference: pi.PiReference, row: pi.PiStatement, scope: Scope) -> Evidence:
        name = f"{row.id} {row.created_at} {reference.ref} {reference.note}"
        kind = _SOURCE_KINDS.get(reference.type, SourceKind.CONVERSATION)
        evidence = Evidence(
            id=REFERENCE + hashlib.sha256(name.encode()).hexdigest()[:12],
            scope=scope,
            created_at=row.created_at,
            source_kind=_member(SourceKind, reference.type, kind),
            trust_class=TrustClass.AGENT_INFERENCE,
            excerpt=reference.note,
            source=reference.ref,
        )
        return self._evidence.setdefault(evidence.id, evidence)

    def _tombstones(self, records: dict[str, Record]) -> list[Tombstone]:
        """The source forgets by id. Marks made of whatever text it left make that hold by text."""
        wordings: dict[str, list[str]] = defaultdict(list)
        for record_id, texts in self._store.leftovers.items():
            wordings[record_id] += texts
        for row in self._store.records:
            wordings[row.id].append(row.statement)
        for candidate in self._store.candidates:
            if _record_id_of(candidate) in self._purged:
                wordings[_record_id_of(candidate)].append(candidate.text)
        unmarked = {
            record.id: pi.PiTombstone(
                id=f"tomb_{record.id}", deleted_record_id=record.id, deleted_at=record.updated_at
            )
            for record in records.values()
            if record.status is Status.DELETED
        }
        return [
            self._tombstone(row, records.get(record_id), wordings[record_id])
            for record_id, row in (unmarked | self._graves).items()
        ]

    def _tombstone(self, row: pi.PiTombstone, record: Record | None, texts: list[str]) -> Tombstone:
        is_purge = row.deleted_record_id in self._purged
        texts = [text for text in texts if text != pi.DELETED_TEXT]
        marks = dict.fromkeys(mark(text, self._key) for text in texts)
        return Tombstone(
            id=row.id,
            scope=record.scope if record else Scope(),
            created_at=row.deleted_at,
            mode=DeletionMode.PRIVACY_PURGE if is_purge else DeletionMode.AUDIT_PRESERVING,
            reason=_member(enums.DeletionReason, row.deletion_reason, enums.DeletionReason.OTHER),
            record_id=row.deleted_record_id,
            origin=record.origin if record else None,
            key=self._key,
            normaliser=NORMALISER,
            marks=tuple(it for it in marks if it.words),
            part_marks=part_marks(texts, (), self._key) if is_purge else (),
        )

    def _inquiry(self, row: pi.PiInquiry) -> Inquiry:
        return Inquiry(
            id=row.id,
            scope=self._scope(_project_of(row.profile_id)),
            question=row.question,
            context=row.context,
            created_at=row.first_seen,
            updated_at=row.last_seen or row.first_seen,
            status=_member(enums.InquiryStatus, row.status, enums.InquiryStatus.OPEN),
            priority=_member(enums.Level, row.priority, enums.Level.MEDIUM),
            tags=row.tags,
            record_ids=row.related_memory_ids,
            evidence_ids=tuple(map(_evidence_id, row.related_evidence_ids)),
            settled_by=row.answer_memory_id,
        )

    def _note(self, row: pi.PiNote) -> Note:
        return Note(
            id=new_id("note"),
            scope=self._scope(row.project),
            created_at=row.created_at,
            text=row.text.strip(),
            decision=bool(DECISION.search(row.text)),
        )

    def _scope(self, project: str | None, row: pi.PiStatement | None = None) -> Scope:
        scope = Scope(paths=row.paths, branch=row.branch, thread=row.thread) if row else Scope()
        if project is None:
            return scope
        name = slug(project)
        id_ = f"prj_{hashlib.sha256(f'pi:{name}'.encode()).hexdigest()[:12]}"
        folder = self._store.folders.get(name)
        aliases = (("path", folder),) if folder else ()
        self._projects[name] = KnownProject(id=id_, name=name, aliases=aliases)
        return replace(scope, project=id_)


def purged_ids(store: pi.PiStore) -> set[str]:
    named = (
        it for it in store.tombstones if _folded(it.deletion_mode) == DeletionMode.PRIVACY_PURGE
    )
    emptied = (record.id for record in store.records if record.statement == pi.DELETED_TEXT)
    return {*(it.deleted_record_id for it in named), *emptied}


def _record_id_of(row: pi.PiCandidate) -> str:
    return f"mem_{row.id.removeprefix('cap_')}"


def _evidence_id(id_: str) -> str:
    return f"ev_{id_.removeprefix('ev_')}"


def _project_of(profile_id: str | None) -> str | None:
    kind, _, name = (profile_id or "").partition(":")
    return name if kind == "project" and name else None


def _project_in(scope: pi.PiScope, row: pi.PiStatement) -> str | None:
    """A project's rule must not become everyone's for want of a name, or through a misspelling."""
    if _folded(scope.type) in ("global", "domain"):
        return None
    return scope.project or _project_of(row.profile_id) or "unnamed"


def _vault_reference(row: pi.PiRecord) -> list[pi.PiReference]:
    return [pi.PiReference(type="url", ref=row.vault_ref)] if row.vault_ref else []


def _analysis(run: pi.PiAnalysis) -> Analysis:
    return Analysis(
        tool=run.tool,
        kind=run.analysis_kind,
        command=run.command,
        exit_code=run.exit_code,
        file=run.file_path,
        symbol=run.symbol,
        tool_version=run.tool_version,
    )


def _reinforcement(row: pi.PiReinforcement) -> Reinforcement:
    return Reinforcement(
        id=row.id,
        record_id=row.memory_id,
        created_at=row.timestamp,
        outcome=_member(enums.Outcome, row.outcome, enums.Outcome.NEUTRAL_EXPOSURE),
        thread=row.thread_id,
        evidence_id=row.evidence_id and _evidence_id(row.evidence_id),
        note=row.notes,
    )


def _member(kind: type[E], value: str, default: E | None = None) -> E:
    """In any case. Without a default, a value that is not one of them is an error."""
    found = next((it for it in kind if it.lower() == _folded(value)), default)
    if found is None:
        raise BadInput(f"{redact(value)[:40]!r} is not one of: {', '.join(kind)}.")
    return found


def _folded(value: str) -> str:
    return value.strip().lower()

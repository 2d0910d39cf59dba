"""Gathers the findings into one report and one proposed patch."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any, ClassVar

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.evidence import keep
from pi_memory.govern.patches.propose import new_record, op_on
from pi_memory.model.enums import CandidateStatus, OpKind
from pi_memory.model.patch import Op
from pi_memory.model.wording import age, count
from pi_memory.reflect.maintenance.ageing import ageing
from pi_memory.reflect.maintenance.drift import drift
from pi_memory.reflect.maintenance.finding import Concern, Finding
from pi_memory.reflect.maintenance.guards import guards, sparing_guards
from pi_memory.reflect.maintenance.overlap import overlap
from pi_memory.reflect.maintenance.recommendation import Recommendation, item_of, recommend
from pi_memory.reflect.proposal import keep_proposed, pending_positions
from pi_memory.reflect.report import Item, Outline, Report, command, sections
from pi_memory.reflect.survey import Survey

_CONFIRM = "`pi-memory reinforce ID`"
HEADINGS = {
    Concern.CONFLICT: (
        "In conflict",
        "Say which holds. If a file has the outdated rule, correct it too, as agents read it.",
    ),
    Concern.POSSIBLE_CONFLICT: (
        "Do both of these hold?",
        "These only look as if they might conflict. The patch does nothing about them.",
    ),
    Concern.CORRECTED: ("Corrected in use", f"Replace each, or stand by it with {_CONFIRM}."),
    Concern.REPEATED: (
        "You keep repeating",
        f"A guard stops the call that breaks a rule. To do without, use {_CONFIRM}.",
    ),
    Concern.GUARD_FIRES_OFTEN: (
        "Guards that fire all the time",
        f"The command lists the calls. Narrow or remove each guard, or keep it with {_CONFIRM}.",
    ),
    Concern.RULE_DROPPED: (
        "No longer in their file",
        f"Retire each, or take the file's new wording. To keep one as your own, use {_CONFIRM}.",
    ),
    Concern.CITATION_GONE: (
        "Cited code is gone",
        "Retire each, or cite other code with `pi-memory edit ID --clear cites --cite PATH`.",
    ),
    Concern.CITATION_MOVED: ("Cited code has moved", "The patch follows each rename."),
    Concern.CITATION_CHANGED: (
        "Cited code has changed",
        "Read the code. If the record still holds, the command cites it as it is now.",
    ),
    Concern.EXPIRED: ("Expired", "Recall leaves these out already."),
    Concern.DUPLICATE: ("Said twice", "One record is enough for each."),
    Concern.REVIEW_DUE: (
        "Due for review",
        "Confirm each that still holds, and retire the rest with `pi-memory deprecate ID`.",
    ),
    Concern.NEVER_RECALLED: ("Not being recalled", f"Retire each, or keep it with {_CONFIRM}."),
    Concern.OLD_CANDIDATE: (
        "Waiting in the inbox",
        "Approve each, or turn it down with `pi-memory reject ID`.",
    ),
    Concern.REINFORCED: ("Confirmed in use", "The patch gives each the standing that it earned."),
}
_RETIRING = (OpKind.DEPRECATE, OpKind.SUPERSEDE)
_EFFECTS = {
    Concern.CONFLICT: "turn both rules of each into warnings, until you say which holds",
    Concern.CORRECTED: "mark each as unstable, or as contested from your second correction",
    Concern.RULE_DROPPED: "retire each, or replace it by its file's new wording",
    Concern.CITATION_GONE: "retire each",
    Concern.CITATION_MOVED: "use the new paths",
    Concern.EXPIRED: "retire each",
    Concern.DUPLICATE: "keep one record for each, with the sources of both",
    Concern.REVIEW_DUE: "lower the confidence of each",
    Concern.REINFORCED: "raise the standing of each",
}


class Maintenance(Report, frozen=True, kw_only=True):
    NAME: ClassVar[str] = "maintain"

    records_checked: int
    recommendations: tuple[Recommendation, ...]
    patch_id: str | None
    unjudged_pairs: int = 0
    # Guesses that were not put as questions, which `--thorough` does.
    unasked_questions: int = 0

    def outline(self) -> Outline:
        found = len(self.recommendations)
        checked = count(self.records_checked, "record")
        summary = f"{count(found, 'finding')} in {checked}."
        by_kind = (
            (*HEADINGS[kind], [item_of(it) for it in self.recommendations if it.kind is kind])
            for kind in Concern
        )
        return Outline(
            title="Maintenance",
            summary=summary if found else f"Nothing needs attention in {checked}.",
            sections=sections(*by_kind, ("Next", "", self._next_steps())),
        )

    def _next_steps(self) -> Iterator[Item]:
        if self.patch_id:
            changes = count(len({it.op for it in self.recommendations if it.op}), "change")
            yield Item(
                text=f"{self.patch_id} proposes {changes}. No record changes until you apply it.",
                details=tuple(self._effects()),
                command=command("patch", "apply", self.patch_id),
            )
        if self.unasked_questions:
            waiting = count(self.unasked_questions, "more pair")
            yield Item(
                text=f"{waiting} of records may overlap, mostly by saying one thing in two ways.",
                command=command("maintain", "--thorough"),
            )
        if self.unjudged_pairs:
            yield Item(
                text=f"{count(self.unjudged_pairs, 'pair')} of less similar records were skipped.",
                command=command("maintain", "--thorough"),
            )

    def _effects(self) -> Iterator[str]:
        proposed = Counter(it.kind for it in self.recommendations if it.op)
        for kind, times in proposed.items():
            yield f"{HEADINGS[kind][0]}: {times:,}. It would {_EFFECTS[kind]}."


def maintain(engine: Engine, *, thorough: bool = False) -> Maintenance:
    survey = Survey(engine)
    drifting = list(drift(survey))
    dropped = {it.record.id for it in drifting if it.concern is Concern.RULE_DROPPED}
    overlaps = overlap(survey, dropped, thorough=thorough)
    findings = _worth_saying([*overlaps.findings, *drifting, *ageing(survey), *guards(survey)])
    findings = list(map(sparing_guards, findings))
    proposing = _proposing(findings)
    # A supersede moves its replacement on by a version, so it comes after any op on that record.
    ops = [_op(engine, chosen) for chosen in proposing.values()]
    ops.sort(key=lambda op: op.kind is OpKind.SUPERSEDE)
    patch = keep_proposed(engine, Maintenance.NAME, "Maintain", ops)
    positions, patch_id = pending_positions(patch), patch.id if patch else None
    recommendations = list(_old_candidates(survey))
    for finding in findings:
        proposed = any(it is finding for it in proposing.get(finding.record.id, ()))
        position = positions.get(finding.record.id) if proposed else None
        recommendations.append(recommend(survey, finding, patch_id, position))
    return Maintenance(
        records_checked=len(survey.current),
        recommendations=tuple(sorted(recommendations, key=lambda it: _urgency(it.kind))),
        patch_id=patch_id,
        unjudged_pairs=overlaps.unjudged_pairs,
        unasked_questions=overlaps.unasked_questions,
    )


def _worth_saying(findings: list[Finding]) -> list[Finding]:
    """Of a record that should go, it is no news that it is old or unused."""
    retiring = {finding.record.id for finding in findings if finding.op in _RETIRING}
    unreachable = retiring | {
        finding.record.id for finding in findings if finding.concern is Concern.CITATION_MOVED
    }
    moot = {
        Concern.REVIEW_DUE: retiring,
        Concern.REINFORCED: retiring,
        Concern.REPEATED: retiring,
        Concern.NEVER_RECALLED: unreachable,
    }
    kept = [it for it in findings if it.record.id not in moot.get(it.concern, ())]
    return sorted(kept, key=lambda it: _urgency(it.concern))


def _proposing(findings: list[Finding]) -> dict[str, list[Finding]]:
    """The findings behind each record's op. A second op would be outdated by the first."""
    retiring = {it.record.id: it for it in reversed(findings) if it.op in _RETIRING}
    proposing: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.op is None or (finding.other and finding.other.id in retiring):
            continue
        chosen = proposing[finding.record.id]
        second_rival = finding.other and any(it.other for it in chosen)
        if retiring.get(finding.record.id, finding) is finding and not second_rival:
            chosen.append(finding)
    return {record_id: chosen for record_id, chosen in proposing.items() if chosen}


def _op(engine: Engine, findings: Sequence[Finding]) -> Op:
    kinds = {finding.op for finding in findings if finding.op}
    kind = next(iter(kinds)) if len(kinds) == 1 else OpKind.UPDATE
    changes: dict[str, Any] = {name: value for it in findings for name, value in it.changes.items()}
    reason = " ".join(it.reason for it in findings)
    op = op_on(
        findings[0].record, OpKind.CONTEST if OpKind.CONTEST in kinds else kind, reason, **changes
    )
    other = next((finding.other.id for finding in findings if finding.other), None)
    if new := findings[0].replacement:
        keep(engine, new.evidence)
        return replace(op, record=new_record(engine, new.statement), candidate_id=new.candidate_id)
    if kind is OpKind.SUPERSEDE:
        return replace(op, replacement_id=other)
    return replace(op, conflicts_with=other)


def _old_candidates(survey: Survey) -> Iterator[Recommendation]:
    patience = timedelta(days=survey.engine.policy.maintain.candidate_days)
    for candidate in survey.candidates:
        waited = survey.now - candidate.created_at
        if candidate.status is CandidateStatus.NEW and waited >= patience:
            yield Recommendation(
                kind=Concern.OLD_CANDIDATE,
                record_id=None,
                candidate_id=candidate.id,
                text=candidate.text,
                reason=f"It has waited {age(waited)} for review.",
                command=command("approve", candidate.id),
            )


def _urgency(concern: Concern) -> int:
    return list(Concern).index(concern)

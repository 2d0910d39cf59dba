"""Explains a run of the pipeline."""

from collections import Counter

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.enums import BlockMode, Status
from pi_memory.model.inbox import Candidate
from pi_memory.model.recall import Request, Tier, Xray, XrayEntry
from pi_memory.model.record import CURRENT, Record
from pi_memory.recall.briefing import run_of
from pi_memory.recall.filters import Drop, retired
from pi_memory.recall.pipeline import NEAR_MISSES, OVER_BUDGET, Considered, Run

# Up to this many records, every one is listed. Past it, the near misses are.
_LISTED_WHOLE = 100

INCLUDED = {
    Tier.STANDING: "It is shown whatever the {}.",
    Tier.TAUGHT: "You taught it, so each conversation starts with it.",
    Tier.RELEVANT: "It is relevant to the {}.",
    Tier.WARNING: "It is contested, so it is only a warning.",
    Tier.UNREVIEWED: "These are the user's own words, not yet reviewed.",
    Tier.REMOTE: "Hindsight recalled it. It has low trust.",
}
OTHER_SHELF = ("profile_mismatch", "resource_mismatch", "project_mismatch", "thread_mismatch")


def explain(engine: Engine, request: Request, why: str | None = None) -> Xray:
    records = engine.store.records
    with engine.store.read():
        run = run_of(engine, request)
        block = run.block()
        shown = set(block.ids)
        asked = records.find(why) if why else None
        small = records.count() <= _LISTED_WHOLE
        for record in (*(records.all() if small else ()), *([asked] if asked else ())):
            run.items.setdefault(record.id, Considered(record, drop=run.drop(record)))
        missed = [item for id_, item in run.items.items() if id_ not in shown]
        for rank, item in enumerate(missed):
            _give_reason(run, item, scored=small or rank < NEAR_MISSES or item.subject is asked)
        missed.sort(key=lambda item: -item.scores.total if item.scores else 1)
        reasons = Counter(item.drop.reason for item in missed if item.drop) + _unseen(run)
        return Xray(
            included=[_entry(run, run.items[id_]) for id_ in block.ids],
            excluded=[
                _entry(run, item)
                for rank, item in enumerate(missed)
                if small or rank < NEAR_MISSES or item.subject is asked
            ],
            included_count=len(block.ids),
            excluded_count=reasons.total(),
            omission_reasons=dict(reasons.most_common()),
            mode=run.mode,
            threshold=round(run.threshold, 4),
            semantic=run.semantic,
            tokens=block.tokens,
            characters=len(block.text),
            budget=run.budget,
            why=_entry(run, run.items[asked.id]) if asked else None,
        )


def _give_reason(run: Run, item: Considered, *, scored: bool) -> None:
    """Give a reason to what the run passed over. What a filter dropped is `scored` on request."""
    record = item.subject
    if not isinstance(record, Record):
        return
    wanted = item.drop is None or (scored and not _hidden(item) and item.drop is not OVER_BUDGET)
    if item.scores is None and wanted:
        item.scores = run.score(record)
    if item.drop is None and run.mode is not BlockMode.SCOPED:
        item.drop = Drop("mode", run.mode.value, f"The mode {run.mode} holds no records.")
    item.drop = item.drop or run.passed_over(record, item.scores)


def _unseen(run: Run) -> Counter[str]:
    """Counts the records that the run never had to load."""
    here = (run.place.scope.shelf, run.place.global_scope.shelf)
    groups = Counter(
        {(visible, status): n for visible, status, n in run.engine.store.records.census(run.place)}
    )
    groups -= Counter(
        (record.scope.shelf in here, record.status)
        for item in run.items.values()
        if isinstance(record := item.subject, Record)
    )
    reasons: Counter[str] = Counter()
    for (visible, status), number in groups.items():
        if not (visible and status in CURRENT):
            reasons[retired(status).reason if visible else "scope_mismatch"] += number
    rest = groups.total() - reasons.total()
    scoped = run.mode is BlockMode.SCOPED
    return reasons + (run.unseen(rest) if scoped else Counter({run.mode.value: rest}))


def _hidden(item: Considered) -> bool:
    deleted = isinstance(item.subject, Record) and item.subject.status is Status.DELETED
    return deleted or bool(item.drop and item.drop.reason in (*OTHER_SHELF, "tombstoned"))


def _entry(run: Run, item: Considered) -> XrayEntry:
    subject, tier, scores = item.subject, item.tier, item.scores
    included = INCLUDED[tier or Tier.RELEVANT].format(run.occasion)
    outcome = item.drop or Drop("block", str(tier), included)
    entry = XrayEntry(
        id=subject.id,
        reason=outcome.reason,
        detail=outcome.detail,
        step=outcome.step,
        text=None if _hidden(item) else subject.text,
        tier=tier,
        scope_mismatch=outcome.step == "scope",
        negative_scope_match=outcome.step == "negative_scope",
        tombstoned=outcome.step == "tombstone",
        dependency_invalidated=outcome.step == "dependency",
    )
    if scores:
        entry = replace(
            entry,
            score=round(scores.total, 4),
            keyword_score=round(scores.keyword, 4),
            semantic_score=None if scores.semantic is None else round(scores.semantic, 4),
            matched_terms=scores.terms,
            cues=scores.cues,
        )
    if isinstance(subject, Record | Candidate):
        entry = replace(
            entry, layer=subject.layer, kind=subject.kind, trust_class=subject.trust_class
        )
    if not isinstance(subject, Record):
        return entry
    entry = replace(entry, status=subject.status, updated_at=subject.updated_at)
    if _hidden(item):
        return replace(entry, tombstoned=subject.status is Status.DELETED)
    filters = run.filters
    return replace(
        entry,
        guards=tuple(guard.wording for guard in subject.guards),
        evidence_status=filters.evidence_status(subject),
        dependency_state=state.value if (state := filters.dependency(subject)) else None,
        contested=filters.contested(subject),
        stale=filters.stale(subject),
    )

"""Looks for a principle behind L2 records that keep saying one thing, and for what denies it."""

from collections.abc import Iterator
from itertools import islice
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern.patches.propose import op_on
from pi_memory.judge.relation.differences import differ_in_substance
from pi_memory.judge.relation.verdict import Verdict, without_lead_in
from pi_memory.judge.repeat import shares_terms
from pi_memory.model.enums import (
    InquiryStatus,
    Kind,
    Layer,
    MatchKind,
    OpKind,
    Outcome,
    Polarity,
    Stability,
    Status,
)
from pi_memory.model.patch import Op
from pi_memory.model.record import Record
from pi_memory.model.wording import count
from pi_memory.reflect.proposal import keep_proposed, pending_positions
from pi_memory.reflect.report import Item, Outline, Report, command, sections
from pi_memory.reflect.similarity import Space
from pi_memory.reflect.survey import Survey

_CLUSTERED = 0.6
# So close that they make one point, though neither may be a rewording of the other.
_SAME_POINT = 0.75
_SAME_SUBJECT = 0.45
_MOST_CLUSTERS = 12
_MOST_COMPARED = 12
_ENOUGH_IN_ONE_PROJECT = 3


class Supporter(Struct, frozen=True, kw_only=True):
    id: str
    text: str
    # The project's name, or None for a global record.
    project: str | None


class CounterExample(Struct, frozen=True, kw_only=True):
    id: str
    text: str
    reason: str


class Principle(Struct, frozen=True, kw_only=True):
    """`record_id` is the source nearest the middle of the cluster, whose wording it takes."""

    record_id: str
    text: str
    layer: Layer = Layer.L1
    everywhere: bool
    sources: tuple[Supporter, ...]
    exceptions: tuple[str, ...]
    counter_examples: tuple[CounterExample, ...]
    # None if it was held back, or a person has turned it down before.
    op: int | None = None


class Consolidation(Report, frozen=True, kw_only=True):
    NAME: ClassVar[str] = "meta-consolidation"

    records_checked: int
    proposals: tuple[Principle, ...]
    held_back: tuple[Principle, ...]
    patch_id: str | None

    def outline(self) -> Outline:
        checked = count(self.records_checked, "stable L2 record")
        summary = f"{count(len(self.proposals), 'principle')} proposed from {checked}"
        return Outline(
            title="Meta-consolidation",
            summary=f"{summary}, {len(self.held_back)} held back."
            if self.proposals or self.held_back
            else f"No point recurs often enough in {checked} to be a principle.",
            sections=sections(
                (
                    "Proposed for L1",
                    "L1 is shown with every prompt, so apply only what you always want said.",
                    map(self._item, self.proposals),
                ),
                (
                    "Held back",
                    "Settle the counter-examples first.",
                    map(self._item, self.held_back),
                ),
            ),
        )

    def _item(self, principle: Principle) -> Item:
        details = (
            f"It would hold in {'every project' if principle.everywhere else 'its project'}.",
            *(f"From {it.id} ({it.project or 'global'}): {it.text}" for it in principle.sources),
            *(f"Except when: {exception}" for exception in principle.exceptions),
            *(f"Against, {it.id} {it.reason}: {it.text}" for it in principle.counter_examples),
        )
        step = ("patch", "apply", self.patch_id or "", "--only", str(principle.op))
        return Item(
            id=principle.record_id,
            text=principle.text,
            details=details,
            command=command(*step) if principle.op else "",
        )


def consolidate(engine: Engine) -> Consolidation:
    """Across the projects of one profile, since a principle is what recurs between them."""
    survey = Survey(engine, every_project=True)
    space = Space(engine, [record for record in survey.records.values() if not record.is_purged])
    stable = [row for row, record in enumerate(space.records) if _is_stable(record)]
    clusters = (it for it in space.clusters(stable, _CLUSTERED) if _recurs(survey, space, it))
    principles = [
        principle
        for cluster in islice(clusters, _MOST_CLUSTERS)
        if (principle := _principle(survey, space, cluster))
    ]
    sound = [it for it in principles if not it.counter_examples]
    ops = [_promotion(survey, principle) for principle in sound]
    patch = keep_proposed(engine, Consolidation.NAME, "Promote to L1", ops)
    positions = pending_positions(patch)
    return Consolidation(
        records_checked=len(stable),
        proposals=tuple(
            replace(it, op=positions[it.record_id]) for it in sound if it.record_id in positions
        ),
        held_back=tuple(it for it in principles if it.counter_examples),
        patch_id=patch.id if patch else None,
    )


def _is_stable(record: Record) -> bool:
    """A rule for one branch, thread or folder is no principle, and nor is an event or a task."""
    scope = record.scope
    return (
        (record.layer, record.status) == (Layer.L2, Status.ACTIVE)
        and record.stability is not Stability.LOW
        and record.kind in (Kind.INSTRUCTION, Kind.FACT)
        and not (scope.thread or scope.branch or scope.paths or record.valid_to)
    )


def _recurs(survey: Survey, space: Space, cluster: list[int]) -> bool:
    projects = {space.records[row].scope.project for row in cluster}
    authors = {survey.author_of(space.records[row]) for row in cluster}
    return len(projects) > 1 or len(authors) >= _ENOUGH_IN_ONE_PROJECT


def _principle(survey: Survey, space: Space, cluster: list[int]) -> Principle | None:
    middle, records = cluster[0], space.records
    author, clustered = survey.author_of(records[middle]), set(cluster)
    around = space.around(middle, _SAME_SUBJECT)
    around = [row for row in around if survey.author_of(records[row]) != author]
    members = [row for row in around if row in clustered][:_MOST_COMPARED]
    near = members + [row for row in around if row not in clustered][:_MOST_COMPARED]
    verdicts = {row: space.verdict(middle, row) for row in near}
    relations = {row: verdict.kind for row, verdict in verdicts.items()}
    alike = [row for row in near if relations[row] is MatchKind.DUPLICATE]
    if any(records[row].layer is Layer.L1 and records[row].is_current for row in alike):
        return None
    close = set(space.around(middle, _SAME_POINT)) | set(alike)
    agreeing = [middle]
    agreeing += (
        row
        for row in members
        if row in close and relations[row] is not MatchKind.CONFLICT
        if _in_like_words(records[row].text, records[middle].text)
    )
    if not _recurs(survey, space, agreeing):
        return None
    centre, sources = records[middle], [records[row] for row in agreeing]
    names = {project.id: project.name for project in survey.engine.store.projects.all()}
    projects = {source.scope.project for source in sources}
    # Its citations are relative to one checkout, and would be gone in every other.
    everywhere = centre.scope.project is None or (len(projects) > 1 and not centre.cites)
    against = (
        *_rivals(survey, {records[row]: verdicts[row] for row in near}),
        *_doubts(survey, sources),
    )
    exceptions = (it for s in sources for it in (*s.known_exceptions, *s.does_not_apply_when))
    return Principle(
        record_id=centre.id,
        text=centre.text,
        everywhere=everywhere,
        sources=tuple(
            Supporter(id=record.id, text=record.text, project=names.get(record.scope.project or ""))
            for record in sources
        ),
        exceptions=tuple(dict.fromkeys(exceptions)),
        counter_examples=against,
    )


def _in_like_words(one: str, other: str) -> bool:
    """To the model, long rules on one subject all look like rewordings of each other."""
    one, other = without_lead_in(one, other)
    return shares_terms(one, other) and not differ_in_substance(one, other)


def _rivals(survey: Survey, verdicts: dict[Record, Verdict]) -> Iterator[CounterExample]:
    for record, verdict in verdicts.items():
        relation = verdict.kind
        if relation is MatchKind.CONFLICT and record.is_current:
            reason = "contradicts it" if verdict.sure else "may contradict it"
        elif relation is MatchKind.DUPLICATE and record.status is Status.DELETED:
            reason = "said the same and was forgotten"
        elif relation is MatchKind.DUPLICATE and record.status in (
            Status.CONTESTED,
            Status.DEPRECATED,
        ):
            reason = f"says the same and is {record.status}"
        else:
            continue
        yield CounterExample(id=record.id, text=survey.text_of(record), reason=reason)


def _doubts(survey: Survey, sources: list[Record]) -> Iterator[CounterExample]:
    ids = {source.id for source in sources}
    for inquiry in survey.inquiries:
        if inquiry.status is InquiryStatus.OPEN and ids & set(inquiry.record_ids):
            yield CounterExample(id=inquiry.id, text=inquiry.question, reason="is still open")
    for source in sources:
        for it in survey.evidence_of(source.evidence_ids):
            if it.polarity is Polarity.CONTRADICTS and it.excerpt:
                yield CounterExample(id=it.id, text=it.excerpt, reason="is contrary evidence")
        events = survey.reinforcements.get(source.id)
        if events and events[-1].outcome is Outcome.EXPLICIT_CORRECTION:
            yield CounterExample(id=source.id, text=source.text, reason="was corrected in use")


def _promotion(survey: Survey, principle: Principle) -> Op:
    record = survey.records[principle.record_id]
    others = ", ".join(it.id for it in principle.sources[1:6])
    return op_on(
        record,
        OpKind.UPDATE,
        f"{count(len(principle.sources), 'record')} make this point, such as {others}.",
        layer=Layer.L1,
        scope=survey.place.global_scope if principle.everywhere else record.scope,
        known_exceptions=[
            it for it in principle.exceptions if it not in record.does_not_apply_when
        ],
    )

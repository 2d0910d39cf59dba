"""Records, and the evidence, candidates, inquiries and tombstones that they are tied to."""

from collections.abc import Iterator
from typing import ClassVar

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.enums import (
    CandidateStatus,
    DeletionMode,
    InquiryStatus,
    MatchKind,
    Polarity,
    Redaction,
    TrustClass,
)
from pi_memory.model.recall import Request
from pi_memory.model.record import Record
from pi_memory.model.times import shown
from pi_memory.model.wording import count
from pi_memory.recall.filters import Filters
from pi_memory.recall.sayings import sayings_of
from pi_memory.reflect.nodes import Edge, EdgeKind, Node, NodeKind
from pi_memory.reflect.overview import Entry, Source, overview
from pi_memory.reflect.report import Item, Outline, Report, sections
from pi_memory.reflect.survey import Survey, check_of
from pi_memory.reflect.topics import topics

_BY_POLARITY = {
    Polarity.SUPPORTS: EdgeKind.SUPPORTED_BY,
    Polarity.CONTRADICTS: EdgeKind.CONTRADICTED_BY,
    Polarity.QUALIFIES: EdgeKind.QUALIFIED_BY,
}
_BY_MATCH = {MatchKind.DUPLICATE: EdgeKind.RESEMBLES, MatchKind.CONFLICT: EdgeKind.CONFLICTS_WITH}
# So many can be read as one list, which says more than topics named by two words do.
_ONE_LIST_UP_TO = 60
_TOPICS_NAMED = 5


class Graph(Report, frozen=True, kw_only=True):
    NAME: ClassVar[str] = "graph"

    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]

    def outline(self) -> Outline:
        seen = overview(self.nodes, self.edges)
        panels = ((it.heading, it.advice, map(_item, it.entries)) for it in seen.panels)
        return Outline(
            title="Memory graph",
            summary=seen.summary,
            sections=sections(*panels, ("Where they come from", "", map(_origin, seen.sources))),
        )


def _item(entry: Entry) -> Item:
    other = entry.other
    link = [f"{entry.link} {other.id}: {other.text}"] if other else []
    return Item(id=entry.node.id, text=entry.node.text, details=(*link, *entry.notes))


def _origin(source: Source) -> Item:
    largest = sorted((it for it in source.groups if it.topic), key=lambda it: -len(it.nodes))
    topics = [f"{it.topic}: {len(it.nodes):,}" for it in largest[:_TOPICS_NAMED]]
    if rest := largest[_TOPICS_NAMED:]:
        topics.append(f"and {count(len(rest), 'smaller group')}")
    if not topics:
        topics = [f"Lately: {it.text}" for it in source.groups[0].nodes[: -_TOPICS_NAMED - 1 : -1]]
    return Item(text=f"{source.name}: {count(source.size, 'record')}", details=tuple(topics))


def graph(engine: Engine) -> Graph:
    survey = Survey(engine)
    loose = [record for record in survey.current if not (record.heading or survey.files_of(record))]
    topic_of = topics(engine, loose) if len(loose) > _ONE_LIST_UP_TO else {}
    with engine.store.read():
        parts = [*_records(survey, topic_of), *_waiting(survey), *_tombstones(survey)]
        parts += _evidence(survey, [edge for edge in parts if isinstance(edge, Edge)])
    nodes = {node.id: node for node in parts if isinstance(node, Node)}
    edges = (it for it in parts if isinstance(it, Edge) and {it.source, it.target} <= nodes.keys())
    return Graph(nodes=tuple(nodes.values()), edges=tuple(dict.fromkeys(edges)))


def _records(survey: Survey, topic_of: dict[str, str]) -> Iterator[Node | Edge]:
    filters = Filters(survey.engine, survey.place, Request(query=""))
    filters.prepare(survey.current)
    sayings, stops = sayings_of(survey.engine, survey.current), survey.engine.store.stops.counts()
    for record in survey.records.values():
        node = Node(
            id=record.id,
            kind=NodeKind.RECORD,
            text=survey.text_of(record),
            status=record.status.value,
            detail=record.layer.value,
        )
        if record.is_current:
            left_out = filters.left_out(record)
            node = replace(
                node,
                source=_source(survey, record),
                topic=record.heading or topic_of.get(record.id, ""),
                standing=record.is_standing,
                contested=filters.contested(record),
                repeated=sayings[record.id].again,
                stopped=stops.get(record.id, 0),
                guards=tuple(it.wording for it in record.guards if record.is_armed(survey.now)),
                cautions=(f"left out of recall: {left_out.detail}",)
                if left_out
                else filters.cautions(record),
            )
        yield node
        yield from _resting_on(survey, record.id, record.evidence_ids)
        yield from (Edge(record.id, EdgeKind.SUPERSEDED_BY, it) for it in record.superseded_by)


def _source(survey: Survey, record: Record) -> str:
    if record.trust_class is TrustClass.REPOSITORY_TEXT and (files := survey.files_of(record)):
        return files[0]
    way = "Imported" if record.origin else "Taught"
    return way if record.scope.project else f"{way}, for every project"


def _waiting(survey: Survey) -> Iterator[Node | Edge]:
    for it in survey.candidates:
        if it.status is CandidateStatus.NEW:
            yield Node(
                id=it.id,
                kind=NodeKind.CANDIDATE,
                text=survey.unless_forgotten(it.text, it.scope),
                status=it.status.value,
                detail=str(it.trust_class or ""),
            )
            yield from _resting_on(survey, it.id, it.evidence_ids)
            if it.replaces:
                yield Edge(it.id, EdgeKind.WOULD_REPLACE, it.replaces)
            if it.match.kind in _BY_MATCH and it.match.record_id not in (None, it.replaces):
                yield Edge(it.id, _BY_MATCH[it.match.kind], it.match.record_id or "")
    for inquiry in survey.inquiries:
        text = survey.unless_forgotten(inquiry.question, inquiry.scope)
        yield Node(id=inquiry.id, kind=NodeKind.INQUIRY, text=text, status=inquiry.status.value)
        yield from (Edge(inquiry.id, EdgeKind.ASKS_ABOUT, id_) for id_ in inquiry.record_ids)
        yield from _resting_on(survey, inquiry.id, inquiry.evidence_ids)
        if inquiry.settled_by:
            yield Edge(inquiry.id, EdgeKind.ANSWERED_BY, inquiry.settled_by)
        if inquiry.conflict and inquiry.status is InquiryStatus.OPEN and inquiry.record_ids:
            *earlier, latest = inquiry.record_ids
            yield from (Edge(latest, EdgeKind.CONFLICTS_WITH, it) for it in earlier)


def _tombstones(survey: Survey) -> Iterator[Node | Edge]:
    for tombstone in survey.engine.store.tombstones.all(survey.place):
        verb = "Purged" if tombstone.mode is DeletionMode.PRIVACY_PURGE else "Deleted"
        text = f"{verb} on {shown(tombstone.created_at)} ({tombstone.reason.replace('_', ' ')})"
        yield Node(id=tombstone.id, kind=NodeKind.TOMBSTONE, text=text, status=tombstone.mode.value)
        if tombstone.record_id:
            yield Edge(tombstone.record_id, EdgeKind.TOMBSTONED_BY, tombstone.id)


def _evidence(survey: Survey, edges: list[Edge]) -> Iterator[Node]:
    """What something here rests on, and the tool runs that nothing does yet."""
    used = {edge.target for edge in edges}
    for evidence in survey.evidence.values():
        if evidence.id in used or evidence.analysis:
            deleted = evidence.redaction is Redaction.DELETED
            yield Node(
                id=evidence.id,
                kind=NodeKind.EVIDENCE,
                text="[deleted]" if deleted else survey.excerpt_of(evidence) or evidence.source,
                status=Redaction.DELETED.value if deleted else evidence.polarity.value,
                detail=evidence.trust_class.value,
                source=check_of(evidence) or evidence.source,
            )


def _resting_on(survey: Survey, id_: str, evidence_ids: tuple[str, ...]) -> Iterator[Edge]:
    return (Edge(id_, _BY_POLARITY[it.polarity], it.id) for it in survey.evidence_of(evidence_ids))

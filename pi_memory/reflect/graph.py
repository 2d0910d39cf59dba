"""Records, and the evidence, candidates, inquiries and tombstones that they are tied to."""

from collections import Counter
from collections.abc import Iterator
from enum import StrEnum, auto
from typing import ClassVar

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.model.enums import (
    CandidateStatus,
    DeletionMode,
    InquiryStatus,
    MatchKind,
    Polarity,
    Redaction,
    Status,
)
from pi_memory.model.times import shown
from pi_memory.model.wording import count
from pi_memory.reflect.report import Item, Outline, Report, command, sections
from pi_memory.reflect.survey import Survey
from pi_memory.reflect.topics import topics


class NodeKind(StrEnum):
    RECORD = auto()
    EVIDENCE = auto()
    CANDIDATE = auto()
    INQUIRY = auto()
    TOMBSTONE = auto()


class EdgeKind(StrEnum):
    """Each reads from its source to its target: a record is `supported_by` evidence."""

    SUPPORTED_BY = auto()
    CONTRADICTED_BY = auto()
    QUALIFIED_BY = auto()
    SUPERSEDED_BY = auto()
    TOMBSTONED_BY = auto()
    CONFLICTS_WITH = auto()
    RESEMBLES = auto()
    WOULD_REPLACE = auto()
    ASKS_ABOUT = auto()
    ANSWERED_BY = auto()

    @property
    def words(self) -> str:
        return self.replace("_", " ")


_BY_POLARITY = {
    Polarity.SUPPORTS: EdgeKind.SUPPORTED_BY,
    Polarity.CONTRADICTS: EdgeKind.CONTRADICTED_BY,
    Polarity.QUALIFIES: EdgeKind.QUALIFIED_BY,
}
_BY_MATCH = {MatchKind.DUPLICATE: EdgeKind.RESEMBLES, MatchKind.CONFLICT: EdgeKind.CONFLICTS_WITH}


class Node(Struct, frozen=True, kw_only=True):
    id: str
    kind: NodeKind
    text: str
    status: str
    # The layer of a record, or the trust class of a candidate or of evidence.
    detail: str = ""
    topic: str = ""


class Edge(Struct, frozen=True):
    source: str
    kind: EdgeKind
    target: str


class Graph(Report, frozen=True, kw_only=True):
    NAME: ClassVar[str] = "graph"

    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]

    def outline(self) -> Outline:
        kinds = Counter(node.kind for node in self.nodes)
        nouns = {kind: kind.value for kind in NodeKind} | {NodeKind.EVIDENCE: "evidence item"}
        counts = ", ".join(count(kinds[kind], noun) for kind, noun in nouns.items() if kinds[kind])
        by_topic = Counter(node.topic for node in self.nodes if node.topic).most_common()
        return Outline(
            title="Memory graph",
            summary=f"{counts}; {count(len(self.edges), 'link')}."
            if counts
            else "There is nothing in this project's memory yet.",
            sections=sections(
                ("Topics", "", (Item(text=f"{it}: {count(n, 'record')}") for it, n in by_topic)),
                ("Links", "Plain support by evidence is not listed.", self._links()),
            ),
        )

    def _links(self) -> Iterator[Item]:
        nodes = {node.id: node for node in self.nodes}
        links: dict[str, list[str]] = {}
        for edge in self.edges:
            if edge.kind is not EdgeKind.SUPPORTED_BY:
                words = f"{edge.kind.words} {edge.target}: {nodes[edge.target].text}"
                links.setdefault(edge.source, []).append(words)
        for id_, details in links.items():
            node = nodes[id_]
            waits = node.status in (CandidateStatus.NEW, InquiryStatus.OPEN)
            step = command("review") if waits else ""
            yield Item(id=id_, text=node.text, details=tuple(details), command=step)


def graph(engine: Engine) -> Graph:
    survey = Survey(engine)
    visible = [record for record in survey.records.values() if record.status is not Status.DELETED]
    topic_of = topics(engine, visible)
    with engine.store.read():
        parts = [*_records(survey, topic_of), *_waiting(survey), *_tombstones(survey)]
        parts += _evidence(survey, [edge for edge in parts if isinstance(edge, Edge)])
    nodes = {node.id: node for node in parts if isinstance(node, Node)}
    edges = (it for it in parts if isinstance(it, Edge) and {it.source, it.target} <= nodes.keys())
    return Graph(nodes=tuple(nodes.values()), edges=tuple(dict.fromkeys(edges)))


def _records(survey: Survey, topic_of: dict[str, str]) -> Iterator[Node | Edge]:
    for record in survey.records.values():
        yield Node(
            id=record.id,
            kind=NodeKind.RECORD,
            text=survey.text_of(record),
            status=record.status.value,
            detail=record.layer.value,
            topic=topic_of.get(record.id, ""),
        )
        yield from _resting_on(survey, record.id, record.evidence_ids)
        yield from (Edge(record.id, EdgeKind.SUPERSEDED_BY, it) for it in record.superseded_by)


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
            )


def _resting_on(survey: Survey, id_: str, evidence_ids: tuple[str, ...]) -> Iterator[Edge]:
    return (Edge(id_, _BY_POLARITY[it.polarity], it.id) for it in survey.evidence_of(evidence_ids))

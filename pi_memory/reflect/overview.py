"""What a person should see of the graph first, and where the rest is, for its text and its page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from pi_memory.model.enums import CandidateStatus, InquiryStatus
from pi_memory.model.wording import count
from pi_memory.reflect.nodes import Edge, EdgeKind, Node, NodeKind

# How an edge reads from its source, and from its target.
_WORDS = {
    EdgeKind.SUPPORTED_BY: ("rests on", "supports"),
    EdgeKind.CONTRADICTED_BY: ("is contradicted by", "contradicts"),
    EdgeKind.QUALIFIED_BY: ("is qualified by", "qualifies"),
    EdgeKind.SUPERSEDED_BY: ("was replaced by", "replaced"),
    EdgeKind.TOMBSTONED_BY: ("is kept out by", "keeps out"),
    EdgeKind.CONFLICTS_WITH: ("may contradict", "may contradict"),
    EdgeKind.RESEMBLES: ("resembles", "resembles"),
    EdgeKind.WOULD_REPLACE: ("would replace", "would be replaced by"),
    EdgeKind.ASKS_ABOUT: ("asks about", "is asked about in"),
    EdgeKind.ANSWERED_BY: ("was answered by", "answered"),
}
_PANELS = {
    "contested": (
        "Contested",
        "Agents get these as warnings, not as rules. To settle a pair, run `pi-memory inquiries`.",
    ),
    "repeated": ("Repeated", "You have had to say these again."),
    "guarded": ("Guarded", "A guard stops a tool call before it runs."),
    "waiting": ("Waiting for review", "To decide, run `pi-memory review`."),
    "replaced": ("Replaced", "Only the newer record is recalled."),
    "standing": ("Standing", "Agents get these whatever the prompt."),
}
_OTHERS = {
    NodeKind.CANDIDATE: "Candidates",
    NodeKind.INQUIRY: "Inquiries",
    NodeKind.RECORD: "Retired records",
    NodeKind.TOMBSTONE: "Tombstones",
    NodeKind.EVIDENCE: "Tool runs that nothing rests on",
}


class Link(Struct, frozen=True):
    kind: EdgeKind
    words: str
    other: Node


class Entry(Struct, frozen=True):
    """A node, and perhaps the one that it is tied to."""

    node: Node
    notes: tuple[str, ...] = ()
    link: str = ""
    other: Node | None = None


class Panel(Struct, frozen=True):
    name: str
    heading: str
    advice: str
    entries: list[Entry]


class Group(Struct, frozen=True):
    topic: str
    nodes: list[Node]


class Source(Struct, frozen=True):
    name: str
    groups: list[Group]

    @property
    def size(self) -> int:
        return sum(len(group.nodes) for group in self.groups)


class Overview(Struct, frozen=True, kw_only=True):
    summary: str
    # Only those that hold anything.
    panels: list[Panel]
    # The current records, and then all else.
    sources: list[Source]
    others: Source
    links: dict[str, list[Link]]


def overview(nodes: Sequence[Node], edges: Sequence[Edge]) -> Overview:
    by_id = {node.id: node for node in nodes}
    links: dict[str, list[Link]] = {node.id: [] for node in nodes}
    for edge in edges:
        forwards, backwards = _WORDS[edge.kind]
        links[edge.source].append(Link(edge.kind, forwards, by_id[edge.target]))
        links[edge.target].append(Link(edge.kind, backwards, by_id[edge.source]))
    current = [node for node in nodes if node.kind is NodeKind.RECORD and node.source]
    replaced = [edge for edge in edges if edge.kind is EdgeKind.SUPERSEDED_BY]
    entries = {
        "contested": [*_contested(current, links)],
        "repeated": [
            Entry(it, (f"said again in {count(it.repeated, 'conversation')}", *it.guards))
            for it in sorted((it for it in current if it.repeated), key=lambda it: -it.repeated)
        ],
        "guarded": [
            Entry(it, (*it.guards, *[f"stopped {count(it.stopped, 'call')}"] * bool(it.stopped)))
            for it in sorted((it for it in current if it.guards), key=lambda it: -it.stopped)
        ],
        "waiting": sorted(_waiting(nodes, links), key=lambda entry: entry.other is None),
        "replaced": [
            Entry(by_id[it.source], (), _WORDS[it.kind][0], by_id[it.target])
            for it in reversed(replaced)
        ],
        "standing": [Entry(it) for it in current if it.standing and not it.contested],
    }
    return Overview(
        summary=_summary(current, bool(nodes)),
        panels=[Panel(name, *_PANELS[name], found) for name, found in entries.items() if found],
        sources=_sources(current),
        others=_others(nodes, links),
        links=links,
    )


def _summary(current: Sequence[Node], has_any: bool) -> str:
    if not current:
        nothing = "There is nothing in this project's memory yet."
        return "No record holds here now." if has_any else nothing
    numbers = {
        "contested": sum(it.contested for it in current),
        "repeated": sum(bool(it.repeated) for it in current),
        "guarded": sum(bool(it.guards) for it in current),
    }
    contested, repeated, guarded = (
        f"{f'{n:,}' if n else 'none'} {it}" for it, n in numbers.items()
    )
    return f"{count(len(current), 'current record')}: {contested}, {repeated} and {guarded}."


def _contested(current: Sequence[Node], links: dict[str, list[Link]]) -> Iterator[Entry]:
    """The newest first, and each pair once."""
    shown: set[str] = set()
    for node in reversed(current):
        rivals = [
            link
            for link in links[node.id]
            if link.kind is EdgeKind.CONFLICTS_WITH and link.other.kind is NodeKind.RECORD
        ]
        if node.contested:
            shown.add(node.id)
            yield from (
                Entry(node, (), it.words, it.other) for it in rivals if it.other.id not in shown
            )
            if not rivals:
                yield Entry(node, tuple(it for it in node.cautions if it != "contested"))


def _waiting(nodes: Sequence[Node], links: dict[str, list[Link]]) -> Iterator[Entry]:
    """An inquiry into a conflict is left out, as its two records stand under "Contested"."""
    for node in nodes:
        if node.status in (CandidateStatus.NEW, InquiryStatus.OPEN):
            records = [it for it in links[node.id] if it.other.kind is NodeKind.RECORD]
            if not records:
                yield Entry(node)
            elif node.kind is NodeKind.CANDIDATE or sum(it.other.contested for it in records) < 2:
                yield Entry(node, (), records[0].words, records[0].other)


def _sources(current: Sequence[Node]) -> list[Source]:
    """What was taught comes first. A file's headings keep their order."""
    found: dict[str, dict[str, list[Node]]] = defaultdict(lambda: defaultdict(list))
    for node in sorted(current, key=lambda it: not it.source.startswith("Taught")):
        found[node.source][node.topic].append(node)
    return [Source(name, [Group(*it) for it in groups.items()]) for name, groups in found.items()]


def _others(nodes: Sequence[Node], links: dict[str, list[Link]]) -> Source:
    found: dict[NodeKind, list[Node]] = {kind: [] for kind in _OTHERS}
    for node in nodes:
        is_current = node.kind is NodeKind.RECORD and node.source
        if not (is_current or (node.kind is NodeKind.EVIDENCE and links[node.id])):
            found[node.kind].append(node)
    groups = [Group(_OTHERS[kind], own) for kind, own in found.items() if own]
    return Source("Everything else", groups)

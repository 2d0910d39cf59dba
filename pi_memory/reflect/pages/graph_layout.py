"""Places the graph: a card for each node, linked cards side by side, in a panel for each topic.

Cards stand on a grid. Unlike a force layout, that cannot overlap or knot up at any size.
"""

import math
from collections import Counter, defaultdict

from msgspec import Struct

from pi_memory.model.enums import Status
from pi_memory.model.values import linked_groups
from pi_memory.reflect.graph import Edge, Graph, Node, NodeKind

_CARD_WIDTH, _CARD_HEIGHT = 250, 84
_GAP_X, _GAP_Y = 80, 40
_CELL_WIDTH, _CELL_HEIGHT = _CARD_WIDTH + _GAP_X, _CARD_HEIGHT + _GAP_Y
_PADDING = 28
_DOT = 14
# The window that the whole picture should fill at first.
_VIEW_WIDTH, _VIEW_HEIGHT = 1300, 720
_TITLE_PIXELS = 14
_PANELS = {
    NodeKind.RECORD: "Records",
    NodeKind.CANDIDATE: "Waiting for you",
    NodeKind.INQUIRY: "Waiting for you",
    NodeKind.EVIDENCE: "Tool runs",
    NodeKind.TOMBSTONE: "Forgotten",
}


class Box(Struct, frozen=True):
    x: int
    y: int
    width: int
    height: int

    @property
    def middle(self) -> int:
        return self.x + self.width // 2


class Panel(Struct, frozen=True):
    title: str
    cards: int
    box: Box


class Connector(Struct, frozen=True, kw_only=True):
    edge: Edge
    path: str
    # Where its name goes, if there is room for it.
    label: tuple[int, int] | None = None
    # To evidence that is drawn under another card. It appears only when an end is selected.
    remote: bool = False


class Drawing(Struct, frozen=True, kw_only=True):
    width: int
    height: int
    title_size: int
    panels: list[Panel]
    cards: list[tuple[Node, Box]]
    # Evidence hangs under the first card that rests on it.
    dots: list[tuple[Node, Box]]
    links: list[Connector]


def lay_out(graph: Graph) -> Drawing:
    nodes = {node.id: node for node in graph.nodes}
    owners: dict[str, str] = {}
    for edge in graph.edges:
        if nodes[edge.target].kind is NodeKind.EVIDENCE:
            owners.setdefault(edge.target, edge.source)
    cards = {id_: node for id_, node in nodes.items() if id_ not in owners}
    groups = defaultdict(list)
    for component in _components(cards, graph.edges):
        groups[_title(component)].append(component)
    zoom = math.sqrt(1.5 * len(cards) * _CELL_WIDTH * _CELL_HEIGHT / (_VIEW_WIDTH * _VIEW_HEIGHT))
    title_size = round(_TITLE_PIXELS * max(1.2, zoom))
    arrangements = (_arrange(groups, *shape, title_size) for shape in _shapes(len(cards)))
    panels, boxes = min(arrangements, key=lambda tried: _windows_needed(tried[0]))
    boxes |= _hang(owners, boxes)
    width, height = _extent(panels)
    return Drawing(
        width=width,
        height=height,
        title_size=title_size,
        panels=panels,
        cards=[(node, boxes[id_]) for id_, node in cards.items()],
        dots=[(nodes[id_], boxes[id_]) for id_ in owners],
        links=[_link(edge, boxes, owners) for edge in graph.edges],
    )


def _components(cards: dict[str, Node], edges: tuple[Edge, ...]) -> list[list[Node]]:
    """Each walked from one end, so that a chain reads in order. Linked ones come first."""
    links = ((edge.source, edge.target) for edge in edges if edge.target in cards)
    components = ([cards[id_] for id_ in group] for group in linked_groups(links, cards))
    return sorted(components, key=len, reverse=True)


def _title(component: list[Node]) -> str:
    if topics := Counter(node.topic for node in component if node.topic):
        return topics.most_common(1)[0][0]
    kinds = {node.kind for node in component if node.status != Status.DELETED}
    return next((title for kind, title in _PANELS.items() if kind in kinds), "Forgotten")


def _shapes(cards: int) -> list[tuple[int, int]]:
    """The numbers of stacks, and of columns in each, that might suit the window."""
    across = math.sqrt(1.4 * cards * _VIEW_WIDTH / _VIEW_HEIGHT * _CELL_HEIGHT / _CELL_WIDTH)
    return [
        (stacks, max(min(cards, 3), int(across / stacks) + more))
        for stacks in range(1, 7)
        for more in (0, 1)
    ]


def _windows_needed(panels: list[Panel]) -> float:
    width, height = _extent(panels)
    return max(width / _VIEW_WIDTH, height / _VIEW_HEIGHT)


def _extent(panels: list[Panel]) -> tuple[int, int]:
    boxes = [panel.box for panel in panels] or [Box(0, 0, 0, 0)]
    return max(box.x + box.width for box in boxes), max(box.y + box.height for box in boxes)


def _arrange(
    groups: dict[str, list[list[Node]]], stacks: int, columns: int, title_size: int
) -> tuple[list[Panel], dict[str, Box]]:
    """Panels of one width, each under the shortest stack so far."""
    width = columns * _CELL_WIDTH - _GAP_X + 2 * _PADDING
    heights, panels, boxes = [0] * stacks, [], {}
    for title, components in sorted(groups.items(), key=lambda group: -sum(map(len, group[1]))):
        stack = heights.index(min(heights))
        left, top = stack * (width + title_size), heights[stack]
        cells = _cells(components, columns)
        first_row = top + 2 * title_size + _PADDING // 2
        for id_, (row, column) in cells.items():
            x, y = left + _PADDING + column * _CELL_WIDTH, first_row + row * _CELL_HEIGHT
            boxes[id_] = Box(x, y, _CARD_WIDTH, _CARD_HEIGHT)
        bottom = first_row + (1 + max(row for row, _ in cells.values())) * _CELL_HEIGHT
        panels.append(Panel(title, len(cells), Box(left, top, width, bottom - top)))
        heights[stack] = bottom + title_size
    return panels, boxes


def _cells(components: list[list[Node]], columns: int) -> dict[str, tuple[int, int]]:
    """A component takes the first row with room for it. A long one winds over several."""
    cells: dict[str, tuple[int, int]] = {}
    used: list[int] = []
    for component in components:
        roomy = (row for row, taken in enumerate(used) if taken + len(component) <= columns)
        if (row := next(roomy, None)) is not None:
            cells |= {node.id: (row, used[row] + n) for n, node in enumerate(component)}
            used[row] += len(component)
            continue
        for turn, start in enumerate(range(0, len(component), columns)):
            part = component[start : start + columns]
            for n, node in enumerate(part):
                cells[node.id] = (len(used), columns - 1 - n if turn % 2 else n)
            used.append(columns if turn % 2 else len(part))
    return cells


def _hang(owners: dict[str, str], cards: dict[str, Box]) -> dict[str, Box]:
    totals, placed, dots = Counter(owners.values()), Counter[str](), {}
    for id_, owner in owners.items():
        card, step = cards[owner], min(_DOT + 6, (_CARD_WIDTH - 2 * _DOT) / totals[owner])
        x = card.x + _DOT + round(placed[owner] * step)
        dots[id_] = Box(x, card.y + card.height + 8, _DOT, _DOT)
        placed[owner] += 1
    return dots


def _link(edge: Edge, boxes: dict[str, Box], owners: dict[str, str]) -> Connector:
    one, other = boxes[edge.source], boxes[edge.target]
    if owners.get(edge.target) == edge.source:
        return Connector(edge=edge, path=f"M{other.middle} {one.y + one.height}V{other.y}")
    if one.y == other.y and abs(one.x - other.x) == _CELL_WIDTH:
        start, end = (one.x + one.width, other.x) if one.x < other.x else (one.x, one.x - _GAP_X)
        y = one.y + one.height // 2
        return Connector(edge=edge, path=f"M{start} {y}H{end}", label=((start + end) // 2, y))
    if one.y == other.y:
        arch = f"{one.middle} {one.y - 24} {other.middle} {one.y - 24}"
        path = f"M{one.middle} {one.y}C{arch} {other.middle} {other.y}"
        return Connector(edge=edge, path=path, label=((one.middle + other.middle) // 2, one.y - 18))
    down = one.y < other.y
    start, end = (one.y + one.height, other.y) if down else (one.y, other.y + other.height)
    bend = f"{one.middle} {(start + end) // 2} {other.middle} {(start + end) // 2}"
    path = f"M{one.middle} {start}C{bend} {other.middle} {end}"
    return Connector(edge=edge, path=path, remote=edge.target in owners)

"""The maintenance picture: a tile for each record, coloured by its most pressing finding."""

import math
from collections import Counter

from msgspec import Struct

from pi_memory.reflect.maintenance.finding import Concern
from pi_memory.reflect.maintenance.maintain import HEADINGS, Maintenance
from pi_memory.reflect.maintenance.recommendation import Recommendation

_WIDTH, _HEIGHT = 600, 120
_LARGEST_TILE = 24


class Bar(Struct, frozen=True):
    kind: Concern
    heading: str
    findings: int
    percent: float


class Tiles(Struct, frozen=True, kw_only=True):
    bars: list[Bar]
    flagged: list[Recommendation]
    findings: tuple[Recommendation, ...]
    healthy: int
    columns: int
    rows: int


def tiles(report: Maintenance) -> Tiles:
    counts = Counter(it.kind for it in report.recommendations)
    worst: dict[str, Recommendation] = {}
    for found in report.recommendations:
        if found.record_id:
            worst.setdefault(found.record_id, found)
    total = report.records_checked
    columns = max(_WIDTH // _LARGEST_TILE, math.ceil(math.sqrt(total * _WIDTH / _HEIGHT)))
    return Tiles(
        bars=[
            Bar(kind, HEADINGS[kind][0], found, round(100 * found / max(counts.values()), 1))
            for kind, found in counts.items()
        ],
        flagged=list(worst.values()),
        findings=report.recommendations,
        healthy=total - len(worst),
        columns=columns,
        rows=max(1, math.ceil(total / columns)),
    )

"""The timeline picture: a chart of activity, and under it a line for the life of each record."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from itertools import groupby

from msgspec import Struct

from pi_memory.model.times import shown
from pi_memory.reflect.timeline import MOST_APART, REJECTED, Event, EventKind, Timeline

_BARS = 60
_TICKS = 6
_TONES = {
    EventKind.CREATED: "added",
    EventKind.UPDATED: "changed",
    EventKind.RESTORED: "changed",
    EventKind.REINFORCED: "confirmed",
    EventKind.CONTESTED: "doubted",
    EventKind.CORRECTED: "doubted",
    EventKind.SUPERSEDED: "retired",
    EventKind.DEPRECATED: "retired",
    EventKind.DELETED: "retired",
    EventKind.PURGED: "retired",
}
_OTHER = "other"
_STACK = (*dict.fromkeys(_TONES.values()), _OTHER)


class Stretch(Struct, frozen=True, kw_only=True):
    """Part of a bar. Like every position here, in percent of the chart."""

    tone: str
    x: float
    y: float
    height: float
    label: str


class Line(Struct, frozen=True, kw_only=True):
    id: str
    text: str
    status: str
    start: float
    end: float
    marks: list[tuple[float, str, Event]]


class Lifelines(Struct, frozen=True, kw_only=True):
    blocks: list[Stretch]
    bar_width: float
    tallest: int
    tones: list[str]
    ticks: list[tuple[float, str]]
    batches: list[list[Line]]


def lifelines(report: Timeline, now: datetime) -> Lifelines:
    end = max([now, *(event.at for event in report.events)])
    start = min([end - timedelta(minutes=10), *(event.at for event in report.events)])
    span = (end - start) * 1.04
    start -= span * 0.02

    def percent(moment: datetime) -> float:
        return round(max(0, min(100, 100 * (min(moment, end) - start) / span)), 2)

    marks = defaultdict(list)
    bars: dict[int, Counter[str]] = defaultdict(Counter)
    for event in report.events:
        x, tone = percent(event.at), _TONES.get(event.kind, _OTHER)
        marks[event.became or event.id].append((x, tone, event))
        bars[int(x * _BARS / 100)][tone] += 1
    lives = {validity.record_id: validity for validity in report.validity}
    lines = []
    for id_, own in marks.items():
        life, (first, _, _), (last, _, event) = lives.get(id_), own[0], own[-1]
        lines.append(
            Line(
                id=id_,
                text=life.text if life else event.text,
                status=life.status if life else _kind_of(event),
                start=percent(life.start) if life else first,
                end=percent(life.end or end) if life else last,
                marks=own,
            )
        )
    tallest = max((bar.total() for bar in bars.values()), default=0)
    form = "%d %b %Y" if span > timedelta(days=_TICKS) else "%d %b %H:%M"
    fractions = [(tick + 0.5) / _TICKS for tick in range(_TICKS)]
    return Lifelines(
        blocks=[
            block
            for number, bar in bars.items()
            for block in _stacked(number, bar, tallest, shown(start + span * number / _BARS, form))
        ],
        bar_width=round(85 / _BARS, 2),
        tallest=tallest,
        tones=[tone for tone in _STACK if any(bar[tone] for bar in bars.values())],
        ticks=[(round(100 * it, 2), shown(start + span * it, form)) for it in fractions],
        batches=_batches(lines),
    )


def _kind_of(event: Event) -> str:
    return "rejected" if event.detail.endswith(REJECTED) else event.kind.words.split()[0]


def _batches(lines: list[Line]) -> list[list[Line]]:
    """What changed last comes first. The many lines that one patch began are kept together."""

    def cause(line: Line) -> str:
        last = line.marks[-1][2]
        if last.kind is EventKind.CANDIDATE_ADDED:
            return last.detail
        return (last.kind is EventKind.CREATED and last.patch_id) or line.id

    batches = []
    for _, run in groupby(sorted(lines, key=lambda it: it.marks[-1][2].at, reverse=True), cause):
        together = list(run)
        batches += [together] if len(together) > MOST_APART else [[line] for line in together]
    return batches


def _stacked(number: int, bar: Counter[str], tallest: int, when: str) -> list[Stretch]:
    blocks, top = [], 100.0
    for tone in filter(bar.get, _STACK):
        height = round(100 * bar[tone] / tallest, 2)
        top = round(top - height, 2)
        x, label = round(100 * number / _BARS, 2), f"From {when}: {bar[tone]:,} {tone}"
        blocks.append(Stretch(tone=tone, x=x, y=top, height=height, label=label))
    return blocks

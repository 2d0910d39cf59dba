"""How records and the lines of an X-ray look."""

from collections.abc import Iterable
from datetime import datetime

from rich.text import Text

from pi_memory.model.enums import Layer, Status
from pi_memory.model.evidence import Evidence
from pi_memory.model.recall import Tier, Xray, XrayEntry
from pi_memory.model.record import Record
from pi_memory.review.palette import AMBER, BLUE, FAINT, GREEN, VIOLET, line, plain
from pi_memory.review.views.queue import Fact, ago, evidence_facts, statement_facts

_STATUS = {Status.ACTIVE: GREEN, Status.CONTESTED: AMBER}


def record_row(record: Record) -> Text:
    return Text.assemble(
        (f" {record.layer} ", f"bold {VIOLET}" if record.layer is Layer.L1 else FAINT),
        (f"{record.status:<11}", _STATUS.get(record.status, FAINT)),
        line(record.text, "" if record.is_current else FAINT),
    )


def entry_row(entry: XrayEntry, included: bool) -> Text:
    score = "    " if entry.score is None else f"{max(0, entry.score):.2f}"
    return Text.assemble(
        (f" {'●' if included else '○'} {score} ", _colour(entry, included)),
        (f"{entry.reason.replace('_', ' '):<15} ", _colour(entry, included)),
        line(entry.text or "", "" if included else FAINT),
    )


def trace_facts(entry: XrayEntry, included: bool, xray: Xray) -> list[Fact]:
    facts: list[Fact] = [
        ("Recalled" if included else "Left out", plain(entry.detail, _colour(entry, included)))
    ]
    if entry.score is not None:
        parts = {
            "keyword": entry.keyword_score,
            "semantic": entry.semantic_score,
            "threshold": xray.threshold,
        }
        rest = "".join(f" · {name} {it:.2f}" for name, it in parts.items() if it is not None)
        facts.append(("Score", Text.assemble((f"{entry.score:.2f}", "bold"), (rest, FAINT))))
    if entry.matched_terms:
        facts.append(("Terms", plain(", ".join(entry.matched_terms), BLUE)))
    return facts


def record_facts(record: Record, evidence: Iterable[Evidence], now: datetime) -> list[Fact]:
    history = f" · {record.stability} · version {record.version}, {ago(record.updated_at, now)}"
    status = Text.assemble((record.status, _STATUS.get(record.status, "")), (history, FAINT))
    links = {
        "Flagged": record.flag,
        "Supersedes": ", ".join(record.supersedes),
        "Replaced by": ", ".join(record.superseded_by),
    }
    return [
        ("Status", status),
        *statement_facts(record),
        *((label, plain(value)) for label, value in links.items() if value),
        *evidence_facts(list(evidence)),
        ("Id", plain(record.id, FAINT)),
    ]


def summary(xray: Xray) -> str:
    return (
        f"{xray.included_count:,} recalled in {xray.tokens:,} of {xray.budget:,} tokens, "
        f"{xray.excluded_count:,} left out{'' if xray.semantic else ', by keyword alone'}."
    )


def _colour(entry: XrayEntry, included: bool) -> str:
    if not included:
        return FAINT
    return GREEN if entry.tier in (Tier.STANDING, Tier.RELEVANT) else AMBER

"""How the queue's items look: one line in the list, and a sheet of facts beside it."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from difflib import SequenceMatcher

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from pi_memory.commands.diff import change_lines, reach
from pi_memory.commands.lines import styled
from pi_memory.commands.offers import backtest_lines
from pi_memory.model.enums import Layer, Level, MatchKind, Polarity, TrustClass
from pi_memory.model.evidence import Evidence
from pi_memory.model.guard import Guard
from pi_memory.model.inbox import Candidate, Inquiry
from pi_memory.model.patch import Patch
from pi_memory.model.record import Record, Statement
from pi_memory.model.values import map_text
from pi_memory.model.wording import age, count, how_often
from pi_memory.operations.backtest import Backtest
from pi_memory.operations.cases import Case
from pi_memory.operations.patches import Change
from pi_memory.policy.rules import LOW_TRUST, USER_TRUST
from pi_memory.review.items import WaitingItem
from pi_memory.review.palette import (
    ADDED,
    AMBER,
    BLUE,
    FAINT,
    GREEN,
    RED,
    REMOVED,
    RISK,
    VIOLET,
    line,
    plain,
    safe,
)
from pi_memory.text.secrets.scan import redact

Fact = tuple[str, RenderableType]

_LABELS = {
    "new": FAINT,
    "repeat": AMBER,
    "conflict": RED,
    "replace": VIOLET,
    "retire": VIOLET,
    "patch": BLUE,
    "inquiry": VIOLET,
}
_RISKS = {Level.LOW: "low ", Level.MEDIUM: "med ", Level.HIGH: "high"}
_OPS_SHOWN = 25
_EVIDENCE_SHOWN = 10
# Comparing longer texts word by word takes too long for a cursor that is moving.
_COMPARED_WORDS = 600
_WORD = re.compile(r"\w+\s*|\W\s*", re.ASCII)


def item_row(item: WaitingItem, marked: bool, skipped: bool) -> Text:
    is_l1 = isinstance(item.subject, Candidate) and item.subject.layer is Layer.L1
    return Text.assemble(
        ("✓ " if marked else "  ", f"bold {GREEN}"),
        (_RISKS[item.risk], RISK[item.risk]) if item.risk else ("ask ", FAINT),
        (f" {item.label:<9}", _LABELS[item.label]),
        ("L1 " * is_l1, f"bold {VIOLET}"),
        line(item.text, FAINT if skipped else ""),
    )


def op_row(change: Change) -> Text:
    op = change.op
    said = [text for text in (change.before and change.before.text, change.text) if text]
    return Text.assemble(
        (_RISKS[op.risk], RISK[op.risk]), (f" {op.kind} ", "bold"), line(" → ".join(said))
    )


def case_view(
    case: Case, now: datetime, stored: Candidate | None, offers: list[Fact]
) -> RenderableType:
    """`stored` is the candidate as it was before it was edited here."""
    match subject := case.subject:
        case Candidate():
            return sheet(subject.text, _candidate_facts(case, subject, now, stored, offers))
        case Patch():
            pending = f" · {count(len(case.ops), 'pending op')}"
            facts: list[Fact] = [
                ("Risk", Text.assemble((case.risk, RISK[case.risk]), pending)),
                ("From", _origin(subject, now)),
                *offers,
            ]
            ops = changes_view(case.changes[:_OPS_SHOWN])
            more = len(case.changes) - _OPS_SHOWN
            rest = [Text(f"\n{more:,} more. Press e to list them all.", AMBER)] * (more > 0)
            return Group(sheet(subject.summary, facts), Text(), ops, *rest)
        case Inquiry():
            return _inquiry_view(case, subject, now)


def offer_facts(guard: Guard, backtest: Backtest | None) -> list[Fact]:
    """The backtest is None while it runs."""
    said, *hits = backtest_lines(backtest) if backtest else ["testing it on your past calls…"]
    tried = [plain(said, AMBER if hits else FAINT), *(plain(it, FAINT) for it in hits)]
    for text in tried[1:]:
        text.no_wrap, text.overflow = True, "ellipsis"
    return [("Guard", plain(guard.wording, GREEN)), *(("", it) for it in tried)]


def ending(body: RenderableType, ended: Iterable[Guard]) -> RenderableType:
    """A confirmation's body, led by the guards that would end."""
    return Group(*(plain(f"Its guard ends: {it.wording}", AMBER) for it in ended), body)


def changes_view(changes: Iterable[Change]) -> RenderableType:
    lines = (it for change in changes for it in change_lines(map_text(change, redact)))
    return Group(*map(styled, lines))


def sheet(text: str, facts: Iterable[Fact]) -> RenderableType:
    table = Table.grid(padding=(0, 1))
    table.add_column(style=FAINT, width=11, no_wrap=True)
    table.add_column(overflow="fold")
    for label, value in facts:
        table.add_row(Text(label), value)
    return Group(plain(text, "bold"), Text(), table)


def statement_facts(statement: Statement) -> list[Fact]:
    layer = f"bold {VIOLET}" if statement.layer is Layer.L1 else ""
    nature = [statement.kind, *["pinned"] * statement.pinned]
    holds = plain(f" · {' · '.join(nature)} · {reach(statement.scope)}")
    confidence = (f" · confidence {statement.confidence:.2f}", FAINT)
    cites = [f"{it.path}#{it.symbol}" if it.symbol else it.path for it in statement.cites]
    lists = {
        "Heading": [statement.heading] * bool(statement.heading),
        "When": statement.applies_when,
        "Not when": statement.does_not_apply_when,
        "Except": statement.known_exceptions,
        "Cites": cites,
        "Tags": (*statement.tags, *statement.domains),
    }
    return [
        ("Trust", Text.assemble(_trust(statement.trust_class), confidence)),
        ("Holds as", Text.assemble((statement.layer, layer), holds)),
        *((label, plain(", ".join(values))) for label, values in lists.items() if values),
    ]


def evidence_facts(evidence: Sequence[Evidence]) -> list[Fact]:
    facts: list[Fact] = []
    for item in evidence[:_EVIDENCE_SHOWN]:
        said = Text.assemble("“", plain(item.excerpt, "italic"), "” ") if item.excerpt else Text()
        if item.polarity is not Polarity.SUPPORTS:
            said.append(f"{item.polarity} ", AMBER)
        source = "deleted" if item.redaction == "deleted" else item.source or item.source_kind
        facts.append(("" if facts else "Evidence", said + plain(f"({source})", FAINT)))
    if (more := len(evidence) - _EVIDENCE_SHOWN) > 0:
        facts.append(("", Text(f"and {more:,} more", FAINT)))
    return facts or [("Evidence", Text("none", AMBER))]


def word_diff(old: str, new: str) -> RenderableType:
    """Both texts, with the words that differ lit up."""
    before, after = _WORD.findall(safe(old)), _WORD.findall(safe(new))
    removed, added = Text("".join(before), RED), Text("".join(after), GREEN)
    if max(len(before), len(after)) <= _COMPARED_WORDS:
        ours, theirs = ([word.strip() for word in side] for side in (before, after))
        for tag, i, j, k, m in SequenceMatcher(None, ours, theirs).get_opcodes():
            if tag != "equal":
                _light(removed, before, i, j, REMOVED)
                _light(added, after, k, m, ADDED)
    table = Table.grid(padding=(0, 1))
    table.add_column(width=1)
    table.add_column(overflow="fold")
    table.add_row(Text("-", RED), removed)
    table.add_row(Text("+", GREEN), added)
    return table


def texts(statements: Iterable[str]) -> RenderableType:
    """Each of them whole, for the confirmation of a bulk decision."""
    return Text("\n").join(Text.assemble(("· ", FAINT), line(text)) for text in statements)


def empty_queue(hidden: int) -> RenderableType:
    if hidden:
        return Text(f"The filter hides {count(hidden, 'item')}.", FAINT)
    return Text.assemble(("✓ All clear.", f"bold {GREEN}"), (" Nothing waits for review.", FAINT))


def _candidate_facts(
    case: Case, candidate: Candidate, now: datetime, stored: Candidate | None, offers: list[Fact]
) -> list[Fact]:
    facts: list[Fact] = []
    if stored and stored.text != candidate.text:
        facts.append(("Your edit", word_diff(stored.text, candidate.text)))
    if stored and stored.scope != candidate.scope:
        facts.append(
            ("Your scope", plain(f"{reach(stored.scope)} → {reach(candidate.scope)}", AMBER))
        )
    if candidate.retires and case.rival:
        facts += [("Retires", _identity(case.rival, now)), ("", plain(case.rival.text, RED))]
    elif rival := case.rival:
        kinds = {MatchKind.CONFLICT: "Contradicts", MatchKind.DUPLICATE: "Resembles"}
        relation = "Replaces" if candidate.replaces else kinds.get(case.match.kind, "Resembles")
        facts += [(relation, _identity(rival, now)), ("", word_diff(rival.text, candidate.text))]
    facts += (("Guard ends", plain(it.wording, RED)) for it in case.ended)
    concerns = "; ".join(case.concerns)
    risk = Text.assemble(
        (case.risk, f"bold {RISK[case.risk]}"), plain(concerns and f" · {concerns}")
    )
    return [
        *facts,
        *_saying_facts(case),
        *offers,
        ("Risk", risk),
        *statement_facts(candidate),
        *evidence_facts(case.evidence),
        ("From", _origin(candidate, now)),
    ]


def _saying_facts(case: Case) -> list[Fact]:
    often = how_often(case.times_said).removeprefix("said ")
    paths = ", ".join(case.offered_paths)
    facts = (
        ("Agent said", case.before, FAINT),
        ("You said it", often, AMBER * (case.times_said > 1)),
        *(("Also as", it.text, "") for it in case.siblings),
        ("Meant for", paths and f"{paths}? Press n to approve it there only.", GREEN),
    )
    return [(label, plain(text, style)) for label, text, style in facts if text]


def _inquiry_view(case: Case, inquiry: Inquiry, now: datetime) -> RenderableType:
    asked = plain(
        f"{inquiry.priority} priority · {ago(inquiry.created_at, now)} · {inquiry.id}", FAINT
    )
    if case.sides:
        older, newer = case.sides
        warnings = "Recall shows both as a warning, and neither as a rule."
        facts: list[Fact] = [
            ("Older", _identity(older, now)),
            ("", word_diff(older.text, newer.text)),
            ("Newer", _identity(newer, now)),
            ("Until then", Text(warnings if inquiry.conflict else "Both stay rules.")),
        ]
        return sheet("Does the newer record replace the older?", [*facts, ("Asked", asked)])
    facts = [("Context", plain(inquiry.context))] if inquiry.context else []
    for record in case.records.values():
        facts += [("About", _identity(record, now)), ("", plain(record.text))]
    facts += evidence_facts(case.evidence) if case.evidence else []
    return sheet(inquiry.question, [*facts, ("Asked", asked)])


def ago(moment: datetime, now: datetime) -> str:
    span = now - moment
    return "just now" if span.total_seconds() < 60 else f"{age(span)} ago"


def _identity(record: Record, now: datetime) -> Text:
    traits = f" · {record.layer} · {reach(record.scope)} · {ago(record.created_at, now)}"
    return plain(record.id, BLUE) + plain(traits, FAINT)


def _origin(subject: Candidate | Patch, now: datetime) -> Text:
    return plain(f"{subject.source} · {ago(subject.created_at, now)} · {subject.id}", FAINT)


def _trust(trust_class: TrustClass | None) -> Text:
    style = GREEN if trust_class in USER_TRUST else AMBER if trust_class in LOW_TRUST else ""
    return Text((trust_class or "not recorded").replace("_", " "), style)


def _light(text: Text, words: list[str], first: int, end: int, style: str) -> None:
    start = sum(map(len, words[:first]))
    text.stylize(style, start, start + len("".join(words[first:end]).rstrip()))

"""A patch as a person reads it."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from pi_memory.commands.lines import (
    Cell,
    Line,
    Span,
    Table,
    bad,
    caution,
    faint,
    good,
    name,
    strong,
)
from pi_memory.model.enums import Layer, Level, MatchKind, OpKind, OpStatus, Status
from pi_memory.model.evidence import Evidence
from pi_memory.model.guard import Guard
from pi_memory.model.inbox import Match
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Scope
from pi_memory.model.times import parse_time, shown
from pi_memory.operations.patches import Change

_RETIRING = (OpKind.SUPERSEDE, OpKind.DEPRECATE, OpKind.DELETE)


def change_lines(change: Change) -> Iterator[Line]:
    op = change.op
    subject = op.record_id or (op.record and op.record.id) or op.candidate_id or ""
    state = "" if op.status is OpStatus.PENDING else f"  {op.status}"
    kind = "purge" if op.purge else op.kind
    yield (strong(f"{op.position}. {kind} "), name(subject), "  ", risk(op.risk), faint(state))
    rows = [*_difference(change)]
    if op.record and not op.purge:
        rows.append(("", faint(traits(op.record))))
        if op.kind is not OpKind.REVERT:
            rows += [(good("+"), f"guard: {guard.wording}") for guard in op.record.guards]
    if change.before and op.kind in (*_RETIRING, OpKind.CONTEST):
        rows += [(bad("-"), f"guard: {guard.wording}") for guard in change.before.guards]
    if change.rival:
        rows.append((caution("!"), f"may contradict {op.conflicts_with}: {change.rival}"))
    rows += [("", faint(f"evidence: {evidence_line(evidence)}")) for evidence in change.evidence]
    rows += [("", faint(f"reason: {op.reason}"))] if op.reason else []
    rows += [(caution("!"), op.problem)] if op.problem else []
    if rows:
        yield Table(rows, indent=3)


def field_changes(before: Record, after: Mapping[str, Any]) -> list[tuple[Span | str, Span | str]]:
    """Rows for the fields that differ. `after` holds JSON values."""
    old = msgspec.to_builtins(before)
    rows: list[tuple[Span | str, Span | str]] = []
    # New words always come with new evidence, so its ids would only be noise.
    reworded = after.get("text", before.text) != before.text
    unsaid = ("version", "updated_at", *["evidence_ids"] * reworded)
    for field, value in after.items():
        was, now = _shown(field, old[field]), _shown(field, value)
        if field == "text" and was != now:
            rows += [(bad("-"), bad(was)), (good("+"), good(now))]
        elif was != now and field not in unsaid:
            rows.append((caution("~"), f"{field.replace('_', ' ')}: {was} -> {now}"))
    return rows


def risk(level: Level) -> Span:
    return {Level.LOW: good, Level.MEDIUM: caution, Level.HIGH: bad}[level](f"{level} risk")


def traits(statement: Statement) -> str:
    standing = ["L1"] * (statement.layer is Layer.L1) + ["pinned"] * statement.pinned
    trust = statement.trust_class or "no trust class"
    return ", ".join((*standing, statement.kind, reach(statement.scope), trust))


def reach(scope: Scope) -> str:
    narrowing = (
        scope.branch and f"on branch {scope.branch}",
        scope.thread and f"in thread {scope.thread}",
        scope.paths and f"for {', '.join(scope.paths)}",
    )
    return " ".join(("project" if scope.project else "global", *(it for it in narrowing if it)))


def match_lines(match: Match) -> Iterator[Cell]:
    """Even a text judged new is shown beside its closest record, as that judgement can miss."""
    if match.record_id is None or match.exact:
        return
    if match.kind is MatchKind.NEW:
        yield faint(f"The closest record is {match.record_id}: {match.text}")
    else:
        yield (caution(f"It {match.verb} "), name(match.record_id), f": {match.text}")


def evidence_line(evidence: Evidence) -> str:
    origin = f"{evidence.source or evidence.source_kind} ({evidence.trust_class})"
    return f'{origin}: "{" ".join(evidence.excerpt.split())}"' if evidence.excerpt else origin


def _difference(change: Change) -> Iterator[tuple[Span | str, Span | str]]:
    op, before = change.op, change.before
    if before is None:
        if change.text and not op.purge:
            mark = bad if op.kind is OpKind.REJECT_CANDIDATE else good
            yield mark("+" if mark is good else "x"), mark(change.text)
    elif op.kind in _RETIRING:
        yield bad("-"), bad(before.text)
        if change.text and op.kind is not OpKind.DEPRECATE:
            yield good("+"), good(change.text)
    else:
        after = msgspec.to_builtins(op.record) if op.record else dict(op.changes)
        if op.kind in (OpKind.CONTEST, OpKind.UNCONTEST):
            after["status"] = Status.CONTESTED if op.kind is OpKind.CONTEST else Status.ACTIVE
        if after.get("text", before.text) == before.text:
            yield "", before.text
        yield from field_changes(before, after)


def _shown(field: str, value: Any) -> str:
    if field == "scope":
        scope = msgspec.convert(value, Scope)
        return f"{reach(scope)} ({scope.project})" if scope.project else reach(scope)
    if field == "guards":
        return "; ".join(it.wording for it in msgspec.convert(value, list[Guard])) or "none"
    if isinstance(value, list | tuple):
        return ", ".join(it["path"] if isinstance(it, dict) else it for it in value) or "none"
    if value in (None, ""):
        return "none"
    is_time = field.endswith("_at") or field.startswith("valid_")
    return shown(parse_time(value)) if is_time else str(value)

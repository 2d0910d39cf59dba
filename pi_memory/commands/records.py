"""list, show and history."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import msgspec
from msgspec import Struct

from pi_memory.commands.arguments import Limit, RecordId
from pi_memory.commands.diff import evidence_line, field_changes, reach, traits
from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import (
    Cell,
    Line,
    Table,
    caution,
    faint,
    name,
    next_step,
    strong,
)
from pi_memory.model.enums import Layer, Status
from pi_memory.model.record import Record
from pi_memory.model.times import MINUTE, shown
from pi_memory.model.wording import count
from pi_memory.operations import records
from pi_memory.operations.records import History, MarkedRecord, ShownRecord


class Records(Struct, frozen=True):
    records: list[MarkedRecord]
    total: int


def _listed(result: Records) -> Iterator[Line]:
    if not result.records:
        yield count(result.total, "record") if result.total else "No records here."
        yield next_step("Make one", 'remember "Use pnpm, not npm."')
        return
    yield Table([(name(it.id), _labels(it), _text(it)) for it in result.records])
    yield faint(count(result.total, "record"))
    if any(record.left_out for record in result.records):
        yield next_step("Settle those that recall leaves out", "maintain")


def _labels(record: MarkedRecord) -> Cell:
    labels = [record.layer, *["pinned"] * record.pinned, *["global"] * (not record.scope.project)]
    labels += ["guarded"] * bool(record.guards)
    status = "" if record.status is Status.ACTIVE else f" {record.status}"
    return (faint(" ".join(labels)), caution(status), caution(" left out" * bool(record.left_out)))


def _text(record: MarkedRecord) -> Cell:
    where = reach(record.scope).partition(" ")[2]
    why = f" [{record.left_out.detail}]" if record.left_out else ""
    return (record.text, faint(f" ({where})" if where else ""), caution(why))


def _shown(result: ShownRecord) -> Iterator[Line]:
    record = result.record
    yield from (strong(record.text), "")
    cites = (f"{it.path}#{it.symbol}" if it.symbol else it.path for it in record.cites)
    fields = {
        "id": record.id,
        "status": f"{record.status}{' but left out of recall' * bool(record.left_out)}, "
        f"version {record.version}",
        "heading": record.heading,
        "scope": reach(record.scope),
        "kind": ", ".join(filter(None, (record.layer, record.kind, record.rule_type))),
        "pinned": "yes" if record.pinned else "",
        "trust": f"{record.trust_class or 'none'}, confidence {record.confidence:.2f}",
        "stability": record.stability,
        "tags": ", ".join(record.tags),
        "when": ", ".join(record.applies_when),
        "not when": ", ".join((*record.does_not_apply_when, *record.known_exceptions)),
        "guard": "; ".join(guard.wording for guard in record.guards),
        "cites": ", ".join(cites),
        "supersedes": ", ".join(record.supersedes),
        "superseded by": ", ".join(record.superseded_by),
        "created": shown(record.created_at),
        "updated": shown(record.updated_at),
        "review by": shown(record.review_at) if record.review_at else "",
        "flagged": record.flag,
        "caution": "; ".join(result.cautions),
    }
    rows = [(faint(label), value) for label, value in fields.items() if value]
    rows += [(faint("evidence"), f"{it.id} {evidence_line(it)}") for it in result.evidence]
    yield Table(rows)


def _told(result: History) -> Iterator[Line]:
    latest: dict[str, Record] = {}
    for version in result.versions:
        yield (
            faint(f"{shown(version.at, MINUTE)}  "),
            name(version.record_id),
            strong(f" v{version.version}"),
            faint(f"  {version.source}, approved by {version.approved_by}, "),
            name(version.patch_id),
        )
        record, before = version.record, latest.get(version.record_id)
        if record is None:
            yield faint("  erased by a purge")
            continue
        first: Sequence[Sequence[Cell]] = [
            ("", record.text),
            ("", faint(traits(record))),
            *(("", f"guard: {it.wording}") for it in record.guards),
        ]
        rows = field_changes(before, msgspec.to_builtins(record)) if before else first
        yield Table(rows, indent=2)
        latest[record.id] = record


@command("list", slash="memory-learnings", view=_listed)
def list_(
    call: Call,
    *,
    status: Annotated[Status | None, "Only these. The default is active and contested."] = None,
    layer: Annotated[Layer | None, "Only this layer."] = None,
    tag: Annotated[str | None, Arg("Only those with this tag.")] = None,
    all_: Annotated[bool, "Every project and status."] = False,
    limit: Limit = None,
) -> Records:
    """List the records of this project, and the global ones."""
    found = records.list_records(call.engine, status, layer, tag, everywhere=all_, retired=all_)
    return Records(records.marked(call.engine, found[:limit]), len(found))


@command("show", view=_shown)
def show(call: Call, record_id: RecordId) -> ShownRecord:
    """Show one record, with its evidence."""
    return records.show_record(call.engine, record_id)


@command("history", view=_told)
def history(call: Call, record_id: RecordId) -> History:
    """Show each version of a record, and what replaced what."""
    return records.history(call.engine, record_id)

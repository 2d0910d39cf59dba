"""list, show and history."""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from pi_memory.commands.arguments import Limit, RecordId
from pi_memory.commands.diff import evidence_line, field_changes, reach, traits
from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import Arg, command
from pi_memory.commands.framework.lines import (
    Cell,
    Line,
    Span,
    Table,
    caution,
    faint,
    name,
    next_step,
    strong,
)
from pi_memory.engine import Engine
from pi_memory.model.enums import Layer, Status
from pi_memory.model.recall import Request
from pi_memory.model.record import Record
from pi_memory.model.wording import count
from pi_memory.recall.filters import Filters


def _listed(result: dict[str, Any]) -> Iterator[Line]:
    if not result["records"]:
        yield count(result["total"], "record") if result["total"] else "No records here."
        yield next_step("Make one", 'remember "Use pnpm, not npm."')
        return
    yield Table([(name(it.id), _labels(it), (it.text, _narrowing(it))) for it in result["records"]])
    yield faint(count(result["total"], "record"))


def _labels(record: Record) -> Cell:
    labels = [record.layer, *["pinned"] * record.pinned, *["global"] * (not record.scope.project)]
    status = "" if record.status is Status.ACTIVE else f" {record.status}"
    return (faint(" ".join(labels)), caution(status))


def _narrowing(record: Record) -> Span:
    where = reach(record.scope).partition(" ")[2]
    return faint(f" ({where})" if where else "")


def say_if_held_back(call: Call, record_id: str) -> None:
    """A command that succeeds must not leave a person believing in a rule that no agent gets."""
    record = call.engine.store.records.find(record_id)
    if invalid := _invalid(_filters(call.engine), record):
        step = f" `pi-memory edit {record.id} --clear cites` drops its citations." * bool(
            record.cites
        )
        call.notify(f"{record.id} is left out of recall. {invalid[0]}{step}")
    elif record.status is Status.CONTESTED:
        call.notify(f"It is only a warning until you run `pi-memory uncontest {record.id}`.")


def _filters(engine: Engine) -> Filters:
    return Filters(engine, engine.place, Request(query=""))


def _invalid(filters: Filters, record: Record) -> list[str]:
    drop = filters.drop(record)
    return [drop.detail] if drop and drop.step == "dependency" else []


def _shown(result: dict[str, Any]) -> Iterator[Line]:
    record: Record = result["record"]
    yield from (strong(record.text), "")
    cites = (f"{it.path}#{it.symbol}" if it.symbol else it.path for it in record.cites)
    fields = {
        "id": record.id,
        "status": f"{record.status}, version {record.version}",
        "heading": record.heading,
        "scope": reach(record.scope),
        "kind": ", ".join(filter(None, (record.layer, record.kind, record.rule_type))),
        "pinned": "yes" if record.pinned else "",
        "trust": f"{record.trust_class or 'none'}, confidence {record.confidence:.2f}",
        "stability": record.stability,
        "tags": ", ".join(record.tags),
        "when": ", ".join(record.applies_when),
        "not when": ", ".join((*record.does_not_apply_when, *record.known_exceptions)),
        "cites": ", ".join(cites),
        "supersedes": ", ".join(record.supersedes),
        "superseded by": ", ".join(record.superseded_by),
        "created": f"{record.created_at:%Y-%m-%d}",
        "updated": f"{record.updated_at:%Y-%m-%d}",
        "review by": f"{record.review_at:%Y-%m-%d}" if record.review_at else "",
        "flagged": record.flag,
        "caution": "; ".join(result["cautions"]),
    }
    rows = [(faint(label), value) for label, value in fields.items() if value]
    rows += [(faint("evidence"), f"{it.id} {evidence_line(it)}") for it in result["evidence"]]
    yield Table(rows)


def _told(result: dict[str, Any]) -> Iterator[Line]:
    latest: dict[str, Record] = {}
    for version in result["versions"]:
        yield (
            faint(f"{version['at']:%Y-%m-%d %H:%M}  "),
            name(version["record_id"]),
            strong(f" v{version['version']}"),
            faint(f"  {version['source']}, approved by {version['approved_by']}, "),
            name(version["patch_id"]),
        )
        record, before = version["record"], latest.get(version["record_id"])
        if record is None:
            yield faint("  erased by a purge")
            continue
        first = [("", record.text), ("", faint(traits(record)))]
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
) -> dict[str, Any]:
    """List the records of this project, and the global ones."""
    engine, stored = call.engine, call.engine.store.records
    mine = {"profile": engine.profile, "resource": engine.resource}
    records = [
        record
        for record in stored.all(None if all_ else engine.place, **mine)
        if (record.status is status if status else all_ or record.is_current)
        and layer in (None, record.layer)
        and tag in (None, *record.tags)
    ]
    return {"records": records[:limit], "total": len(records)}


@command("show", view=_shown)
def show(call: Call, record_id: RecordId) -> dict[str, Any]:
    """Show one record, with its evidence."""
    engine = call.engine
    record = engine.store.records.find(record_id)
    filters = _filters(engine)
    cautions = [*filters.cautions(record), *_invalid(filters, record)]
    return {
        "record": record,
        "records": [record],
        "evidence": list(engine.store.evidence.get_many(record.evidence_ids).values()),
        "cautions": cautions if record.is_current else [],
    }


@command("history", view=_told)
def history(call: Call, record_id: RecordId) -> dict[str, Any]:
    """Show each version of a record, and what replaced what."""
    store = call.engine.store
    chain = _chain(call.engine, store.records.find(record_id))
    versions = store.ledger.history(record.id for record in chain)
    patches = store.patches.get_many({version.patch_id for version in versions})
    return {
        "records": chain,
        "versions": [
            msgspec.structs.asdict(it) | {"source": patch.source, "approved_by": patch.approved_by}
            for it in sorted(versions, key=lambda it: it.at)
            if (patch := patches.get(it.patch_id))
        ],
    }


def _chain(engine: Engine, record: Record) -> list[Record]:
    """The record with all that it superseded or was superseded by, oldest first."""
    chain, fresh = {record.id: record}, [record]
    while fresh:
        linked = {id_ for it in fresh for id_ in (*it.supersedes, *it.superseded_by)} - set(chain)
        chain |= (found := engine.store.records.get_many(linked))
        fresh = list(found.values())
    return sorted(chain.values(), key=lambda it: it.created_at)

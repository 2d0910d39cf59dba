"""Finds, lists and shows records, and tells a person when one does less than they expect."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import asdict

from pi_memory.engine import Engine
from pi_memory.govern.reinforce import reinforce as reinforce
from pi_memory.model.enums import Layer, Status
from pi_memory.model.evidence import Evidence
from pi_memory.model.recall import Request
from pi_memory.model.record import Record, Version
from pi_memory.recall.filters import Filters


class LeftOut(Struct, frozen=True):
    """The reason as X-ray gives it, and in words."""

    reason: str
    detail: str


class MarkedRecord(Record, frozen=True, kw_only=True):
    # Set if it is current, and yet recall leaves it out in this checkout.
    left_out: LeftOut | None = None


class ShownRecord(Struct, frozen=True):
    record: MarkedRecord
    # The same record, where `list` and `history` have theirs.
    records: list[MarkedRecord]
    evidence: list[Evidence]
    cautions: list[str]


class ApprovedVersion(Version, frozen=True, kw_only=True):
    source: str
    approved_by: str | None


class History(Struct, frozen=True):
    records: list[Record]
    versions: list[ApprovedVersion]


def get_record(engine: Engine, record_id: str) -> Record:
    return engine.store.records.find(record_id)


def list_records(
    engine: Engine,
    status: Status | None = None,
    layer: Layer | None = None,
    tag: str | None = None,
    *,
    everywhere: bool = False,
    retired: bool = False,
) -> list[Record]:
    """Oldest first. Without a `status`, the current ones, and on request the `retired` too."""
    mine = {"profile": engine.profile, "resource": engine.resource}
    return [
        record
        for record in engine.store.records.all(None if everywhere else engine.place, **mine)
        if (record.status is status if status else retired or record.is_current)
        and layer in (None, record.layer)
        and tag in (None, *record.tags)
    ]


def marked(engine: Engine, records: Sequence[Record]) -> list[MarkedRecord]:
    filters = Filters(engine, engine.place, Request())
    filters.prepare([record for record in records if record.is_current and record.cites])
    return [_marked(filters, record) for record in records]


def show_record(engine: Engine, record_id: str) -> ShownRecord:
    filters = Filters(engine, engine.place, Request())
    record = _marked(filters, get_record(engine, record_id))
    cautions = [*filters.cautions(record), *([record.left_out.detail] if record.left_out else [])]
    evidence = list(engine.store.evidence.get_many(record.evidence_ids).values())
    return ShownRecord(record, [record], evidence, cautions if record.is_current else [])


def history(engine: Engine, record_id: str) -> History:
    chain = _chain(engine, get_record(engine, record_id))
    versions = engine.store.ledger.history(record.id for record in chain)
    patches = engine.store.patches.get_many({version.patch_id for version in versions})
    approved = [
        ApprovedVersion(**asdict(version), source=patch.source, approved_by=patch.approved_by)
        for version in sorted(versions, key=lambda version: version.at)
        if (patch := patches.get(version.patch_id))
    ]
    return History(chain, approved)


def warn_if_held_back(engine: Engine, record_id: str) -> None:
    """A change that succeeds must not leave a person believing in a rule that no agent gets."""
    record = get_record(engine, record_id)
    drop = Filters(engine, engine.place, Request()).left_out(record)
    if drop and drop.step == "dependency":
        step = f" `pi-memory edit {record.id} --clear cites` drops its citations."
        engine.notify(
            f"{record.id} is left out of recall. {drop.detail}{step * bool(record.cites)}"
        )
    elif record.status is Status.CONTESTED:
        engine.notify(f"It is only a warning until you run `pi-memory uncontest {record.id}`.")


def warn_if_narrowed(engine: Engine, old: Record, new: Record, patch_id: str) -> None:
    if not new.scope.covers(old.scope):
        engine.notify(
            f"{old.id} also held where {new.id} does not, and nothing replaces it there. "
            f"`pi-memory patch undo {patch_id}` brings it back."
        )


def _marked(filters: Filters, record: Record) -> MarkedRecord:
    drop = filters.left_out(record)
    return MarkedRecord(
        **asdict(record), left_out=LeftOut(drop.reason, drop.detail) if drop else None
    )


def _chain(engine: Engine, record: Record) -> list[Record]:
    """The record with all that it superseded or was superseded by, oldest first."""
    chain, fresh = {record.id: record}, [record]
    while fresh:
        linked = {id_ for it in fresh for id_ in (*it.supersedes, *it.superseded_by)} - set(chain)
        chain |= (found := engine.store.records.get_many(linked))
        fresh = list(found.values())
    return sorted(chain.values(), key=lambda it: it.created_at)

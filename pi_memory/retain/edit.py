"""A person's edit of a record: one patch, applied at once."""

from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.govern import matching
from pi_memory.govern.evidence import keep
from pi_memory.govern.inquiries import settle_resolved
from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import op_on
from pi_memory.govern.screen import clean_reason
from pi_memory.model.enums import MatchKind, OpKind
from pi_memory.model.errors import BadUsage, Refused
from pi_memory.model.evidence import Citation
from pi_memory.model.patch import Patch
from pi_memory.model.record import Record
from pi_memory.retain.amend import amended
from pi_memory.retain.remember import said_by_user
from pi_memory.retain.write import citations
from pi_memory.workspace.citations import Freshness, cite, freshness


def edit_record(
    engine: Engine,
    record: Record,
    wanted: Record,
    *,
    by: str,
    cites: Sequence[str] = (),
    reviewed: bool = False,
    reason: str = "",
) -> Patch:
    """Bring `record` to the state `wanted`. `reviewed` says that it still holds today."""
    if restated := (wanted.text, wanted.scope) != (record.text, record.scope):
        as_it_was = replace(wanted, text=record.text, scope=record.scope)
        wanted = amended(engine, as_it_was, text=wanted.text, scope=wanted.scope)
    reworded = wanted.text != record.text
    wanted = replace(wanted, cites=_cites(engine, wanted, cites, reviewed))
    if reviewed or reworded:
        days = record.review_days or engine.policy.maintain.review_days
        wanted = replace(wanted, flag="", review_at=engine.now() + timedelta(days=days))
    evidence = said_by_user(engine, wanted.text, wanted.scope, "edit") if reworded else None
    if evidence:
        wanted = replace(wanted, evidence_ids=(*wanted.evidence_ids, evidence.id))
    changes = {
        name: value
        for name in Record.__struct_fields__
        if (value := getattr(wanted, name)) != getattr(record, name)
    }
    if not changes:
        raise BadUsage(f"That leaves {record.id} as it is. See `pi-memory edit --help`.")
    kind = OpKind.UPDATE_STABILITY if set(changes) == {"stability"} else OpKind.UPDATE
    op = op_on(record, kind, clean_reason(engine, reason), **changes)
    if reworded or not record.scope.covers(wanted.scope):
        op = replace(op, conflicts_with=_rival(engine, wanted))
    with engine.write():
        if evidence:
            keep(engine, evidence)
        patch = commit(engine, "edit", f"Edit {record.id}", [op], by=by)
        if restated:
            settle_resolved(engine, [record.id], patch.id)
    return patch


def _rival(engine: Engine, record: Record) -> str | None:
    found = matching.match(engine, record, besides=record.id)
    if found.exact:
        raise Refused(
            f"{found.record_id} says this already. "
            f"Use `pi-memory supersede {record.id} {found.record_id}`."
        )
    return found.record_id if found.kind is MatchKind.CONFLICT else None


def _cites(
    engine: Engine, record: Record, references: Sequence[str], reviewed: bool
) -> tuple[Citation, ...]:
    root = engine.checkout.root
    kept = (
        cite(root, it.path, it.symbol)
        if reviewed and freshness(it, root) is Freshness.CHANGED
        else it
        for it in record.cites
    )
    added = citations(engine, "", record.scope, references)
    return tuple({(it.path, it.symbol): it for it in (*kept, *added)}.values())

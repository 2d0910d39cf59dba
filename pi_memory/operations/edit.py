"""A person's changes to a record. Each is one patch, applied at once."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.screen import check_statement
from pi_memory.govern import matching
from pi_memory.govern.evidence import keep
from pi_memory.govern.inquiries import settle_resolved
from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import op_on
from pi_memory.model.enums import MatchKind, OpKind
from pi_memory.model.errors import BadUsage, Refused
from pi_memory.model.evidence import Citation
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Scope
from pi_memory.operations.decided import Decided, decided
from pi_memory.operations.records import warn_if_held_back, warn_if_narrowed
from pi_memory.operations.remember import own_statement, said_by_user
from pi_memory.retain.write import citations
from pi_memory.workspace.citations import Freshness, cite, freshness

S = TypeVar("S", bound=Statement)


def edit(
    engine: Engine,
    record: Record,
    wanted: Record,
    *,
    by: str,
    cites: Sequence[str] = (),
    reviewed: bool = False,
    reason: str = "",
) -> Decided:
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
    op = op_on(record, kind, engine.screen.clean_reason(reason), **changes)
    if reworded or not record.scope.covers(wanted.scope):
        op = replace(op, conflicts_with=_rival(engine, wanted))
    with engine.write(embeds=restated or wanted.passage != record.passage):
        if evidence:
            keep(engine, evidence)
        patch = commit(engine, "edit", f"Edit {record.id}", [op], by=by)
        if restated:
            settle_resolved(engine, [record.id], patch.id)
    warn_if_held_back(engine, record.id)
    return decided(engine, patch, f"Edited {record.id}.")


def set_status(
    engine: Engine, record: Record, kind: OpKind, *, by: str, reason: str = ""
) -> Decided:
    """Deprecate, contest or uncontest it. Refused if it has changed since the caller read it."""
    op = op_on(record, kind, engine.screen.clean_reason(reason))
    patch = commit(engine, kind.value, f"{kind.capitalize()} {record.id}", [op], by=by)
    return decided(engine, patch, f"{record.id} is {engine.store.records.find(record.id).status}.")


def supersede(engine: Engine, old: Record, new: Record, *, by: str) -> Decided:
    """Settle two records for the second. A candidate takes a record's place through `approve`."""
    op = replace(op_on(old, OpKind.SUPERSEDE), replacement_id=new.id)
    patch = commit(engine, "supersede", f"Supersede {old.id} by {new.id}", [op], by=by)
    warn_if_narrowed(engine, old, new, patch.id)
    return decided(engine, patch, f"{new.id} supersedes {old.id}.")


def amended(
    engine: Engine, statement: S, *, text: str | None = None, scope: Scope | None = None
) -> S:
    """A checked copy with another text or scope. Nothing is stored."""
    result = replace(
        statement,
        text=statement.text if text is None else own_statement(text),
        scope=scope or statement.scope,
    )
    check_statement(result)
    cites = {(it.path, it.symbol): it for it in _kept(engine, statement, result)}
    for citation in citations(engine, result.text, result.scope):
        cites.setdefault((citation.path, citation.symbol), citation)
    return replace(result, cites=tuple(cites.values()))


def _kept(engine: Engine, old: Statement, new: Statement) -> Iterator[Citation]:
    """What was cited outright stays. What the text only named goes when the text drops it."""
    root = engine.checkout.root
    for citation in old.cites:
        name, file = citation.symbol or citation.path, Path(citation.path)
        if new.scope.project is None:
            # A global record is recalled in checkouts that have no such file.
            if name not in old.text:
                yield replace(citation, path=(root / file).as_posix())
        elif name in new.text or name not in old.text:
            inside = file.relative_to(root) if file.is_relative_to(root) else file
            yield replace(citation, path=inside.as_posix())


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
        cite(root, citation.path, citation.symbol)
        if reviewed and freshness(citation, root) is Freshness.CHANGED
        else citation
        for citation in record.cites
    )
    added = citations(engine, "", record.scope, references)
    return tuple({(it.path, it.symbol): it for it in (*kept, *added)}.values())

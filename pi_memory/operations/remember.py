"""A person's own statement: one patch, applied at once."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.screen import check_statement, forgotten
from pi_memory.govern import matching
from pi_memory.govern.evidence import keep, new_evidence
from pi_memory.govern.inquiries import asked_by
from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import new_record, op_on
from pi_memory.model.enums import CandidateStatus, Layer, MatchKind, OpKind, SourceKind, TrustClass
from pi_memory.model.errors import BadInput, PiMemoryError
from pi_memory.model.evidence import Evidence
from pi_memory.model.inbox import Match
from pi_memory.model.limits import STATEMENT_CHARS, check_text
from pi_memory.model.patch import Op
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Scope
from pi_memory.model.wording import count
from pi_memory.operations.offers import guard_command, warn_of_ended
from pi_memory.operations.records import warn_if_held_back, warn_if_narrowed
from pi_memory.retain.write import citations, classified
from pi_memory.text.normalise import text_key, words
from pi_memory.text.wrapper import strip_recalled

_TRUST = TrustClass.DIRECT_USER_INSTRUCTION


class Remembered(Struct, frozen=True, kw_only=True):
    record: Record
    # None when the record said all of this already.
    patch_id: str | None
    match: Match
    # The open question of whether it replaces the record that it seems to contradict.
    inquiry_id: str | None = None
    vector_pending: bool = False
    # The `guard add` for the guard that its wording suggests.
    guard_command: str | None = None


def remember(
    engine: Engine,
    text: str,
    *,
    by: str,
    scope: Scope | None = None,
    cites: Sequence[str] = (),
    supersede: str | None = None,
    overrule: bool = False,
    **fields: Any,
) -> Remembered:
    """`fields` are those of a statement, such as `layer`, `pinned` or `applies_when`."""
    statement = _statement(engine, text, scope or engine.place.scope, cites, **fields)
    evidence = said_by_user(engine, statement.text, statement.scope)
    statement = replace(statement, evidence_ids=(evidence.id,))
    found = matching.match(engine, statement)
    records = engine.store.records
    with engine.write(embeds=True):
        # Again under the lock, so that two processes remember one statement once.
        found = matching.exact_match(engine, statement) or (Match() if found.exact else found)
        old = records.find(supersede) if supersede else None
        same = records.get(found.record_id or "") if found.exact else None
        op = _op(engine, statement, found, old, same)
        if op is None:
            warn_if_held_back(engine, found.record_id or "")
            return Remembered(
                record=records.find(found.record_id or ""),
                patch_id=None,
                match=found,
                guard_command=guard_command(engine, found.record_id),
            )
        if op.record or "evidence_ids" in op.changes:
            keep(engine, evidence)
            op = replace(op, candidate_id=_waiting(engine, statement))
        patch = commit(
            engine, "remember", "Remember 1 record", [replace(op, overrule=overrule)], by=by
        )
        record = records.find(
            op.record.id if op.record else op.replacement_id or op.record_id or ""
        )
    if same:
        warn_if_held_back(engine, record.id)
    if old:
        warn_if_narrowed(engine, old, record, patch.id)
        warn_of_ended(engine, patch.ops)
    asked = asked_by(engine, op)
    return Remembered(
        record=record,
        patch_id=patch.id,
        match=replace(found, sure=asked.conflict) if asked else found,
        inquiry_id=asked.id if asked else None,
        vector_pending=engine.embedding.problem is not None,
        guard_command=guard_command(engine, record.id),
    )


def remember_many(engine: Engine, texts: Iterable[str], *, by: str) -> list[Record]:
    """All or none, in one patch. A text that is known already gives its existing record."""
    scope, records = engine.place.scope, engine.store.records
    evidence = said_by_user(engine, "", scope)
    statements, screen = [], engine.screen
    for number, text in enumerate(texts, 1):
        try:
            statements.append(_statement(engine, text, scope, evidence_ids=(evidence.id,)))
            if against := screen.against(statements[-1]):
                raise forgotten(against[0])
        except PiMemoryError as error:
            raise type(error)(f"Text {number}: {error} None of the texts was stored.") from None
    with engine.write(embeds=True):
        known = {
            text_key(record.text): record
            for record in records.saying(statement.text for statement in statements)
            if record.is_current and record.scope.covers(scope)
        }
        result, ops = [], []
        for statement in statements:
            if (key := text_key(statement.text)) not in known:
                known[key] = new_record(engine, statement)
                ops.append(Op(kind=OpKind.ADD, record=known[key]))
            result.append(known[key])
        if ops:
            keep(engine, evidence)
            commit(engine, "remember", f"Remember {count(len(ops), 'record')}", ops, by=by)
    return result


def own_statement(text: str) -> str:
    """What a person typed, without any recalled text that they pasted along with it."""
    check_text(text, STATEMENT_CHARS, "statement")
    if not (text := strip_recalled(text).lstrip("\ufeff").strip().replace("\r\n", "\n")):
        raise BadInput("That is recalled text, which is never stored again. Use your own words.")
    if not words(text):
        raise BadInput("The statement is only punctuation or spacing. Give it some words.")
    return text


def said_by_user(engine: Engine, excerpt: str, scope: Scope, command: str = "remember") -> Evidence:
    return new_evidence(
        engine,
        excerpt,
        source_kind=SourceKind.CONVERSATION,
        trust_class=_TRUST,
        # The time keeps a new statement from resting on old evidence that has been deleted.
        source=f"{command} at {engine.now():%Y-%m-%d %H:%M:%S}",
        scope=scope,
    )


def _statement(
    engine: Engine, text: str, scope: Scope, references: Sequence[str] = (), **fields: Any
) -> Statement:
    text = own_statement(text)
    statement = classified(engine, text, scope, _TRUST, **fields)
    check_statement(statement)
    return replace(statement, cites=citations(engine, text, scope, references))


def _op(
    engine: Engine, statement: Statement, found: Match, old: Record | None, same: Record | None
) -> Op | None:
    # Superseding a record by its own words, in another scope, narrows it.
    if same is None or (old and old.id == same.id and old.scope != statement.scope):
        record = new_record(engine, statement)
        rival = found.record_id if found.kind is MatchKind.CONFLICT else None
        if old is None:
            return Op(kind=OpKind.ADD, record=record, conflicts_with=rival)
        rival = None if rival == old.id else rival
        return replace(op_on(old, OpKind.SUPERSEDE), record=record, conflicts_with=rival)
    changes = _additions(engine, same, statement)
    if old and old.id != same.id:
        return replace(op_on(old, OpKind.SUPERSEDE, **changes), replacement_id=same.id)
    return op_on(same, OpKind.UPDATE, **changes) if changes else None


def _waiting(engine: Engine, statement: Statement) -> str | None:
    """A candidate that says the same, and so needs no review now."""
    same = engine.store.candidates.saying(statement.text)
    waiting = (candidate for candidate in same if candidate.status is CandidateStatus.NEW)
    return next((it.id for it in waiting if statement.scope.covers(it.scope)), None)


def _additions(engine: Engine, record: Record, statement: Statement) -> dict[str, Any]:
    """What saying a known statement again adds to its record."""
    cites = {(it.path, it.symbol): it for it in (*record.cites, *statement.cites)}
    wanted: dict[str, Any] = {
        "pinned": record.pinned or statement.pinned,
        "layer": Layer.L1 if Layer.L1 in (record.layer, statement.layer) else Layer.L2,
        "cites": tuple(cites.values()),
    }
    if record.valid_to and record.valid_to < engine.now():
        wanted["valid_to"] = None
    # A person's word lets an imported rule outlive its file.
    evidence = engine.store.evidence.get_many(record.evidence_ids).values()
    imported = {it.trust_class for it in evidence} == {TrustClass.REPOSITORY_TEXT}
    deleted = set(engine.store.deleted_evidence())
    if imported or (record.evidence_ids and set(record.evidence_ids) <= deleted):
        wanted["evidence_ids"] = (*record.evidence_ids, *statement.evidence_ids)
    for name in ("tags", "applies_when", "does_not_apply_when"):
        wanted[name] = tuple(dict.fromkeys((*getattr(record, name), *getattr(statement, name))))
    return {name: value for name, value in wanted.items() if value != getattr(record, name)}

"""Forgets, by a deletion or a purge, and says what that reached and what it left."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from pi_memory.engine import Engine
from pi_memory.exchange.sharing.purged import holding
from pi_memory.govern.forgetting.delete import delete
from pi_memory.govern.forgetting.needles import Needles
from pi_memory.govern.forgetting.plan import GUARD, item_of
from pi_memory.govern.forgetting.plan import Item as Item
from pi_memory.govern.forgetting.plan import Plan as Plan
from pi_memory.govern.forgetting.purge import Confirm, erase, finish_purge
from pi_memory.govern.forgetting.reach import plan_purge
from pi_memory.govern.forgetting.tombstones import purge_tombstone
from pi_memory.govern.matching import match
from pi_memory.hindsight.live import after_forgetting
from pi_memory.judge.relation.verdict import relate
from pi_memory.model.enums import DeletionReason, MatchKind, OpKind, Status
from pi_memory.model.errors import BadUsage, NotFound, Refused
from pi_memory.model.inbox import Candidate
from pi_memory.model.limits import STATEMENT_CHARS, check_text
from pi_memory.model.patch import Patch
from pi_memory.model.record import Record
from pi_memory.operations.deferred import catch_up
from pi_memory.recall.instructions.source import is_import
from pi_memory.text.marks import barred_parts, phrase_test
from pi_memory.text.normalise import sentences, words
from pi_memory.text.terms import terms

# Of more records than this, only the first are compared with those that stay.
_COMPARED = 20
_SHORTEST_PHRASE = 3


class Reached(Struct, frozen=True):
    """Something that an erasure took, or took words from. It does not repeat them."""

    kind: str
    id: str
    project: str | None
    whole: bool


class Erasure(Struct, frozen=True, kw_only=True):
    erased: tuple[Reached, ...] = ()
    # What says some of it, or much the same, and was left alone.
    kept_ids: tuple[str, ...] = ()
    # The backups that the same was erased from, and the files that were deleted.
    backups: tuple[Path, ...] = ()
    deleted_files: tuple[Path, ...] = ()
    # Files in the home folder that are not pi-memory's, and may hold the text.
    kept_files: tuple[Path, ...] = ()
    # Files in repositories that still share the text.
    shared_files: tuple[Path, ...] = ()
    # False while vectors wait for a process that can load sqlite-vec.
    finished: bool = True


class Forgetting(Erasure, frozen=True, kw_only=True):
    patch_id: str
    record_ids: tuple[str, ...]
    # Other records that lost one sentence, and their earlier versions, to a purge.
    trimmed_ids: tuple[str, ...] = ()
    # Candidates that said the same, and that a deletion turned down.
    rejected_ids: tuple[str, ...] = ()
    # The longer words that a purged phrase is inside, which were left alone.
    kept_words: tuple[str, ...] = ()
    purged: bool = False


def forget(
    engine: Engine,
    records: Sequence[Record],
    *,
    by: str,
    purge: bool = False,
    phrase: str | None = None,
    reason: DeletionReason = DeletionReason.USER_REQUESTED,
    confirm: Confirm | None = None,
) -> Forgetting:
    """Forget these records, or with none, what holds the `phrase`."""
    if phrase is not None:
        _check_phrase(phrase)
    catch_up(engine)
    how = _purge if purge else _delete
    result = how(engine, records, phrase, by, reason, confirm)
    after_forgetting(engine)
    return result


def outcome_of(plan: Plan, finished: bool) -> Erasure:
    return Erasure(
        erased=tuple(Reached(it.kind, it.id, it.project, it.whole) for it in plan.goes),
        kept_ids=tuple(dict.fromkeys(it.id for it in plan.stays)),
        backups=plan.files.purged,
        deleted_files=plan.files.deleted,
        kept_files=plan.files.foreign,
        shared_files=plan.shared,
        finished=finished,
    )


def record_to_forget(engine: Engine, record_id: str) -> Record:
    if record_id.startswith(("cap_", "note_", "item_", "inq_", "ev_")):
        reject = "`pi-memory reject` turns a candidate down. " * record_id.startswith("cap_")
        raise NotFound(
            f"{record_id[:40]} is not a record. {reject}"
            "To erase its text, use `pi-memory forget --matching TEXT --purge`."
        )
    return engine.store.records.find(record_id)


def _purge(
    engine: Engine,
    records: Sequence[Record],
    phrase: str | None,
    by: str,
    reason: DeletionReason,
    confirm: Confirm | None,
) -> Forgetting:
    if done := next((record for record in records if record.is_purged), None):
        finish_purge(engine)
        raise Refused(f"{done.id} is purged already. There is nothing left of it.")
    # A model's guess only ever names what stays.
    alike = [*_alike(engine, records), *_waiting_rewordings(engine, records)]
    with engine.write():
        engine.store.tombstones.key()

    def planned() -> tuple[Plan, Needles]:
        store = engine.store
        tombstones = [purge_tombstone(engine, phrase, reason)] if phrase else []
        barred = [phrase] if phrase else []
        known = list(barred)
        for record in store.records.get_many(record.id for record in records).values():
            wordings, sources = _said_in(engine, record)
            tombstones.append(
                purge_tombstone(
                    engine, record.text, reason, record=record, wordings=wordings, sources=sources
                )
            )
            barred += [*wordings, *barred_parts(wordings, sources)]
            known += [part for text in wordings for part in sentences(text) if words(part)]
            known += sources
        plan = plan_purge(store, tombstones, needles := Needles(known), phrase)
        plan.barred = list(dict.fromkeys(barred))
        plan.shared = holding(engine, tombstones)
        seen = {it.id for it in plan.stays} | {
            it.id for it in plan.goes if it.whole and it.kind != GUARD
        }
        plan.stays += (it for it in dict.fromkeys(alike) if it.id not in seen)
        return plan, needles

    plan, patch_id, finished = erase(engine, planned, confirm, by=by)
    return Forgetting(
        **asdict(outcome_of(plan, finished)),
        patch_id=patch_id or "",
        record_ids=tuple(plan.purged),
        trimmed_ids=tuple(plan.trimmed),
        kept_words=tuple(sorted(plan.longer_words)),
        purged=True,
    )


def _delete(
    engine: Engine,
    records: Sequence[Record],
    phrase: str | None,
    by: str,
    reason: DeletionReason,
    confirm: Confirm | None,
) -> Forgetting:
    waiting: list[Candidate] = []
    if phrase:
        holds, store = phrase_test(phrase), engine.store
        here = (it for it in store.records.all(engine.place) if it.status is not Status.DELETED)
        records = [record for record in here if holds(record.passage)]
        waiting = [it for it in store.candidates.pending(engine.place) if holds(it.passage)]
        if not (records or waiting):
            raise NotFound(
                "No record here holds those words. `pi-memory search` finds similar ones."
            )
    named = {record.id for record in records}
    alike = [it for it in dict.fromkeys(_alike(engine, records)) if it.id not in named]
    if confirm:
        confirm(Plan(goes=[*map(item_of, records), *map(item_of, waiting)], stays=alike))
    patch = delete(engine, records, by=by, reason=reason, candidates=waiting)
    return Forgetting(
        patch_id=patch.id,
        record_ids=_subjects(patch, OpKind.DELETE),
        rejected_ids=_subjects(patch, OpKind.REJECT_CANDIDATE),
        kept_ids=tuple(it.id for it in alike),
    )


def _check_phrase(phrase: str) -> None:
    check_text(phrase, STATEMENT_CHARS, "text")
    if len(phrase.encode()) < _SHORTEST_PHRASE:
        raise BadUsage("So short a text is part of almost anything. Give more of it.")


def _said_in(engine: Engine, record: Record) -> tuple[list[str], list[str]]:
    """Every wording that a record has had, and what the user said that it came from."""
    store = engine.store
    versions = [version.record for version in store.ledger.history([record.id]) if version.record]
    evidence = store.evidence.get_many({id_ for it in versions for id_ in it.evidence_ids})
    wordings = [it.text for it in (*versions, *store.candidates.all(record_id=record.id))]
    wordings += [it.excerpt for it in evidence.values() if is_import(it) and it.excerpt]
    quotes = {item.turn: item.excerpt for item in evidence.values() if item.turn}
    # Once a turn has expired, its quote is all that can keep it from being imported again.
    turns = {turn.id: turn.text for turn in store.turns.with_ids(quotes) if turn.text}
    return wordings, [text for text in (quotes | turns).values() if text]


def _alike(engine: Engine, records: Sequence[Record]) -> list[Item]:
    found = (match(engine, record, besides=record.id) for record in records[:_COMPARED])
    others = engine.store.records.get_many(it.reworded_id for it in found if it.reworded_id)
    return [item_of(record) for record in others.values()]


def _waiting_rewordings(engine: Engine, records: Sequence[Record]) -> Iterator[Item]:
    """A candidate that is older than a record has no match that would name it."""
    waiting = [(it, set(terms(it.text))) for it in engine.store.candidates.pending(engine.place)]
    for record in records[:_COMPARED]:
        said = set(terms(record.text))
        near = [it for it, its_terms in waiting if len(said & its_terms) * 2 > len(said)]
        for candidate in near[:_COMPARED]:
            kind, _ = relate(candidate.text, record.text, None, engine.embedding.model)
            if kind is MatchKind.DUPLICATE:
                yield item_of(candidate)


def _subjects(patch: Patch, kind: OpKind) -> tuple[str, ...]:
    return tuple(op.record_id or op.candidate_id or "" for op in patch.ops if op.kind is kind)

"""Forgets, by a deletion or a purge, and says what that reached and what it left."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.govern.forgetting.delete import delete
from pi_memory.govern.forgetting.purge import erase, finish_purge
from pi_memory.govern.matching import match
from pi_memory.hindsight.live import after_forgetting
from pi_memory.judge.relation.verdict import relate
from pi_memory.model.enums import DeletionReason, MatchKind, OpKind, Status
from pi_memory.model.errors import BadUsage, NotFound, Refused
from pi_memory.model.inbox import Candidate
from pi_memory.model.limits import STATEMENT_CHARS, check_text
from pi_memory.model.patch import Patch
from pi_memory.model.record import Record
from pi_memory.text.marks import holds_phrase
from pi_memory.text.terms import terms

# Of more records than this, only the first are compared with those that stay.
_COMPARED = 20
_SHORTEST_PHRASE = 3


class Forgetting(Struct, frozen=True, kw_only=True):
    patch_id: str
    record_ids: tuple[str, ...]
    # Other records that lost one sentence, and their earlier versions, to a purge.
    trimmed_ids: tuple[str, ...] = ()
    # Candidates that said the same, and that a deletion turned down.
    rejected_ids: tuple[str, ...] = ()
    # Other records and candidates that say some of it, or much the same, and were left alone.
    kept_ids: tuple[str, ...] = ()
    purged: bool = False
    # False while vectors wait for a process that can load sqlite-vec.
    finished: bool = True


def forget(
    engine: Engine,
    records: Sequence[Record],
    *,
    by: str,
    purge: bool = False,
    phrase: str | None = None,
    reason: DeletionReason = DeletionReason.USER_REQUESTED,
) -> Forgetting:
    """A `phrase` also reaches the inbox, and in a purge every other place that holds it."""
    if purge and (done := next((record for record in records if record.is_purged), None)):
        finish_purge(engine)
        raise Refused(f"{done.id} is purged already. There is nothing left of it.")
    # A phrase reaches its own sentences. The rest of a record that holds it is not forgotten.
    records = [] if purge and phrase else records
    alike = _alike(engine, records)
    if purge:
        patch, spared = erase(engine, records, phrase, reason, by)
        alike += [*spared, *_waiting_rewordings(engine, records)]
    else:
        waiting = _candidates_holding(engine, phrase) if phrase else ()
        patch = delete(engine, records, by=by, reason=reason, candidates=waiting)
    gone = _subjects(patch, OpKind.DELETE)
    trimmed = _subjects(patch, OpKind.UPDATE)
    reached = {*gone, *trimmed}
    result = Forgetting(
        patch_id=patch.id,
        record_ids=gone,
        trimmed_ids=trimmed,
        rejected_ids=_subjects(patch, OpKind.REJECT_CANDIDATE),
        kept_ids=tuple(id_ for id_ in dict.fromkeys(alike) if id_ not in reached),
        purged=purge,
        finished=not purge or finish_purge(engine, phrase),
    )
    after_forgetting(engine)
    return result


def record_to_forget(engine: Engine, record_id: str) -> Record:
    if record_id.startswith(("cap_", "note_", "item_", "inq_", "ev_")):
        reject = "`pi-memory reject` turns a candidate down. " * record_id.startswith("cap_")
        raise NotFound(
            f"{record_id[:40]} is not a record. {reject}"
            "To erase its text, use `pi-memory forget --matching TEXT --purge`."
        )
    return engine.store.records.find(record_id)


def records_holding(engine: Engine, phrase: str, purge: bool) -> list[Record]:
    check_text(phrase, STATEMENT_CHARS, "text")
    if len(phrase.encode()) < _SHORTEST_PHRASE:
        raise BadUsage("So short a text is part of almost anything. Give more of it.")
    records = engine.store.records
    found = [
        record
        for record in (records.stream() if purge else records.all(engine.place))
        if not (record.is_purged if purge else record.status is Status.DELETED)
        and holds_phrase(record.passage, phrase)
    ]
    if not (found or purge or _candidates_holding(engine, phrase)):
        raise NotFound("No record here holds that text. `pi-memory search` finds similar ones.")
    return found


def _candidates_holding(engine: Engine, phrase: str) -> list[Candidate]:
    waiting = engine.store.candidates.pending(engine.place)
    return [candidate for candidate in waiting if holds_phrase(candidate.passage, phrase)]


def _alike(engine: Engine, records: Sequence[Record]) -> list[str]:
    found = (match(engine, record, besides=record.id) for record in records[:_COMPARED])
    return [it.reworded_id for it in found if it.reworded_id]


def _waiting_rewordings(engine: Engine, records: Sequence[Record]) -> Iterator[str]:
    """A candidate that is older than a record has no match that would lead a purge to it."""
    waiting = [(it, set(terms(it.text))) for it in engine.store.candidates.pending(engine.place)]
    for record in records[:_COMPARED]:
        said = set(terms(record.text))
        near = [it for it, its_terms in waiting if len(said & its_terms) * 2 > len(said)]
        for candidate in near[:_COMPARED]:
            kind, _ = relate(candidate.text, record.text, None, engine.embedding.model)
            if kind is MatchKind.DUPLICATE:
                yield candidate.id


def _subjects(patch: Patch, kind: OpKind) -> tuple[str, ...]:
    return tuple(op.record_id or op.candidate_id or "" for op in patch.ops if op.kind is kind)

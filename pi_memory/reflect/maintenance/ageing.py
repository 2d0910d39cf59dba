"""What time and use say about a record: review, decay, corrections and reinforcement."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from pi_memory.judge.relation.contradiction import surely_contradict
from pi_memory.judge.retraction import overturns
from pi_memory.model.enums import Layer, OpKind, Outcome, Stability, Status
from pi_memory.model.evidence import Reinforcement
from pi_memory.model.record import Record
from pi_memory.model.times import shown
from pi_memory.model.wording import age, count
from pi_memory.policy.rules import USER_TRUST, confidence_for
from pi_memory.reflect.maintenance.finding import Concern, Finding
from pi_memory.reflect.report import command
from pi_memory.reflect.survey import Survey
from pi_memory.store.taught import taught_seqs

_CONTESTED_FROM = 2
_STABLE_FROM = 2


def ageing(survey: Survey) -> Iterator[Finding]:
    store = survey.engine.store
    recalled = store.recalls.last()
    taught = {it.id for it in store.records.at(taught_seqs(store, survey.place)).values()}
    taught |= {it.id for it in survey.current if it.trust_class in USER_TRUST and not it.origin}
    for record in survey.current:
        # Its file still says it, or `drift` reports that. Hosts that load the file need no recall.
        in_a_file = any(it.is_source and not it.outlived for it in survey.dependencies.of(record))
        found = (
            _expired(survey, record),
            _corrected(survey, record) or _reinforced(survey, record),
            None if in_a_file else _review_due(survey, record, taught),
            None if in_a_file else _unused(survey, record, recalled.get(record.id)),
        )
        yield from filter(None, found)


def open_corrections(survey: Survey, record: Record) -> list[Reinforcement]:
    """Those that nobody has answered by confirming, rewording or uncontesting the record."""
    corrections = _latest_run(survey, record, Outcome.EXPLICIT_CORRECTION)
    if not corrections:
        return []
    versions = [it.record for it in survey.engine.store.ledger.history([record.id]) if it.record]
    answers = [
        after.updated_at
        for before, after in pairwise(versions)
        if (before.text, before.review_at) != (after.text, after.review_at)
        or (before.status, after.status) == (Status.CONTESTED, Status.ACTIVE)
    ]
    return [event for event in corrections if not answers or event.created_at > answers[-1]]


def _latest_run(survey: Survey, record: Record, outcome: Outcome) -> list[Reinforcement]:
    """The confirmations since the last correction, or the corrections since the last of those."""
    run: list[Reinforcement] = []
    for event in survey.reinforcements.get(record.id, ()):
        if event.outcome is outcome:
            run.append(event)
        elif event.outcome in (Outcome.EXPLICIT_REINFORCEMENT, Outcome.EXPLICIT_CORRECTION):
            run = []
    return run


def _times(events: list[Reinforcement]) -> str:
    return "once" if len(events) == 1 else count(len(events), "time")


def _expired(survey: Survey, record: Record) -> Finding | None:
    if record.valid_to is None or record.valid_to >= survey.now:
        return None
    return Finding(
        concern=Concern.EXPIRED,
        record=record,
        reason=f"It held until {shown(record.valid_to)}.",
        command=command("deprecate", record.id),
        op=OpKind.DEPRECATE,
    )


def _corrected(survey: Survey, record: Record) -> Finding | None:
    if not (corrections := open_corrections(survey, record)):
        return None
    sure = [it for it in corrections if _is_sure(survey, record, it)]
    # The model often takes a remark on the same subject for one, so it has to happen twice.
    if not sure and len(corrections) < _CONTESTED_FROM:
        return None
    last, verb = (sure or corrections)[-1], "was corrected" if sure else "may have been corrected"
    when = f"{_times(sure or corrections)} after being recalled, last on {shown(last.created_at)}"
    words = last.note or _words_of(survey, last)
    lowers = sure and record.stability is not Stability.LOW
    changes = {"stability": Stability.LOW} if lowers else {}
    op = OpKind.UPDATE_STABILITY if changes else None
    if len(sure) >= _CONTESTED_FROM and record.status is Status.ACTIVE:
        op = OpKind.CONTEST
    return Finding(
        concern=Concern.CORRECTED,
        record=record,
        reason=f"It {verb} {when}: {words}" if words else f"It {verb} {when}.",
        command=command("remember", "WHAT HOLDS NOW", "--supersede", record.id),
        op=op,
        changes=changes,
        sure=bool(sure),
    )


def _is_sure(survey: Survey, record: Record, correction: Reinforcement) -> bool:
    """One that a person noted is. One that was heard in a conversation is the model's reading."""
    if correction.evidence_id is None:
        return True
    words = _words_of(survey, correction)
    return bool(words) and (surely_contradict(words, record.text) or overturns(words, record.text))


def _words_of(survey: Survey, correction: Reinforcement) -> str:
    heard = survey.evidence_of(filter(None, [correction.evidence_id]))
    return survey.excerpt_of(heard[0]) if heard else ""


def _reinforced(survey: Survey, record: Record) -> Finding | None:
    if not (confirmations := _latest_run(survey, record, Outcome.EXPLICIT_REINFORCEMENT)):
        return None
    changes: dict[str, Any] = {}
    earned = Stability.STABLE if len(confirmations) >= _STABLE_FROM else Stability.SEMI_STABLE
    if record.stability not in (earned, Stability.STABLE):
        changes["stability"] = earned
    if record.decayed_at and record.decayed_at <= confirmations[-1].created_at:
        full = confidence_for(record.trust_class, None, survey.engine.policy)
        changes |= {"confidence": max(full, record.confidence), "decayed_at": None}
    if not changes:
        return None
    return Finding(
        concern=Concern.REINFORCED,
        record=record,
        reason=f"It was confirmed {_times(confirmations)}, with no correction since.",
        op=OpKind.UPDATE_STABILITY if set(changes) == {"stability"} else OpKind.UPDATE,
        changes=changes,
    )


def _review_due(survey: Survey, record: Record, taught: set[str]) -> Finding | None:
    cadence = timedelta(days=record.review_days or survey.engine.policy.maintain.review_days)
    due = record.review_at or record.created_at + cadence
    if confirmed := survey.confirmed_at(record):
        due = max(due, confirmed + cadence)
    if due > survey.now:
        return None
    # Time alone is no sign that what a person taught has stopped holding.
    changes = {} if record.id in taught else _decay(survey, record, due)
    return Finding(
        concern=Concern.REVIEW_DUE,
        record=record,
        reason=f"Its review was due on {shown(due)}, {age(survey.now - due)} ago.",
        command=command("reinforce", record.id),
        op=OpKind.DECAY if changes else None,
        changes=changes,
    )


def _decay(survey: Survey, record: Record, due: datetime) -> dict[str, Any]:
    """Charged for whole periods, so the result depends on the date and not on how often it ran."""
    policy = survey.engine.policy.decay
    period = timedelta(days=policy.period_days)
    start = max(due, record.decayed_at or due)
    periods = (survey.now - start) // period
    loss = periods * (policy.stable if record.stability is Stability.STABLE else policy.other)
    confidence = max(policy.floor, round(record.confidence - loss, 4))
    if record.layer is Layer.L1 or record.pinned or loss <= 0 or confidence >= record.confidence:
        return {}
    # Counted from the first period that reaches the floor, or each later one would be a new op.
    if confidence == policy.floor:
        periods = min(periods, 1 + int((record.confidence - confidence) * periods / loss))
    return {"confidence": confidence, "decayed_at": start + periods * period}


def _unused(survey: Survey, record: Record, recalled: datetime | None) -> Finding | None:
    # A guard does its work without being recalled.
    if record.layer is Layer.L1 or record.pinned or record.guards:
        return None
    last_sign = max(filter(None, (record.created_at, recalled, survey.confirmed_at(record))))
    if survey.now - last_sign < timedelta(days=survey.engine.policy.maintain.unused_days):
        return None
    return Finding(
        concern=Concern.NEVER_RECALLED,
        record=record,
        reason=f"It has not been recalled for {age(survey.now - (recalled or record.created_at))}.",
        command=command("deprecate", record.id),
    )

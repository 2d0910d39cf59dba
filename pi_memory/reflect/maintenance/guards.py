"""Rules that need a guard, guards that fire too often, and findings that would end a guard."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec.structs import replace

from pi_memory.judge.guards.offer import add_command
from pi_memory.model.enums import OpKind, Outcome, Status
from pi_memory.model.guard import Guard
from pi_memory.model.record import Record
from pi_memory.model.wording import count
from pi_memory.recall.sayings import sayings_of
from pi_memory.reflect.maintenance.finding import Concern, Finding
from pi_memory.reflect.report import command
from pi_memory.reflect.survey import Survey
from pi_memory.retain.guards import offer_on_record

_REPEATED_FROM = 2
_OFTEN_STOPS, _OFTEN_DAYS = 20, 7
_ENDING = (OpKind.DEPRECATE, OpKind.SUPERSEDE, OpKind.CONTEST)


def guards(survey: Survey) -> Iterator[Finding]:
    active = [record for record in survey.current if record.status is Status.ACTIVE]
    sayings = sayings_of(survey.engine, active)
    week = survey.now - timedelta(days=_OFTEN_DAYS)
    stops = survey.engine.store.stops.counts(week)
    for record in active:
        if record.guards:
            if stops.get(record.id, 0) >= _OFTEN_STOPS:
                yield from _fires_often(survey, record, week)
        elif (again := sayings[record.id].again) >= _REPEATED_FROM:
            yield from _repeated(survey, record, again)


def sparing_guards(finding: Finding) -> Finding:
    """The patch may be applied unread, so it ends no guard. That takes the finding's command."""
    record = finding.record
    if not record.guards or finding.op not in _ENDING or finding.concern is Concern.EXPIRED:
        return finding
    settle = finding.command
    if finding.replacement:
        settle = command("remember", finding.replacement.statement.text, "--supersede", record.id)
    if finding.other:
        return replace(finding, op=None, changes={})
    op = OpKind.UPDATE_STABILITY if finding.changes else None
    return replace(finding, op=op, command=settle)


def at_stake(finding: Finding) -> tuple[Guard, ...]:
    """The guards that end if a person runs the finding's command."""
    if finding.concern is Concern.CONFLICT and finding.other:
        return finding.other.guards
    retiring = (Concern.CORRECTED, Concern.RULE_DROPPED, Concern.CITATION_GONE)
    ends = finding.concern in (*retiring, Concern.EXPIRED, Concern.DUPLICATE)
    return finding.record.guards if ends else ()


def _repeated(survey: Survey, record: Record, again: int) -> Iterator[Finding]:
    repeats = [it.created_at for it in survey.reinforcements.get(record.id, ()) if it.repeat]
    said = (it.created_at for it in survey.evidence_of(record.evidence_ids))
    if _stood_by(survey, record) > max([record.created_at, *repeats, *said]):
        return
    guard = offer_on_record(survey.engine, record)
    reason = f"You have had to say it again in {count(again, 'conversation')}."
    if not guard:
        reason += " Its wording suggests no guard. If it is about a command or a file, name that"
        reason += " as `pi-memory guard add --help` shows."
    yield Finding(
        concern=Concern.REPEATED,
        record=record,
        reason=reason,
        command=add_command(record.id, guard) if guard else "",
        guard=guard,
    )


def _fires_often(survey: Survey, record: Record, week: datetime) -> Iterator[Finding]:
    # A change to the record, such as a narrower guard, starts the count afresh.
    since = max(week, record.updated_at, _stood_by(survey, record))
    if (stopped := survey.engine.store.stops.counts(since).get(record.id, 0)) >= _OFTEN_STOPS:
        yield Finding(
            concern=Concern.GUARD_FIRES_OFTEN,
            record=record,
            reason=f"Its guard stopped {count(stopped, 'call')} in the last {_OFTEN_DAYS} days.",
            command=command("guard", "test", record.id),
        )


def _stood_by(survey: Survey, record: Record) -> datetime:
    """When a person last confirmed it as it is. Having to repeat it is not that."""
    events = (it for it in survey.reinforcements.get(record.id, ()) if not it.repeat)
    confirmed = (it.created_at for it in events if it.outcome is Outcome.EXPLICIT_REINFORCEMENT)
    return max(confirmed, default=record.created_at)

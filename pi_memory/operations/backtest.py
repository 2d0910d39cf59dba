"""What a guard would have done to this project's latest tool calls. Nothing is stored."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from pi_memory.calls.making import rooted
from pi_memory.calls.tool_call import ToolCall, read_call
from pi_memory.engine import Engine
from pi_memory.exchange.transcripts.project_calls import project_calls
from pi_memory.judge.guards.offer import add_command
from pi_memory.model.errors import NotFound, Refused
from pi_memory.model.guard import Guard
from pi_memory.model.inbox import Candidate
from pi_memory.model.record import Record, Statement
from pi_memory.model.wording import count
from pi_memory.operations.guards import guarded_here
from pi_memory.recall.guarding import hit_of
from pi_memory.reflect.report import shorten
from pi_memory.retain.guards import offer_on_record
from pi_memory.text.secrets.turns import redact_turn
from pi_memory.text.wrapper import printable

MOST_CALLS = 2_000
# How many hits review shows beside an offer.
_HITS_OFFERED = 3
_HIT_CHARS = 300


class Hit(Struct, frozen=True, kw_only=True):
    """A call that would have fired. It has either a `command` or a `file`."""

    record_id: str | None
    command: str | None
    file: str | None
    time: datetime | None
    conversation: str


class Backtest(Struct, frozen=True, kw_only=True):
    calls: int
    fired: int
    # Newest first. Review keeps only the first few.
    hits: list[Hit]

    @property
    def wording(self) -> str:
        if not self.calls:
            return "no call of this project was found to test it on"
        return f"would have fired on {self.fired:,} of your last {count(self.calls, 'call')}"


class _Read(NamedTuple):
    call: ToolCall
    root: Path
    time: datetime | None
    conversation: str


class PastCalls:
    """Reads the transcripts once, when they are first needed."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._calls: list[_Read] | None = None

    def read(self) -> list[_Read]:
        if self._calls is None:
            self._calls = [
                _Read(read_call(it.tool, it.arguments, it.folder), root, it.time, it.conversation)
                for it, root in project_calls(self._engine, MOST_CALLS)
            ]
        return self._calls

    def test(self, rule: Statement, guard: Guard, most: int | None = None) -> Backtest:
        calls, screen = self.read(), self._engine.screen
        tried = ((it, hit_of(rule, guard, it.call, it.root, past=True)) for it in calls)
        fired = [(it, text) for it, text in tried if text]
        hits = []
        for read, text in fired[:most]:
            # Cleaned first, since purged words that had lost a value would not be recognised.
            shown = printable(shorten(screen.clean(redact_turn(screen.clean(text))), _HIT_CHARS))
            hit = Hit(
                record_id=rule.id if isinstance(rule, Record) else None,
                command=shown if guard.command else None,
                file=None if guard.command else shown,
                time=read.time,
                conversation=screen.clean(read.conversation),
            )
            hits.append(hit)
        return Backtest(calls=len(calls), fired=len(fired), hits=hits)

    def offer(self, rule: Statement, guard: Guard) -> "Offer":
        proposed = isinstance(rule, Candidate) and guard == rule.guard
        return Offer(guard=guard, proposed=proposed, backtest=self.test(rule, guard, _HITS_OFFERED))


class Offer(Struct, frozen=True, kw_only=True):
    """A guard that approving a candidate can arm."""

    guard: Guard
    # By the agent. If not, the rule's wording suggests it.
    proposed: bool
    backtest: Backtest


class Tested(Struct, frozen=True, kw_only=True):
    record_id: str | None
    text: str
    guard: Guard
    backtest: Backtest
    # For a guard that its record does not have yet.
    add_command: str | None


class Backtests(Struct, frozen=True, kw_only=True):
    calls: int
    guards: list[Tested]
    # Those of all the guards.
    hits: list[Hit]


def backtest(engine: Engine, record: Record | None, guard: Guard | None) -> Backtests:
    """The `guard` that is given, or else the record's own or its offer, or else all here."""
    if record and not record.is_current:
        raise Refused(f"{record.id} is {record.status}, so it can guard nothing.")
    if record and record.scope.project not in (None, engine.place.project):
        raise Refused(f"{record.id} holds in another project. Test it from there.")
    past, tested = PastCalls(engine), []
    for rule, each in _chosen(engine, record, guard):
        is_new = rule and each not in rule.guards
        result = Tested(
            record_id=rule.id if rule else None,
            text=rule.text if rule else "",
            guard=each,
            backtest=past.test(rule or Statement(text="", scope=engine.place.scope), each),
            add_command=add_command(rule.id, each) if rule and is_new else None,
        )
        tested.append(result)
    hits = [hit for it in tested for hit in it.backtest.hits]
    return Backtests(calls=len(past.read()), guards=tested, hits=hits)


def _chosen(
    engine: Engine, record: Record | None, guard: Guard | None
) -> list[tuple[Record | None, Guard]]:
    place = engine.place
    if guard:
        return [(record, rooted(guard, place.root, place.cwd))]
    if record is None:
        return [(rule, each) for rule in guarded_here(engine) for each in rule.guards]
    if guards := record.guards or list(filter(None, [offer_on_record(engine, record)])):
        return [(record, each) for each in guards]
    raise NotFound(
        f"{record.id} has no guard, and its wording suggests none. "
        "To try one, give --command, --edit or --adds."
    )

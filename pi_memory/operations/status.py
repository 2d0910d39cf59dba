"""Whether memory is helping: what it has delivered and cost, and what the user still repeats."""

from collections.abc import Collection
from datetime import datetime

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.model.conversation import WEEK
from pi_memory.model.recall import Request
from pi_memory.operations.shared_changes import look_for_changes
from pi_memory.operations.waiting import backlog, open_inquiries
from pi_memory.recall.briefing import Briefing
from pi_memory.recall.sayings import sayings_of
from pi_memory.store.taught import reasserted


class HostStatus(Struct, frozen=True, kw_only=True):
    name: str
    # Whether its settings hold what `setup` writes.
    connected: bool
    # In any project.
    last_heard: datetime | None


class RuleStatus(Struct, frozen=True, kw_only=True):
    id: str
    text: str
    # The conversations that it was sent to, and those in which the user had to say it again.
    delivered: int
    repeated: int
    # The tool calls that its guards have denied, or put to the person.
    stopped: int
    guarded: bool
    # Whether a conversation here starts with it.
    briefed: bool


class Waits(Struct, frozen=True, kw_only=True):
    candidates: int
    patches: int
    inquiries: int
    since: datetime | None


class Week(Struct, frozen=True, kw_only=True):
    """Today and the six days before it, in this project."""

    tokens: int
    conversations: int


class BriefingSize(Struct, frozen=True, kw_only=True):
    records: int
    tokens: int
    left_out: int


class Status(Struct, frozen=True, kw_only=True):
    at: datetime
    hosts: list[HostStatus]
    waiting: Waits
    week: Week
    briefing: BriefingSize
    rules: list[RuleStatus]


def status(engine: Engine, connected: Collection[str], known: Collection[str]) -> Status:
    """`known` are the hosts that can be connected. The most repeated rules come first."""
    look_for_changes(engine)
    store, now = engine.store, engine.now()
    with store.read():
        current, delivered = store.records.outline(engine.place), store.recalls.conversations()
        sayings = sayings_of(engine, reasserted(store, engine.place).values())
        stopped = store.stops.counts()
        briefing = Briefing(engine, Request(briefing=True)).block()
        heard = store.conversations.last_heard(engine.place)
        recent = store.conversations.heard_since(engine.place, now - WEEK)
        (counts, since), inquiries = backlog(engine), len(open_inquiries(engine))
    briefed = set(briefing.ids)
    rules = [
        RuleStatus(
            id=id_,
            text=text,
            delivered=delivered.get(id_, 0),
            repeated=sayings[id_].repeated if id_ in sayings else 0,
            stopped=stopped.get(id_, 0),
            guarded=guarded,
            briefed=id_ in briefed,
        )
        for id_, text, guarded in current
    ]
    spent = [tokens for it in recent if (tokens := sum(it.tokens_in_week(now).values()))]
    return Status(
        at=now,
        hosts=[
            HostStatus(name=name, connected=name in connected, last_heard=heard.get(name))
            for name in known
            if name in connected or name in heard
        ],
        waiting=Waits(
            candidates=counts.get("candidate", 0),
            patches=counts.get("patch", 0),
            inquiries=inquiries,
            since=since,
        ),
        week=Week(tokens=sum(spent), conversations=len(spent)),
        briefing=BriefingSize(
            records=len(briefing.ids), tokens=briefing.tokens, left_out=briefing.left_out
        ),
        rules=sorted(
            rules, key=lambda it: (-it.repeated, -it.stopped, -it.delivered, not it.briefed)
        ),
    )

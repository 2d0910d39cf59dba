"""What a guard does to a tool call that is about to run. It never grants a permission."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.calls.shell import as_typed
from pi_memory.calls.tool_call import ToolCall, own_commands, read_call
from pi_memory.engine import Engine
from pi_memory.engine.deferred import Deferred
from pi_memory.model.guard import Level
from pi_memory.model.record import Record
from pi_memory.operations.lifting import lifted_by
from pi_memory.recall.guarding import Fired, armed, fired_by
from pi_memory.retain import conversation
from pi_memory.store.precheck import reminder_of
from pi_memory.text import wrapper
from pi_memory.text.secrets.scan import redact

PASS = "pass"

_BOOKKEEPING_SECONDS = 0.3
# A host cuts a longer reason, or moves it to a file.
_RULES_CHARS = 6_000
_NOTICE_CHARS = 200


class Stop(Struct, frozen=True, kw_only=True):
    # The person decides. Otherwise the call is denied.
    asks: bool
    # For the model.
    reason: str
    # For the person, who alone is told how to lift a guard.
    notice: str


# Told of a stop before it is stored, and of what it changes in the conversation.
BeforeStoring = Callable[[Stop, Deferred | None], None]


class Firing(Struct, frozen=True, kw_only=True):
    record_id: str
    text: str
    level: Level
    wording: str


class Checked(Struct, frozen=True, kw_only=True):
    # "pass", or the strictest level that fires.
    verdict: str
    record_id: str | None
    fired: list[Firing]


def check(engine: Engine, command: str) -> Checked:
    """What an agent's first such call would meet here. It runs and stores nothing."""
    fired, lifted = _met(engine, read_call("bash", {"command": command}, engine.place.cwd))
    found = [(it.record, it.guard.level, it.guard.wording) for it in fired]
    found += [(record, Level.ASK, "ask before its guard is lifted") for record, _ in lifted]
    firings = [
        Firing(record_id=record.id, text=record.text, level=level, wording=wording)
        for record, level, wording in sorted(found, key=lambda it: -it[1].strictness)
    ]
    if not firings:
        return Checked(verdict=PASS, record_id=None, fired=[])
    return Checked(verdict=firings[0].level.value, record_id=firings[0].record_id, fired=firings)


def stop_for(
    engine: Engine,
    call: ToolCall,
    *,
    can_ask: bool,
    subagent: str = "",
    before_storing: BeforeStoring = lambda _stop, _event: None,
) -> Stop | None:
    """None lets the call go on to the host's own checks."""
    fired, lifting = _met(engine, call)
    firm = [it for it in fired if it.guard.level is not Level.REMIND]
    if not (firm or lifting):
        return _reminder(engine, fired, subagent, before_storing) if fired else None
    level = firm[0].guard.level if firm else Level.ASK
    can_ask = can_ask and not conversation.current(engine).unattended
    stop = _firm_stop(fired, lifting, level, can_ask)
    before_storing(stop, None)
    stopping = {it.record.id for it in firm if it.guard.level is level}
    with engine.store.if_free(_BOOKKEEPING_SECONDS), engine.store.write():
        engine.store.stops.note(stopping, level, engine.now())
    return stop


def _firm_stop(
    fired: Sequence[Fired], lifting: Sequence[tuple[Record, str]], level: Level, can_ask: bool
) -> Stop:
    firm = [it for it in fired if it.guard.level is level]
    stopping, lifted = [it.record for it in firm], [record for record, _ in lifting]
    first = (stopping or lifted)[0]
    rules = [*stopping, *lifted, *(it.record for it in fired)]
    rule = _briefly(first.text)
    what = _briefly(firm[0].hit if firm else lifting[0][1])
    which = f" --number {firm[0].number}" if firm and first.guards[1:] else ""
    lift = f"To lift its guard, run `pi-memory guard remove {first.id}{which}`."
    if level is Level.BLOCK:
        return _stop(wrapper.BLOCKED, rules, f"pi-memory blocked {what}: {rule} {lift}")
    why = "You have a rule about this call" if stopping else "It would end the guard of your rule"
    if stopping and lifted:
        # One answer lets the whole line run.
        rule += f" It would also end the guard of {_briefly(lifted[0].text)}"
    if can_ask:
        return _stop(
            wrapper.ASKED, rules, f"pi-memory asks before {what}. {why}: {rule}", asks=True
        )
    instead = lift if stopping else "If you want that, run the command yourself."
    notice = f"pi-memory denied {what}, as you could not be asked. {why}: {rule} {instead}"
    return _stop(wrapper.UNASKED, rules, notice)


def _met(engine: Engine, call: ToolCall) -> tuple[list[Fired], list[tuple[Record, str]]]:
    """The guards that fire, and each record whose guards would end, with the command for that."""
    with engine.store.read():
        guarded = armed(engine)
        own = own_commands(call) if guarded else []
        lifted = {
            it.id: (it, " ".join(("pi-memory", *map(as_typed, words))))
            for words in own
            for it in lifted_by(engine, words, guarded)
        }
        return fired_by(engine, guarded, call), list(lifted.values())


def _reminder(
    engine: Engine, fired: Sequence[Fired], subagent: str, before_storing: BeforeStoring
) -> Stop | None:
    """If it cannot be stored that it was given, it is not given: the retry could never pass."""
    keys = {reminder_of(subagent, it.record.id, it.number): it.record for it in fired}
    if keys.keys() <= set(conversation.current(engine).reminded):
        return None
    with engine.write():
        state = conversation.current(engine)
        due = {key: record for key, record in keys.items() if key not in state.reminded}
        # A rule that does not fit is still due at the retry.
        shown = _lines(due.values())
        due = {key: record for key, record in due.items() if record.id in shown}
        if not (rules := list(due.values())):
            return None
        notice = f"pi-memory reminded the agent: {_briefly(rules[0].text)}"
        stop = _stop(wrapper.REMINDED, rules, notice)
        before = engine.store.conversations.get(state.id)
        after = conversation.change(engine, lambda it: replace(it, reminded=(*it.reminded, *due)))
        engine.store.stops.note({it.id for it in rules}, Level.REMIND, engine.now())
        before_storing(stop, Deferred(before=before, after=after))
    return stop


def _stop(lead: str, records: Sequence[Record], notice: str, asks: bool = False) -> Stop:
    reason = "\n".join((wrapper.OPEN, lead, *_lines(records).values(), wrapper.CLOSE))
    return Stop(asks=asks, reason=reason, notice=notice)


def _lines(records: Iterable[Record]) -> dict[str, str]:
    """By id, as many as fit in one reason."""
    lines: dict[str, str] = {}
    for record in records:
        line = wrapper.line(record.id, redact(record.worded()))
        if lines and sum(map(len, lines.values())) + len(line) > _RULES_CHARS:
            break
        lines[record.id] = line
    return lines


def _briefly(text: str) -> str:
    text = wrapper.inert(redact(text[: 10 * _NOTICE_CHARS]))
    return f'"{text}"' if len(text) <= _NOTICE_CHARS else f'"{text[:_NOTICE_CHARS]}…"'

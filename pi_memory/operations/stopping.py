"""What a guard does to a tool call that is about to run. It never grants a permission."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.calls.tool_call import ToolCall, own_commands, read_call
from pi_memory.engine import Engine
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
_RULES_SHOWN = 3
_NOTICE_CHARS = 200


class Stop(Struct, frozen=True, kw_only=True):
    # The person decides. Otherwise the call is denied.
    asks: bool
    # For the model.
    reason: str
    # For the person, who alone is told how to lift a guard.
    notice: str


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
    found += [(record, Level.ASK, "ask before its guard is lifted") for record in lifted]
    firings = [
        Firing(record_id=record.id, text=record.text, level=level, wording=wording)
        for record, level, wording in sorted(found, key=lambda it: -it[1].strictness)
    ]
    if not firings:
        return Checked(verdict=PASS, record_id=None, fired=[])
    return Checked(verdict=firings[0].level.value, record_id=firings[0].record_id, fired=firings)


def stop_for(engine: Engine, call: ToolCall, *, can_ask: bool, subagent: str = "") -> Stop | None:
    """None lets the call go on to the host's own checks."""
    fired, lifted = _met(engine, call)
    firm = [it for it in fired if it.guard.level is not Level.REMIND]
    if not (firm or lifted):
        return _reminder(engine, fired, subagent) if fired else None
    level = firm[0].guard.level if firm else Level.ASK
    stopping = [it.record for it in firm if it.guard.level is level]
    with engine.store.if_free(_BOOKKEEPING_SECONDS), engine.store.write():
        engine.store.stops.note({it.id for it in stopping}, level, engine.now())
    first = (stopping or lifted)[0]
    rules = [*stopping, *lifted, *(it.record for it in fired)]
    rule = _briefly(first.text)
    what = _briefly(firm[0].hit if firm else f"pi-memory {' '.join(own_commands(call)[0])}")
    lift = f"To lift its guard, run `pi-memory guard remove {first.id}`."
    if level is Level.BLOCK:
        return _stop(wrapper.BLOCKED, rules, f"pi-memory blocked {what}: {rule} {lift}")
    why = "You have a rule about this call" if stopping else "It would end the guard of your rule"
    if can_ask and not conversation.current(engine).unattended:
        return _stop(
            wrapper.ASKED, rules, f"pi-memory asks before {what}. {why}: {rule}", asks=True
        )
    instead = lift if stopping else "If you want that, run the command yourself."
    notice = f"pi-memory denied {what}, as you could not be asked. {why}: {rule} {instead}"
    return _stop(wrapper.UNASKED, rules, notice)


def _met(engine: Engine, call: ToolCall) -> tuple[list[Fired], list[Record]]:
    """The guards that fire, and the records whose guards the call would end."""
    with engine.store.read():
        guarded = armed(engine)
        own = own_commands(call) if guarded else []
        lifted = {it.id: it for words in own for it in lifted_by(engine, words, guarded)}
        return fired_by(engine, guarded, call), list(lifted.values())


def _reminder(engine: Engine, fired: Sequence[Fired], subagent: str) -> Stop | None:
    """If it cannot be stored that it was given, it is not given: the retry could never pass."""
    keys = {reminder_of(subagent, it.record.id, it.number): it.record for it in fired}
    if keys.keys() <= set(conversation.current(engine).reminded):
        return None
    with engine.write():
        given = conversation.current(engine).reminded
        due = {key: record for key, record in keys.items() if key not in given}
        conversation.change(engine, lambda state: replace(state, reminded=(*given, *due)))
        engine.store.stops.note({it.id for it in due.values()}, Level.REMIND, engine.now())
    if not (rules := list(due.values())):
        return None
    return _stop(
        wrapper.REMINDED, rules, f"pi-memory reminded the agent: {_briefly(rules[0].text)}"
    )


def _stop(lead: str, records: Sequence[Record], notice: str, asks: bool = False) -> Stop:
    rules = list({record.id: record for record in records}.values())[:_RULES_SHOWN]
    lines = (wrapper.line(record.id, redact(record.worded())) for record in rules)
    reason = "\n".join((wrapper.OPEN, lead, *lines, wrapper.CLOSE))
    return Stop(asks=asks, reason=reason, notice=notice)


def _briefly(text: str) -> str:
    text = wrapper.inert(redact(text[: 10 * _NOTICE_CHARS]))
    return f'"{text}"' if len(text) <= _NOTICE_CHARS else f'"{text[:_NOTICE_CHARS]}…"'

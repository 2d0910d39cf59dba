"""Makes a turn fit to store, and tells whether the store has it already.

One message can arrive many times: from a prompt hook, from the host's transcript, from a fork of
that transcript, and from an import.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from pi_memory.engine.screen import sanitised, storable
from pi_memory.model.limits import LABEL_CHARS, TURN_CHARS
from pi_memory.model.scope import Place
from pi_memory.model.turn import TIMED_SOURCES, Arrival, Role, StoredTurn, Turn
from pi_memory.model.values import new_id
from pi_memory.retain.capture.own_words import is_generated
from pi_memory.store.turns import Turns
from pi_memory.text.marks import TombstoneIndex, says_something
from pi_memory.text.secrets.scan import redact
from pi_memory.text.secrets.turns import redact_turn

LEFT_OUT = "[…]"

# How far a host's own clock for a message may be from the time in its transcript.
_SKEW = timedelta(minutes=10)


def arrival_of(turn: Turn, key: bytes, now: datetime, *, live: bool, source: str) -> Arrival | None:
    """None if nothing is left of it. It is not fit to store until it is `cleaned`."""
    if not (text := sanitised(_bounded(turn.text)).strip()):
        return None
    conversation, time = _label(turn.conversation) or "unnamed", aware(turn.time)
    turn_id, speaker = _label(turn.turn_id), _label(turn.speaker)
    wording = _digest(key, conversation, turn.role, text)
    if time and source in TIMED_SOURCES:
        digest = _digest(key, time.isoformat(), turn.role, text)
    elif turn_id or time:
        digest = _digest(key, wording, turn_id or str(time))
    else:
        digest = wording
    stored = StoredTurn(
        id=f"turn_{digest}",
        created_at=now,
        conversation=conversation,
        role=turn.role,
        text=text,
        turn_id=turn_id,
        time=time or (now if live else None),
        speaker=speaker,
        typed=turn.typed and not (turn.role is Role.USER and is_generated(text)),
        source=source,
        live=live,
    )
    return Arrival(stored, wording)


def just_said(turns: Turns, turn: Turn, now: datetime, source: str) -> Arrival | None:
    """What a hook passes on is a new message, even if the same words were erased before."""
    arrival = arrival_of(turn, turns.key(), now, live=True, source=source)
    if arrival and _is_bare(arrival) and turns.erased([arrival]):
        timed = replace(turn, time=now, turn_id=new_id("said"))
        again = arrival_of(timed, turns.key(), now, live=True, source=source)
        return again and replace(again, turn=replace(again.turn, turn_id=None), again=True)
    return arrival


def cleaned(arrival: Arrival, marks: TombstoneIndex) -> Arrival:
    """Without purged sentences or what may be secret, and empty if it has nothing else."""
    turn = arrival.turn
    # In this order, since a purged sentence that had lost a value would not be recognised.
    scrubbed = marks.scrub(turn.text)
    text = redact_turn(scrubbed)
    text = text if text == scrubbed else marks.scrub(text)
    speaker = turn.speaker and marks.scrub(turn.speaker)
    turn = replace(turn, text=text if says_something(text) else "", speaker=speaker)
    return replace(arrival, turn=turn)


def sort_out(
    turns: Turns, place: Place, arrivals: Iterable[Arrival]
) -> tuple[list[Arrival], dict[str, str]]:
    """Those whose id is unknown, and for each that is a copy of a live turn, that turn's id."""
    by_id: dict[str, Arrival] = {}
    for arrival in arrivals:
        by_id.setdefault(arrival.turn.id, arrival)
    known = turns.known(place, by_id) | turns.erased([it for it in by_id.values() if not it.again])
    unknown = [arrival for id_, arrival in by_id.items() if id_ not in known]
    waiting = defaultdict(list)
    for earlier in turns.unpaired(place, (arrival.wording for arrival in unknown)):
        waiting[earlier.wording].append(earlier)
    twins = {}
    for arrival in unknown:
        same = waiting[arrival.wording]
        if original := next((it for it in same if _is_copy(arrival, it)), None):
            same.remove(original)
            twins[arrival.turn.id] = original.turn.id
    return unknown, twins


def aware(time: datetime | None) -> datetime | None:
    if time is None:
        return None
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _is_copy(arrival: Arrival, earlier: Arrival) -> bool:
    """Whether it is the same message as an earlier live one with the same wording."""
    new, old = arrival.turn, earlier.turn
    if _is_bare(arrival) or arrival.again:
        return False
    if _is_bare(earlier) or not new.live:
        return True
    if new.turn_id and old.turn_id:
        return new.turn_id == old.turn_id
    return new.time is not None and old.time is not None and abs(new.time - old.time) < _SKEW


def _is_bare(arrival: Arrival) -> bool:
    """It came with neither id nor time, as from a prompt hook."""
    return arrival.turn.id.endswith(arrival.wording)


def _bounded(text: str) -> str:
    """The start and the end of a huge turn, cut between lines or words so no secret is halved."""
    if len(text) <= TURN_CHARS:
        return text
    half = TURN_CHARS // 2
    start, end = text[:half], text[-half:]
    for gap in ("\n", ". ", " "):
        if gap in start[half // 2 :] and gap in end[: half // 2]:
            start, end = start.rpartition(gap)[0], end.partition(gap)[2]
            break
    return f"{start}\n{LEFT_OUT}\n{end}"


def _label(label: str | None) -> str | None:
    return redact(storable(label)[:LABEL_CHARS]) if label else None


def _digest(key: bytes, *parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(), key=key, digest_size=8).hexdigest()

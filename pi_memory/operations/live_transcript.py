"""Captures what a host has added to the file of a running conversation."""

from collections.abc import Sequence
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts.tool_use import ToolUse
from pi_memory.exchange.transcripts.transcript import NotATranscript, open_transcript
from pi_memory.hindsight.live import retain_turns, retains
from pi_memory.model.conversation import Conversation, Pause
from pi_memory.model.errors import NotFound
from pi_memory.model.turn import Role, Turn
from pi_memory.operations.deferred import catch_up
from pi_memory.operations.live_tools import ToolWatch
from pi_memory.retain import conversation
from pi_memory.retain.capture.arrivals import arrival_of, aware
from pi_memory.retain.capture.turns import Captured, capture, in_batches

_A_STAMP = timedelta(milliseconds=1)


def read_transcript(engine: Engine, unattended: bool = False) -> Conversation:
    """A call that is cut short is continued by the next."""
    state = conversation.current(engine)
    if not state.transcript or state.parent_unknown:
        return state
    unattended = unattended or state.unattended
    try:
        transcript = open_transcript(Path(state.transcript))
        reading = transcript.read(offset=state.transcript_offset, unspoken=True)
    except (NotFound, NotATranscript):  # hosts make the file late, or keep none
        return state
    # The controls go by the hook's id for the conversation, whatever id the file has.
    tools = (
        ToolWatch(engine, replace(transcript, conversation=state.id)) if retains(engine) else None
    )
    read = tools.turns(reading) if tools else reading
    for batch in in_batches(replace(turn, conversation=state.id) for turn in read):
        # What Hindsight is to get is queued in the same write: a second try would not find it new.
        with engine.write() if tools else nullcontext():
            uses = tools.take() if tools else []
            state = _take(engine, state, batch, uses, reading.lines.offset, unattended)
    if reading.lines.offset < state.transcript_offset:  # the host has cut its file short
        state = conversation.update(engine, transcript_offset=reading.lines.offset)
    return conversation.update(engine, skips_transcript=False) if state.skips_transcript else state


def hear_out(engine: Engine) -> None:
    """Store all that has been said so far, between hooks. pi passes on every turn itself."""
    catch_up(engine)
    if conversation.current(engine).host != "pi":
        read_transcript(engine)


def shows_a_person(state: Conversation) -> bool:
    """Codex tells a hook nothing of who prompts it, but has written that down by then."""
    try:
        path, offset = state.transcript, state.transcript_offset
        return not path or open_transcript(Path(path)).ends_attended(offset)
    except (NotFound, NotATranscript):
        return True


def _take(
    engine: Engine,
    state: Conversation,
    batch: Sequence[Turn],
    uses: Sequence[ToolUse],
    offset: int,
    unattended: bool,
) -> Conversation:
    """What the file holds up to `offset`."""
    new = Captured()
    if state.captures and not state.skips_transcript:
        # With no time, there is no telling whether it was said in a pause.
        timed = (turn for turn in batch if turn.time or not state.pauses)
        turns = [
            replace(turn, typed=False) if unattended and turn.role is Role.USER else turn
            for turn in timed
            if turn.typed or _was_heard(engine, turn, state.host)
        ]
        new = capture(engine, turns, live=True, source=state.host)
    with engine.write():
        now = conversation.current(engine)
        # Another hook may have read the same lines meanwhile.
        if state.skips_transcript or now.transcript_offset != state.transcript_offset:
            uses = ()
        pauses = now.pauses if now.captures else _covering(now, batch)
        now = conversation.update(engine, pauses=pauses, transcript_offset=offset)
        retain_turns(engine, state, new.turns, uses, late=True)
    return now


def _was_heard(engine: Engine, turn: Turn, source: str) -> bool:
    """Whether a hook passed on the same words. Of the rest, a host's own lines are not kept."""
    turns = engine.store.turns
    arrival = arrival_of(turn, turns.key(), engine.now(), live=True, source=source)
    return bool(arrival and turns.unpaired(engine.place, [arrival.wording]))


def _covering(state: Conversation, turns: Sequence[Turn]) -> tuple[Pause, ...]:
    """What the file gained during a pause is off the record, whatever time it is stamped with."""
    times = (time for turn in turns if (time := aware(turn.time)) and not state.skipped(time))
    return (*state.pauses, *(Pause(time, time + _A_STAMP) for time in times))

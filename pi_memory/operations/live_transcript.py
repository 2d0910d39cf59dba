"""Captures what a host has added to the file of a running conversation."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts.transcript import NotATranscript, open_transcript
from pi_memory.hindsight.live import retain_turns
from pi_memory.model.conversation import Conversation, Pause
from pi_memory.model.errors import NotFound
from pi_memory.model.turn import Turn
from pi_memory.retain import conversation
from pi_memory.retain.capture.arrivals import aware
from pi_memory.retain.capture.turns import capture, in_batches

_A_STAMP = timedelta(milliseconds=1)


def read_transcript(engine: Engine) -> Conversation:
    """A call that is cut short is continued by the next."""
    state = conversation.current(engine)
    if not state.transcript or state.parent_unknown:
        return state
    try:
        reading = open_transcript(Path(state.transcript)).read(offset=state.transcript_offset)
    except (NotFound, NotATranscript):  # hosts make the file late, or keep none
        return state
    # The controls go by the hook's id for the conversation, whatever id the file has.
    for batch in in_batches(replace(turn, conversation=state.id) for turn in reading):
        if state.captures:
            # With no time, there is no telling whether it was said in a pause.
            timed = (turn for turn in batch if turn.time or not state.pauses)
            retain_turns(engine, state, capture(engine, timed, live=True, source=state.host).turns)
        with engine.write():
            state = conversation.current(engine)
            pauses = state.pauses if state.captures else _covering(state, batch)
            offset = reading.lines.offset
            state = conversation.update(engine, pauses=pauses, transcript_offset=offset)
    return state


def _covering(state: Conversation, turns: Sequence[Turn]) -> tuple[Pause, ...]:
    """What the file gained during a pause is off the record, whatever time it is stamped with."""
    times = (time for turn in turns if (time := aware(turn.time)) and not state.skipped(time))
    return (*state.pauses, *(Pause(time, time + _A_STAMP) for time in times))

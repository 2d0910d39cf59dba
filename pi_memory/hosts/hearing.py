"""What every host does with what is said in it."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts.transcript import NotATranscript, open_transcript
from pi_memory.hindsight.live import retain_turns
from pi_memory.model.errors import NotFound
from pi_memory.model.turn import Turn
from pi_memory.retain import conversation
from pi_memory.retain.capture.mining import Found
from pi_memory.retain.capture.turns import capture, in_batches
from pi_memory.text.wrapper import inert

# How long a host waits for Hindsight at the end of an exchange. What is left stays queued.
DELIVERY_SECONDS = 2.0


def hear(
    engine: Engine, turns: Iterable[Turn], recalled: Iterable[str] | None = None
) -> list[Found]:
    """Capture turns of the current conversation, and return the candidates that they gave."""
    now = conversation.current(engine)
    captured = capture(engine, turns, live=True, source=now.host, recalled=recalled)
    retain_turns(engine, now, captured.turns)
    return list(captured.candidates)


def catch_up(engine: Engine) -> list[Found]:
    """Hear what the host has added to its transcript. A call that is cut short is continued."""
    now = conversation.current(engine)
    if not now.transcript:
        return []
    try:
        reading = open_transcript(Path(now.transcript)).read(offset=now.transcript_offset)
    except (NotFound, NotATranscript):  # hosts make the file late, or keep none
        return []
    found = []
    # The controls go by the hook's id for the conversation, whatever id the file has.
    for batch in in_batches(replace(turn, conversation=now.id) for turn in reading):
        # With no time, there is no telling whether it was said in a pause.
        found += hear(engine, (turn for turn in batch if turn.time or not now.pauses))
        conversation.update(engine, transcript_offset=reading.lines.offset)
    return found


def notice_of(found: list[Found]) -> str:
    """Tells the person what was taken from their words."""
    return "\n".join(f"pi-memory noted, for your review: {inert(it.text)}" for it in found)

"""What of a transcript may leave this machine: the same that an import would store."""

from datetime import datetime, timedelta
from functools import cache

from pi_memory.engine import Engine
from pi_memory.engine.screen import storable
from pi_memory.exchange.transcripts.forks import ancestors
from pi_memory.exchange.transcripts.transcript import Transcript
from pi_memory.model.conversation import PauseReason
from pi_memory.model.turn import Role, Turn
from pi_memory.retain.capture.arrivals import arrival_of, aware
from pi_memory.retain.capture.turns import off_record

# As long as a host waits for a hook.
_HOOK = timedelta(seconds=15)


class OnRecord:
    def __init__(self, engine: Engine, transcript: Transcript) -> None:
        self._engine = engine
        self._transcript = transcript
        self._ancestors = ancestors(engine, transcript)
        self._controls = cache(lambda name: engine.store.conversations.get(storable(name)))
        self._in_pause = False

    def at(self, time: datetime | None, conversation: str | None = None) -> bool:
        """False for a time in a pause."""
        own = self._controls(conversation or self._transcript.conversation)
        return not off_record(aware(time), own, self._ancestors)

    def turn(self, turn: Turn) -> bool:
        """False also for one that a person has erased."""
        turns, source = self._engine.store.turns, self._transcript.format.value
        self._in_pause = not (self.at(turn.time, turn.conversation) or self._ended_a_pause(turn))
        if self._in_pause:
            return False
        if not turns.any_erased():
            return True
        arrival = arrival_of(turn, turns.key(), self._engine.now(), live=False, source=source)
        return not (arrival and turns.erased([arrival]))

    def tool_use(self, time: datetime | None) -> bool:
        """Ask in the file's order: what follows a paused turn is paused, whatever its time."""
        return not self._in_pause and self.at(time)

    def _ended_a_pause(self, turn: Turn) -> bool:
        """A host stamps a prompt before its hook hears it, and the hook may be what ends a pause.

        The proof is that the hook stored these very words, right after.
        """
        engine, own, time = self._engine, self._controls(turn.conversation), aware(turn.time)
        if not (own and time and turn.role is Role.USER):
            return False
        pauses = [it for it in own.pauses if it.covers(time)]
        ends = [it.end for it in pauses if it.end and it.reason is PauseReason.CONTROL]
        if not pauses or len(ends) < len(pauses) or max(ends) - time > _HOOK:
            return False
        turns, source = engine.store.turns, self._transcript.format.value
        arrival = arrival_of(turn, turns.key(), engine.now(), live=False, source=source)
        heard = turns.unpaired(engine.place, [arrival.wording]) if arrival else []
        return any(time <= it.turn.created_at <= time + _HOOK for it in heard)

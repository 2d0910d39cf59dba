"""What of a transcript may leave this machine: the same that an import would store."""

from datetime import datetime
from functools import cache

from pi_memory.engine import Engine
from pi_memory.engine.screen import storable
from pi_memory.exchange.transcripts.forks import ancestors
from pi_memory.exchange.transcripts.transcript import Transcript
from pi_memory.model.turn import Turn
from pi_memory.retain.capture.arrivals import arrival_of, aware
from pi_memory.retain.capture.turns import off_record


class OnRecord:
    def __init__(self, engine: Engine, transcript: Transcript) -> None:
        self._engine = engine
        self._transcript = transcript
        self._ancestors = ancestors(engine, transcript)
        self._controls = cache(lambda name: engine.store.conversations.get(storable(name)))

    def at(self, time: datetime | None, conversation: str | None = None) -> bool:
        """False for a time in a pause."""
        own = self._controls(conversation or self._transcript.conversation)
        return not off_record(aware(time), own, self._ancestors)

    def turn(self, turn: Turn) -> bool:
        """False also for one that a person has erased."""
        turns, source = self._engine.store.turns, self._transcript.format.value
        if not self.at(turn.time, turn.conversation):
            return False
        if not turns.any_erased():
            return True
        arrival = arrival_of(turn, turns.key(), self._engine.now(), live=False, source=source)
        return not (arrival and turns.erased([arrival]))

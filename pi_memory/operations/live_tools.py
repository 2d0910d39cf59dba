"""A running conversation's tool calls. The store keeps none: only Hindsight may be sent them."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts.on_record import OnRecord
from pi_memory.exchange.transcripts.tool_use import ToolUse, with_tool_use
from pi_memory.exchange.transcripts.transcript import Reading, Transcript
from pi_memory.hindsight.live import retain_turns
from pi_memory.model.conversation import Conversation
from pi_memory.model.turn import Turn
from pi_memory.retain.capture.arrivals import arrival_of


def hear_tool_use(engine: Engine, state: Conversation, uses: Sequence[ToolUse]) -> None:
    """For a host that passes on each call itself, together with its result."""
    now = engine.now()
    kept = all(state.keeps(use.time or now, now, prompt=False) for use in uses)
    if kept and engine.policy.capture.enabled:
        retain_turns(engine, state, (), uses)


class ToolWatch:
    """Notes the tool use that a reading of a host's file passes on its way to the turns."""

    def __init__(self, engine: Engine, transcript: Transcript) -> None:
        self._engine = engine
        self._transcript = transcript
        self._kept = OnRecord(engine, transcript)
        self._uses: list[ToolUse] = []

    def turns(self, reading: Reading) -> Iterator[Turn]:
        for step in with_tool_use(self._transcript.format, reading):
            if isinstance(step, Turn):
                turn = replace(step, conversation=self._transcript.conversation)
                self._kept.turn(turn)
                if self._uses and self._was_read(turn):
                    self._uses.clear()
                yield step
            elif self._kept.tool_use(step.time):
                self._uses.append(step)

    def take(self) -> list[ToolUse]:
        """What is new and on the record, since this was last asked."""
        uses, self._uses = self._uses, []
        return uses if self._engine.policy.capture.enabled else []

    def _was_read(self, turn: Turn) -> bool:
        """As in a file that was moved or copied. All that came before it was read too."""
        engine, source = self._engine, self._transcript.format.value
        arrival = arrival_of(turn, engine.store.turns.key(), engine.now(), live=True, source=source)
        return bool(arrival and engine.store.turns.known(engine.place, [arrival.turn.id]))

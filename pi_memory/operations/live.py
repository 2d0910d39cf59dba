"""A running conversation, in any host: what the model is sent, and what is kept of what is said."""

from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts.content import typed_words
from pi_memory.exchange.transcripts.transcript import NotATranscript, open_transcript
from pi_memory.hindsight.live import deliver, retain_turns
from pi_memory.model.conversation import LastRecall, Mode, Pause
from pi_memory.model.errors import NotFound
from pi_memory.model.recall import Block, Request
from pi_memory.model.turn import Role, Turn
from pi_memory.operations.in_context import GUIDANCE, held_by, still_true
from pi_memory.operations.recall import count_recall, recall
from pi_memory.operations.waiting import announcement
from pi_memory.recall.action import settled_for
from pi_memory.retain import conversation
from pi_memory.retain.capture.turns import capture, in_batches
from pi_memory.text.wrapper import inert, strip_recalled

# The request is at the start or the end of a prompt that is mostly a paste.
_QUERY_HALF = 50_000
# A slow server must not cost the local records too.
_REMOTE_SHARE = 0.6
_BOOKKEEPING_SECONDS = 0.3
# How long a host waits for Hindsight at the end of an exchange. What is left stays queued.
_DELIVERY_SECONDS = 2.0
_IDLE_VECTORS = 32


class Host(Struct, frozen=True, kw_only=True):
    """What a conversation needs to know of the program that it runs in."""

    name: str
    transcript: str | None
    # Shows a line to the person.
    tell: Callable[[str], None]
    # Takes each block before anything is stored, so that a locked store does not cost it. pi has
    # none: it asks `block_for` at each request, and passes on every turn, so its file is not read.
    send: Callable[[Block], None] | None = None
    review_command: str = "pi-memory review"
    # How long it waits for a block, and the most tokens that it takes.
    seconds: float = 60.0
    tokens: int = 10**9
    # Without an id, there is no telling whether this is the conversation that got a block.
    has_id: bool = True


class LiveConversation:
    """One event's view of the conversation that the engine's thread names."""

    def __init__(self, engine: Engine, host: Host) -> None:
        self._engine = engine
        self._host = host
        self.state = conversation.current(engine)

    def start(self, origin: str = "", parent_transcript: str | None = None) -> None:
        """`origin` is resume, fork or compact. Any other word means a new context."""
        engine, host = self._engine, self._host
        known = conversation.find(engine, self.state.id)
        parents = (
            engine.store.conversations.all(transcript=parent_transcript)
            if parent_transcript
            else []
        )
        mode = parents[-1].mode if parents and not known else self.state.mode
        held, block = self._held() if origin == "resume" else {}, Block()
        if (conversation.preset_mode() or mode) is not Mode.IGNORED:
            block = self._send(self._request("", held, host.seconds))
            if origin != "compact" and (waiting := announcement(engine, host.review_command)):
                host.tell(waiting)
        changes = self._whereabouts() | {"in_context": held | held_by(block), "passed_over": ()}
        if not known and origin == "resume":
            # What was said before pi-memory was listening is for `import transcript` to bring in.
            path = Path(host.transcript or "")
            changes["transcript_offset"] = path.stat().st_size if path.is_file() else 0
        elif not known and origin == "fork":
            # The history that a fork copies was captured, or skipped, where it was said.
            copied = Pause(conversation.ALWAYS, engine.now())
            parents = [replace(self.state, pauses=(copied, *self.state.pauses))]
        with engine.write():
            changes |= self._recalled(block, "start")
            self.state = conversation.begin(engine, parents[-1] if parents else None, **changes)

    def prompt(
        self,
        text: str,
        at: datetime | None = None,
        turn_id: str | None = None,
        steers: bool = False,
    ) -> list[str]:
        """Returns the ids of the candidates that it gave. One that `steers` opens no exchange."""
        engine, words = self._engine, typed_words(text)
        # A hook also fires for the messages that the host writes itself.
        if self._host.send and not words:
            return []
        held = self._held()
        if not steers:
            # Recall comes first: a prompt needs no reminder of itself.
            sends = self._host.send and self.state.recalls
            block = self._send(self._request(words, held, self._host.seconds)) if sends else Block()
            changes = self._whereabouts() | {"in_context": held | held_by(block), "passed_over": ()}
            with engine.write():
                changes |= self._recalled(block, "prompt") if sends else {}
                self.state = conversation.prompted(engine, at or engine.now(), **changes)
        turn = Turn(
            conversation=self.state.id, role=Role.USER, text=words, turn_id=turn_id, time=at
        )
        return self._capture([turn], recalled=held, tell=True)

    def action(self, tool_input: Any, subagent: str = "") -> None:
        if not (self.state.recalls and self._host.send):
            return
        state, held = self.state, self._held()
        settled = settled_for(subagent, held, state.passed_over if self._host.has_id else ())
        request = self._request("", settled, 0, (tool_input,))
        block, cued = recall(self._engine, request)
        self._host.send(block)
        passed = (f"{subagent}/{id_}" for id_ in cued if id_ not in settled)
        self._note(
            block,
            "action",
            in_context=held if subagent else held | held_by(block),
            passed_over=(*state.passed_over, *passed),
            **({} if state.root else self._whereabouts()),
        )

    def answer(self, text: str, at: datetime | None = None, turn_id: str | None = None) -> None:
        """The transcript may lag behind. Its copy of the answer then takes this one's place."""
        role = Role.ASSISTANT
        turn = Turn(conversation=self.state.id, role=role, text=text, turn_id=turn_id, time=at)
        if self._host.send:
            self._update(**self._whereabouts())
        self._capture([turn])
        if self._host.send:
            self._read_transcript()
            deliver(self._engine, _DELIVERY_SECONDS)

    def idle(self, at: datetime) -> None:
        """The agent has finished with the latest prompt."""
        conversation.answered(self._engine, at)

    def use_idle_time(self) -> None:
        deliver(self._engine, _DELIVERY_SECONDS)
        self._engine.embedding.catch_up(self._engine.store.turns, _IDLE_VECTORS)

    def compact(self) -> None:
        self._update(**self._whereabouts())
        try:
            self._read_transcript()
        finally:
            self._update(in_context={}, passed_over=())

    def end(self, seconds: float = _DELIVERY_SECONDS) -> None:
        self._update(ended=True, **self._whereabouts())
        if self._host.send:
            self._read_transcript()
        self.idle(self._engine.now())
        deliver(self._engine, seconds)

    def block_for(
        self, prompt: str | None, tool_inputs: Iterable[Any], held: Collection[str], seconds: float
    ) -> Block:
        """For a host that keeps its own blocks. `in_context` then tells what the model has."""
        words, inputs = typed_words(prompt or ""), tuple(tool_inputs)
        if prompt is None and not inputs:
            return Block()
        block = self._recall(self._request(words, held, seconds, inputs))
        self._note(block, "action" if inputs else "prompt" if words else "start")
        return block

    def in_context(self, held: Mapping[str, int]) -> None:
        self._note(Block(), "", in_context=dict(held))

    def _request(
        self, words: str, held: Collection[str], seconds: float, tool_inputs: tuple[Any, ...] = ()
    ) -> Request:
        if len(words) > 2 * _QUERY_HALF:
            words = f"{words[:_QUERY_HALF]}\n{words[-_QUERY_HALF:]}"
        return Request(
            query=strip_recalled(words),
            tool_inputs=tool_inputs,
            in_context=frozenset(held),
            budget=min(self._engine.policy.recall.budget, self._host.tokens),
            remote_seconds=max(0.0, seconds * _REMOTE_SHARE),
        )

    def _recall(self, request: Request) -> Block:
        block, _ = recall(self._engine, request)
        return Block() if GUIDANCE in request.in_context and not block.entries else block

    def _send(self, request: Request) -> Block:
        if not self._host.send:
            return Block()
        self._host.send(block := self._recall(request))
        return block

    def _held(self) -> dict[str, int]:
        return still_true(self._engine, self.state.in_context if self._host.has_id else {})

    def _recalled(self, block: Block, trigger: str) -> dict[str, Any]:
        """Call within a write. Counts the recall, and returns its changes to the conversation."""
        engine = self._engine
        count_recall(engine, block)
        if not self._is_last_recall(block, trigger):
            return {}
        reasons = {entry.id: entry.reason for entry in block.entries}
        last = LastRecall(at=engine.now(), trigger=trigger, tokens=block.tokens, reasons=reasons)
        return {"last_recall": last}

    def _is_last_recall(self, block: Block, trigger: str) -> bool:
        wanted = self._engine.policy.capture.last_recall
        return wanted and (bool(block.entries) or trigger == "prompt")

    def _note(self, block: Block, trigger: str, **changes: Any) -> None:
        """Only if that is quick: a block is not worth losing over it."""
        kept = self._is_last_recall(block, trigger)
        if block.entries or kept or replace(self.state, **changes) != self.state:
            with self._engine.store.if_free(_BOOKKEEPING_SECONDS), self._engine.write():
                self._update(**changes, **self._recalled(block, trigger))

    def _update(self, **changes: Any) -> None:
        self.state = conversation.update(self._engine, **changes)

    def _whereabouts(self) -> dict[str, Any]:
        place, host = self._engine.place, self._host
        found: dict[str, Any] = {"host": host.name, "root": str(place.root), "scope": place.scope}
        if host.transcript and host.transcript != self.state.transcript:
            found |= {"transcript": host.transcript, "transcript_offset": 0}
        return found

    def _capture(
        self, turns: Iterable[Turn], recalled: Iterable[str] | None = None, tell: bool = False
    ) -> list[str]:
        captured = capture(
            self._engine, turns, live=True, source=self._host.name, recalled=recalled
        )
        if tell and captured.candidates:
            noted = (inert(found.text) for found in captured.candidates)
            self._host.tell("\n".join(f"pi-memory noted, for your review: {it}" for it in noted))
        retain_turns(self._engine, self.state, captured.turns)
        return [found.id for found in captured.candidates if found.id]

    def _read_transcript(self) -> None:
        """Capture what the host has added to its file. A call that is cut short is continued."""
        state = self.state
        if not state.transcript:
            return
        try:
            reading = open_transcript(Path(state.transcript)).read(offset=state.transcript_offset)
        except (NotFound, NotATranscript):  # hosts make the file late, or keep none
            return
        # The controls go by the hook's id for the conversation, whatever id the file has.
        for batch in in_batches(replace(turn, conversation=state.id) for turn in reading):
            # With no time, there is no telling whether it was said in a pause.
            self._capture(turn for turn in batch if turn.time or not state.pauses)
            self._update(transcript_offset=reading.lines.offset)

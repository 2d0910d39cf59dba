"""A running conversation, in any host: what the model is sent, and what is kept of what is said."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine, deferred
from pi_memory.engine.deferred import Deferred
from pi_memory.exchange.transcripts.content import typed_words
from pi_memory.exchange.transcripts.forks import opening_of
from pi_memory.exchange.transcripts.transcript import Format
from pi_memory.hindsight.live import deliver, retain_turns
from pi_memory.model.conversation import ALWAYS, Conversation, LastRecall, Pause, PauseReason
from pi_memory.model.errors import StoreLocked, StoreUnwritable
from pi_memory.model.recall import Block, Request
from pi_memory.model.turn import Arrival, Role, Turn
from pi_memory.operations import forks
from pi_memory.operations.caller import follow_on
from pi_memory.operations.deferred import as_deferred, catch_up
from pi_memory.operations.guidance import guided
from pi_memory.operations.in_context import GUIDANCE, held_by, still_true
from pi_memory.operations.live_transcript import read_transcript, shows_a_person
from pi_memory.operations.opening import keep_up
from pi_memory.operations.recall import count_recall, recall
from pi_memory.operations.waiting import opening_lines
from pi_memory.recall.action import settled_for
from pi_memory.retain import conversation
from pi_memory.retain.capture.arrivals import cleaned, just_said
from pi_memory.retain.capture.expiry import expire_in_passing
from pi_memory.retain.capture.turns import Capture, Captured
from pi_memory.retain.conversation import Change
from pi_memory.text.wrapper import inert, strip_recalled

# The request is at the start or the end of a prompt that is mostly a paste.
_QUERY_HALF = 50_000
# A slow server must not cost the local records too.
_REMOTE_SHARE = 0.6
_BOOKKEEPING_SECONDS = 0.3
# How long a host waits for Hindsight at the end of an exchange. What is left stays queued.
_DELIVERY_SECONDS = 2.0
_IDLE_VECTORS = 32
# How many of other conversations' deferred events one event takes on.
_CAUGHT_UP = 10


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
    # False in a headless run, or one that another agent started. Nobody types its prompts.
    attended: bool = True
    # The file of the conversation that this one was forked from, where the host names it.
    parent: str | None = None
    # Takes what to do if the process has to stop before the event is stored, or None once it is.
    if_cut_short: Callable[[Callable[[], None] | None], None] = lambda _put_by: None


class LiveConversation:
    """One event's view of the conversation that the engine's thread names."""

    def __init__(self, engine: Engine, host: Host) -> None:
        self._engine = engine
        self._host = host
        self._stored = as_deferred(engine)
        self.is_new = not (self._stored and self._stored.host)
        unsure = self.is_new or (self._stored and self._stored.parent_unknown)
        self._parents = forks.parents_of(engine, host.transcript, host.parent) if unsure else None
        self.state = self._placed(conversation.with_preset(engine, self._stored))

    def start(self, origin: str = "") -> None:
        """`origin` is resume, fork, clear or compact. Any other word means a new context."""
        engine, host, now = self._engine, self._host, self._engine.now()
        changes: dict[str, Any] = {"ended": False, "successor": None, "passed_over": ()}
        changes["unattended"] = not host.attended
        if preset := conversation.preset_mode():
            changes["mode"] = preset
        if self.is_new and origin == "resume":
            # What was said before pi-memory was listening is for `import transcript` to bring in.
            path = Path(host.transcript or "")
            changes["transcript_offset"] = path.stat().st_size if path.is_file() else 0

        if problem := conversation.preset_problem():
            engine.notify(problem)
        afresh = self._stored is None and origin not in ("resume", "fork", "compact")

        def begun(state: Conversation) -> Conversation:
            if afresh and conversation.controls_lost(engine):
                state = self._placed(conversation.new(engine))
            if self.is_new and origin == "fork":
                state = forks.forked(engine, state, guess=self._parents is None)
            return state.heard(now).changed(now, **changes)

        held, block = self._held() if origin == "resume" else {}, Block()
        self._unless_kept(begun)
        if (after := begun(self.state)).recalls:
            block = self._send(self._request("", held, host.seconds), after)
            if origin != "compact" and (lines := opening_lines(engine, host.review_command)):
                host.tell("\n".join(lines))
        changes["in_context"] = held | held_by(block)
        if self._keep(begun, block, "start") and origin in ("clear", "resume", "fork"):
            follow_on(engine, self.state)

    def prompt(
        self,
        text: str,
        at: datetime | None = None,
        turn_id: str | None = None,
        steers: bool = False,
    ) -> list[str]:
        """Returns the ids of the candidates that it gave. One that `steers` opens no exchange."""
        engine, host, words, now = self._engine, self._host, typed_words(text), self._engine.now()
        # A hook also fires for the messages that the host writes itself.
        if host.send and not words:
            return []
        held, block, changes = self._held(), Block(), dict[str, Any]()

        def prompted(state: Conversation) -> Conversation:
            if not engine.policy.capture.enabled:
                state = replace(state, skips_transcript=True)
            return replace(state if steers else state.prompted(at or now, now), **changes)

        said = self._arrivals(Role.USER, words, at, turn_id)
        self._unless_kept(prompted, said)
        after = prompted(self.state)
        if sends := bool(host.send and after.recalls):
            # Recall comes first: a prompt needs no reminder of itself.
            block = self._send(self._request(words, held, host.seconds, state=after), after)
        changes = {"in_context": held | held_by(block), "passed_over": ()}
        captured = self._keep(prompted, block, "prompt" if sends else "", said, recalled=held)
        if captured is None:
            return []
        if captured.candidates:
            noted = (inert(found.text) for found in captured.candidates)
            host.tell("\n".join(f"pi-memory noted, for your review: {it}" for it in noted))
        with engine.store.if_free(_BOOKKEEPING_SECONDS):
            expire_in_passing(engine, at_prompt=True)
        return [found.id for found in captured.candidates if found.id]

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
        )

    def answer(self, text: str, at: datetime | None = None, turn_id: str | None = None) -> None:
        """The transcript may lag behind. Its copy of the answer then takes this one's place."""
        now, last = self._engine.now(), bool(self._host.send)
        said = self._arrivals(Role.ASSISTANT, text, at, turn_id)
        if self._keep(lambda state: replace(state.heard(now), answered=last), said=said) and last:
            self.state = read_transcript(self._engine, not self._host.attended)
            deliver(self._engine, _DELIVERY_SECONDS)

    def idle(self, at: datetime) -> None:
        """The agent has finished with the latest prompt."""
        self._keep(lambda state: state.idle(at, self._engine.now()))

    def use_idle_time(self) -> None:
        keep_up(self._engine)
        deliver(self._engine, _DELIVERY_SECONDS)
        self._engine.embedding.catch_up(self._engine.store.turns, _IDLE_VECTORS)

    def compact(self) -> None:
        now = self._engine.now()
        try:
            if self._keep(lambda state: state.heard(now)):
                read_transcript(self._engine, not self._host.attended)
        finally:
            self._keep(lambda state: replace(state, in_context={}, passed_over=()))

    def end(self, seconds: float = _DELIVERY_SECONDS) -> None:
        now = self._engine.now()
        if self._keep(lambda state: replace(state.heard(now), ended=True)):
            if self._host.send:
                self.state = read_transcript(self._engine, not self._host.attended)
            if self.state.opted_out or self.state.answer_opted_out:
                self.idle(now)
            deliver(self._engine, seconds)

    def block_for(
        self,
        prompt: str | None,
        tool_inputs: Iterable[Any],
        held: Collection[str],
        seconds: float,
        is_summary: bool = False,
    ) -> Block:
        """For a host that keeps its own blocks. `in_context` then tells what the model has."""
        # A summary may repeat what was said off the record.
        seconds = 0 if is_summary and self.state.pauses else seconds
        words, inputs = typed_words(prompt or ""), tuple(tool_inputs)
        if prompt is None and not inputs:
            return Block()
        block = self._recall(
            self._request(words, held, seconds, inputs), self.state, not is_summary
        )
        self._note(block, "action" if inputs else "prompt" if words else "start")
        return block

    def in_context(self, held: Mapping[str, int]) -> None:
        self._note(Block(), "", in_context=dict(held))

    def _request(
        self,
        words: str,
        held: Collection[str],
        seconds: float,
        tool_inputs: tuple[Any, ...] = (),
        state: Conversation | None = None,
    ) -> Request:
        state = state or self.state
        if state.opted_out or state.next_opt_out or state.parent_unknown:
            seconds = 0  # a server would see the prompt
        if len(words) > 2 * _QUERY_HALF:
            words = f"{words[:_QUERY_HALF]}\n{words[-_QUERY_HALF:]}"
        engine, follows = self._engine, words and self._host.has_id
        return Request(
            query=strip_recalled(words),
            preceding=engine.store.turns.last_answer(engine.place, state.id) if follows else "",
            tool_inputs=tool_inputs,
            in_context=frozenset(held),
            budget=min(self._engine.policy.recall.budget, self._host.tokens),
            remote_seconds=max(0.0, seconds * _REMOTE_SHARE),
        )

    def _recall(self, request: Request, state: Conversation, typed: bool = True) -> Block:
        block, _ = recall(self._engine, request)
        block = Block() if GUIDANCE in request.in_context and not block.entries else block
        if request.tool_inputs or not state.captures_prompts or not self._is_typed(state):
            return block
        return guided(self._engine, block, request.query if typed else "", request.in_context)

    def _send(self, request: Request, state: Conversation) -> Block:
        if not self._host.send:
            return Block()
        self._host.send(block := self._recall(request, state))
        return block

    def _is_typed(self, state: Conversation) -> bool:
        if state.unattended or not self._host.attended:
            return False
        return self._host.name != Format.CODEX or shows_a_person(state)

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
        engine, kept = self._engine, self._is_last_recall(block, trigger)
        if block.entries or kept or replace(self.state, **changes) != self._stored:
            with engine.store.if_free(_BOOKKEEPING_SECONDS):
                self._store(lambda state: replace(state, **changes), block, trigger)

    def _keep(
        self,
        change: Change,
        block: Block | None = None,
        trigger: str = "",
        said: Sequence[Arrival] = (),
        recalled: Iterable[str] | None = None,
    ) -> Captured | None:
        """Store an event. If the store cannot take it now, put it by and return None."""
        engine, event, captured = self._engine, self._deferred(change, said), None
        try:
            self._store(change, block, trigger)
            taking = Capture(engine, live=True, source=self._host.name, recalled=recalled)
            on_record = self._on_record(self.state, said)
            captured = taking.keep(on_record) if on_record else Captured()
        except (StoreLocked, StoreUnwritable):
            deferred.put(engine.home, event)
            self.state = self._stored = event.after
        self._host.if_cut_short(None)
        retain_turns(engine, self.state, captured.turns if captured else ())
        return captured

    def _store(self, change: Change, block: Block | None, trigger: str) -> None:
        engine = self._engine
        catch_up(engine, _CAUGHT_UP)
        with engine.write():
            recall = self._recalled(block, trigger) if block and trigger else {}
            state = conversation.change(
                engine, lambda stored: replace(change(self._placed(stored)), **recall)
            )
        self.state = self._stored = state

    def _unless_kept(self, change: Change, said: Sequence[Arrival] = ()) -> None:
        home, event = self._engine.home, self._deferred(change, said)
        self._host.if_cut_short(lambda: deferred.put(home, event))

    def _deferred(self, change: Change, said: Sequence[Arrival]) -> Deferred:
        after = change(self.state)
        return Deferred(before=self._stored, after=after, arrivals=self._on_record(after, said))

    def _arrivals(
        self, role: Role, text: str, at: datetime | None, turn_id: str | None
    ) -> list[Arrival]:
        engine, source = self._engine, self._host.name
        if not engine.policy.capture.enabled:
            return []
        turn = Turn(conversation=self.state.id, role=role, text=text, turn_id=turn_id, time=at)
        turn = replace(turn, typed=role is not Role.USER or self._is_typed(self.state))
        arrival = just_said(engine.store.turns, turn, engine.now(), source)
        return [cleaned(arrival, engine.tombstones)] if arrival else []

    def _on_record(self, state: Conversation, said: Sequence[Arrival]) -> list[Arrival]:
        now = self._engine.now()
        return [
            it
            for it in said
            if state.keeps(it.turn.time or now, now, prompt=it.turn.role is Role.USER)
        ]

    def _placed(self, state: Conversation) -> Conversation:
        """With where it runs, and with what it inherits once its parent is known."""
        engine, host, place = self._engine, self._host, self._engine.place
        if self._parents is not None and (state.parent_unknown or not state.host):
            state = conversation.with_preset(engine, forks.inheriting(state, self._parents))
        if host.transcript and host.transcript != state.transcript:
            if state.transcript and state.scope.project != place.project:
                # Its new file starts with what was said in the other project.
                copied = Pause(ALWAYS, state.updated_at, PauseReason.COPIED)
                state = replace(state, pauses=(*state.pauses, copied))
            state = replace(state, transcript=host.transcript, transcript_offset=0)
        if host.name == Format.CLAUDE_CODE and host.transcript and not state.opening:
            state = replace(state, opening=opening_of(Path(host.transcript)))
        return replace(state, host=host.name, root=str(place.root), scope=place.scope)

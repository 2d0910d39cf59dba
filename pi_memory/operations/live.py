"""A running conversation, in any host: what the model is sent, and what is kept of what is said."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pi_memory.exchange.transcripts.content import prompt_in, typed_words
from pi_memory.exchange.transcripts.copilot import has_history, wait_for_end
from pi_memory.exchange.transcripts.rewinds import rewind_since, tip_of
from pi_memory.hindsight.live import deliver
from pi_memory.model.conversation import Conversation
from pi_memory.model.hosts import (
    LED_BY_PROMPTS,
    SILENT_AFTER_COMPACTION,
    UNSURE_OF_PROMPTS,
    surely_held,
)
from pi_memory.model.recall import Block
from pi_memory.model.turn import Role
from pi_memory.operations import forks
from pi_memory.operations.caller import follow_on
from pi_memory.operations.delivery import Delivery, Sender
from pi_memory.operations.in_context import (
    emptied,
    held_by,
    in_doubt,
    inherited,
    resumed,
    rewound,
    still_true,
    sure_of,
    uninterrupted,
    unsure_of,
)
from pi_memory.operations.live_state import BOOKKEEPING_SECONDS, LiveState
from pi_memory.operations.live_transcript import read_transcript
from pi_memory.operations.opening import keep_up
from pi_memory.operations.waiting import opening_lines
from pi_memory.recall.action import settled_for
from pi_memory.recall.turns.earlier import is_real
from pi_memory.retain import conversation
from pi_memory.retain.capture.expiry import expire_in_passing
from pi_memory.text.wrapper import inert

# How long a host waits for Hindsight at the end of an exchange. What is left stays queued.
_DELIVERY_SECONDS = 2.0
_IDLE_VECTORS = 32


class LiveConversation(LiveState):
    """One event's view of the conversation that the engine's thread names."""

    def start(self, origin: str = "", briefs: bool = True) -> None:
        """`origin` is resume, fork, clear or compact. Any other word means a new context."""
        engine, host, now = self._engine, self._host, self._engine.now()
        changes: dict[str, Any] = {"ended": False, "successor": None, "passed_over": ()}
        changes |= {"unattended": not host.attended, "briefing_due": True}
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

        self._unless_kept(begun)
        last_file = self._stored.transcript if self._stored else None
        after, delivery = begun(self.state), Delivery()
        after = resumed(after, last_file) if origin == "resume" else emptied(after)
        held = self._held(after)
        if after.recalls:
            if host.send and briefs:
                delivery = Sender(engine, host, after).briefing(held, starting=True)
                host.send(delivery.block)
            if origin != "compact":
                self._tell_what_waits()
        held |= held_by(delivery.block)
        changes |= {"in_context": held, "briefed": tuple(held), "tip": None}
        changes["briefing_due"] = not (after.recalls and briefs)
        if self.is_new and (origin in ("resume", "fork") or self._parents):
            changes["under_way"] = True
        if self._keep(begun, delivery, is_last=briefs) and origin in ("clear", "resume", "fork"):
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
        if host.name in LED_BY_PROMPTS and not steers:
            self._before_prompt()
            now = engine.now()
        # A hook also fires for the messages that the host writes itself.
        if host.send and not words:
            return []
        held = self._held(replace(self.state, in_context=uninterrupted(self.state)))
        delivery, changes = Delivery(), dict[str, Any]()

        def prompted(state: Conversation) -> Conversation:
            if not engine.policy.capture.enabled:
                state = replace(state, skips_transcript=True)
            return replace(state if steers else state.prompted(at or now, now), **changes)

        said = self._arrivals(Role.USER, words, at, turn_id)
        self._unless_kept(prompted, said)
        changes = {"in_context": held, "passed_over": ()}
        after = prompted(self.state)
        if host.send and after.recalls:
            # Recall comes first: a prompt needs no reminder of itself.
            delivery, sent = self._with_prompt(after, words, opens=not steers)
            host.send(delivery.block)
            changes |= sent
        captured = self._keep(prompted, delivery, said, recalled=held)
        if captured is None:
            return []
        if captured.candidates:
            noted = (inert(found.text) for found in captured.candidates)
            host.tell("\n".join(f"pi-memory noted, for your review: {it}" for it in noted))
        with engine.store.if_free(BOOKKEEPING_SECONDS):
            expire_in_passing(engine, at_prompt=True)
        return [found.id for found in captured.candidates if found.id]

    def action(self, tool_input: Any, subagent: str = "") -> None:
        if not (self.state.recalls and self._host.send):
            return
        state = replace(self.state, in_context=self._held(self.state))
        owed, changes = Delivery(), dict[str, Any]()
        if not subagent:
            state, owed, changes = self._owed(state)
        held = sure_of(state.in_context, held_by(owed.block))
        settled = settled_for(subagent, held, state.passed_over if self._host.has_id else ())
        sender = Sender(self._engine, self._host, state)
        delivery = sender.for_action((tool_input,), settled, owed.block.tokens).after(owed)
        self._host.send(delivery.block)
        passed = (f"{subagent}/{id_}" for id_ in delivery.cued if id_ not in settled)
        changes["in_context"] = held if subagent else sure_of(held, held_by(delivery.block))
        self._note(delivery, **changes, passed_over=(*state.passed_over, *passed))

    def subagent(self, name: str, kind: str, task: str = "", origin: str = "") -> None:
        """It starts, or is given a task. Its context is its own, and nothing of it is kept."""
        if not (self.state.recalls and self._host.send):
            return
        sender = Sender(self._engine, self._host, self.state)
        copied = () if task or origin == "compact" else self._held(self.state)
        had = inherited(copied, kind, self._host.subagent_transcript)
        if task:
            delivery = sender.for_task(task, settled_for(name, (), self.state.passed_over), kind)
        else:
            delivery = sender.subagent_briefing(kind, had)
        self._host.send(delivery.block)
        sent = [f"{name}/{id_}" for id_ in (*had, *held_by(delivery.block))]

        def noted(state: Conversation) -> Conversation:
            # Subagents start side by side, so each adds to what the others have stored.
            return replace(state, passed_over=tuple(dict.fromkeys((*state.passed_over, *sent))))

        if delivery.block.text or had:
            self._host.before_storing(self._deferred(noted))
            with self._engine.store.if_free(BOOKKEEPING_SECONDS):
                self._store(noted, delivery)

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
            self._keep(emptied)

    def end(self, seconds: float = _DELIVERY_SECONDS) -> None:
        now = self._engine.now()
        if self._keep(lambda state: replace(state.heard(now), ended=True)):
            if self._host.name in LED_BY_PROMPTS and self._host.transcript:
                wait_for_end(Path(self._host.transcript))
            if self._host.send:
                self.state = read_transcript(self._engine, not self._host.attended)
            if self.state.opted_out or self.state.answer_opted_out:
                self.idle(now)
            deliver(self._engine, seconds)

    def briefing(self) -> Block:
        """For a host that keeps its own blocks, as is `block_for`."""
        delivery = Sender(self._engine, self._host, self.state).briefing()
        self._note(delivery)
        return delivery.block

    def block_for(
        self,
        prompt: str | None,
        tool_inputs: Iterable[Any],
        held: Collection[str],
        seconds: float,
        is_summary: bool = False,
    ) -> Block:
        """`in_context` then tells what the model has."""
        state, words, inputs = self.state, typed_words(prompt or ""), tuple(tool_inputs)
        sender = Sender(self._engine, self._host, state)
        if inputs:
            self._note(delivery := sender.for_action(inputs, held))
            return delivery.block
        if prompt is None:
            return Block()
        # A summary may repeat what was said off the record.
        seconds = 0 if is_summary and state.pauses else seconds
        opens = not (state.under_way or is_summary) and is_real(words)
        delivery = sender.for_prompt(words, held, seconds, opens=opens, typed=not is_summary)
        self._note(delivery, under_way=state.under_way or is_summary or opens)
        return delivery.block

    def in_context(self, held: Mapping[str, int]) -> None:
        self._note(Delivery(), in_context=dict(held))

    def _tell_what_waits(self) -> None:
        """News of the shared rules asks for a review already, so it stands for the backlog."""
        engine, host = self._engine, self._host
        damaged, news = list[str](), None
        if host.attended:
            from pi_memory.operations.shared_changes import lines_at_start

            damaged, news = lines_at_start(engine, host.review_command)
        if lines := opening_lines(engine, host.review_command, news) + damaged:
            host.tell("\n".join(lines))

    def _before_prompt(self) -> None:
        if self.is_new or self.state.ended:
            goes_on = not self.is_new or has_history(Path(self._host.transcript or ""))
            self.start("resume" if goes_on else "", briefs=False)
        else:
            with self._engine.store.if_free(BOOKKEEPING_SECONDS):
                read_transcript(self._engine, not self._host.attended)

    def _with_prompt(
        self, state: Conversation, words: str, opens: bool
    ) -> tuple[Delivery, dict[str, Any]]:
        """All that goes with a prompt, and what that changes. What `state` holds is still true."""
        host, path = self._host, self._host.transcript
        if rewind := path and state.tip and rewind_since(path, state.tip):
            state = rewound(state, rewind)
        first, changes = self._briefing_if_due(state, state.in_context)
        held = state.in_context | held_by(first.block)
        opens = opens and host.has_id and not state.under_way and is_real(words)
        delivery = Sender(self._engine, host, state).for_prompt(
            words, held, host.seconds, used=first.block.tokens, opens=opens
        )
        held |= held_by(delivery.block)
        if host.name in UNSURE_OF_PROMPTS:
            held = unsure_of(state.in_context, held_by(first.block, delivery.block))
            changes = {"briefing_due": bool(changes)}
        changes |= {"in_context": held, "tip": path and tip_of(path)}
        return delivery.after(first), changes | {"under_way": state.under_way or opens}

    def _owed(self, state: Conversation) -> tuple[Conversation, Delivery, dict[str, Any]]:
        """What the model turns out to lack in the middle of an exchange."""
        path = self._host.transcript
        if rewind := path and state.tip and rewind_since(path, state.tip, first_prompt=True):
            state = rewound(state, rewind)
            owed, changes = self._with_prompt(state, prompt_in(rewind.prompt), opens=False)
            return state, owed, changes | {"tip": None}
        if state.briefing_due and self._host.name in SILENT_AFTER_COMPACTION:
            return state, *self._briefing_if_due(state, surely_held(state.in_context))
        return state, Delivery(), {}

    def _briefing_if_due(
        self, state: Conversation, held: Collection[str]
    ) -> tuple[Delivery, dict[str, Any]]:
        """No prompt may ever call up a rule that takes the place of a briefed one."""
        kept = [id_ for id_ in state.briefed or () if id_ in held]
        if not state.briefing_due and len(kept) == len(state.briefed or ()):
            return Delivery(), {}
        delivery = Sender(self._engine, self._host, state).briefing(held)
        # What is in doubt stays on the list, so that whatever settles it is briefed.
        briefed = (*kept, *held_by(delivery.block), *in_doubt(self._engine, state.briefed or ()))
        return delivery, {"briefed": tuple(dict.fromkeys(briefed)), "briefing_due": False}

    def _held(self, state: Conversation) -> dict[str, int]:
        return still_true(self._engine, state.in_context if self._host.has_id else {})

"""Makes what a running conversation's model is sent, and counts it once it has been."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.exchange.transcripts.transcript import Format
from pi_memory.model.conversation import Conversation, LastRecall
from pi_memory.model.enums import BlockMode
from pi_memory.model.recall import Block, Loaded, Request, Trace
from pi_memory.model.times import shown
from pi_memory.operations.guidance import guided, pointed
from pi_memory.operations.host import Host
from pi_memory.operations.in_context import GUIDANCE
from pi_memory.operations.live_transcript import shows_a_person
from pi_memory.operations.recall import count_recall, loaded_in, recall
from pi_memory.recall.block import joined
from pi_memory.text.wrapper import strip_recalled

# The request is at the start or the end of a prompt that is mostly a paste.
_QUERY_HALF = 50_000
# A slow server must not cost the local records too.
_REMOTE_SHARE = 0.6
# Room for the guidance, a reminder and a pointer, which come on top of a budget.
_LEAD_TOKENS = 300


class Delivery(Struct, frozen=True):
    block: Block = Block()
    # What called for it: "start", "subagent", "prompt" or "action". Empty if nothing was recalled.
    trigger: str = ""
    trace: Trace | None = None
    # Every id that an action called up, whether or not the block took it.
    cued: list[str] = []
    # The earlier conversation that it points to.
    earlier: str | None = None

    def after(self, first: "Delivery") -> "Delivery":
        """As one block with what was to go before it."""
        return replace(self, block=joined(first.block, self.block))


class Sender:
    """For one event of a conversation. `state` is as that event leaves its controls."""

    def __init__(self, engine: Engine, host: Host, state: Conversation) -> None:
        self._engine = engine
        self._host = host
        self._state = state

    def briefing(self, held: Collection[str] = (), starting: bool = False) -> Delivery:
        loaded = self._loaded(starting=starting)
        return self._guided(self._briefing("start", held, loaded), "", held)

    def subagent_briefing(self, kind: str, held: Collection[str]) -> Delivery:
        """Nobody types to a subagent, so it is not told how to save what they say."""
        return self._briefing("subagent", held, self._loaded(kind))

    def for_prompt(
        self,
        words: str,
        held: Collection[str],
        seconds: float,
        *,
        used: int = 0,
        opens: bool = False,
        typed: bool = True,
    ) -> Delivery:
        """`used` is the tokens that go with it. One that `opens` is the first real prompt."""
        engine, state = self._engine, self._state
        if state.opted_out or state.next_opt_out or state.parent_unknown:
            seconds = 0  # a server would see the prompt
        follows = words and typed and self._host.has_id
        request = replace(
            self._request(words, held, used),
            preceding=engine.store.turns.last_answer(engine.place, state.id) if follows else "",
            remote_seconds=max(0.0, seconds * _REMOTE_SHARE),
            loaded=self._loaded(),
        )
        delivery = self._recall(request, "prompt" if words else "start")
        if opens:
            block, earlier = pointed(engine, delivery.block, request.query)
            delivery = replace(delivery, block=block, earlier=earlier)
        return self._guided(delivery, request.query if typed else "", held)

    def for_task(self, words: str, held: Collection[str], kind: str) -> Delivery:
        """For what an agent asks of a subagent."""
        loaded = self._loaded(kind)
        return self._recall(replace(self._request(words, held), loaded=loaded), "subagent")

    def for_action(self, inputs: tuple[Any, ...], held: Collection[str], used: int = 0) -> Delivery:
        return self._recall(replace(self._request("", held, used), tool_inputs=inputs), "action")

    def _briefing(
        self, trigger: str, held: Collection[str], loaded: tuple[Loaded, ...]
    ) -> Delivery:
        policy = self._engine.policy.recall
        if policy.mode is not BlockMode.SCOPED:
            return self._recall(self._request("", held), trigger)
        request = Request(
            briefing=True,
            in_context=frozenset(held),
            budget=min(policy.briefing_budget, self._host.tokens - _LEAD_TOKENS),
            loaded=loaded,
        )
        return self._recall(request, trigger)

    def _loaded(self, subagent: str = "", starting: bool = False) -> tuple[Loaded, ...]:
        host, state = self._host, self._state
        if host.loaded is not None:
            return host.loaded
        state = replace(state, transcript=host.subagent_transcript or state.transcript)
        return loaded_in(self._engine, state, subagent, starting)

    def _request(self, words: str, held: Collection[str], used: int = 0) -> Request:
        if len(words) > 2 * _QUERY_HALF:
            words = f"{words[:_QUERY_HALF]}\n{words[-_QUERY_HALF:]}"
        room = max(self._host.tokens - _LEAD_TOKENS - used, 0)
        return Request(
            query=strip_recalled(words),
            in_context=frozenset(held),
            budget=min(self._engine.policy.recall.budget, room),
            remote_seconds=0,
        )

    def _recall(self, request: Request, trigger: str) -> Delivery:
        block, cued, trace = recall(self._engine, request)
        said_before = GUIDANCE in request.in_context and not block.entries
        return Delivery(Block() if said_before else block, trigger, trace, cued)

    def _guided(self, delivery: Delivery, prompt: str, held: Collection[str]) -> Delivery:
        if not (self._state.captures_prompts and is_typed(self._host, self._state)):
            return delivery
        return replace(delivery, block=guided(self._engine, delivery.block, prompt, held))


def is_typed(host: Host, state: Conversation) -> bool:
    if state.unattended or not host.attended:
        return False
    return host.name != Format.CODEX or shows_a_person(state)


def is_worth_counting(engine: Engine, delivery: Delivery) -> bool:
    return bool(delivery.block.text) or _is_last_recall(engine, delivery)


def counted(engine: Engine, state: Conversation, delivery: Delivery) -> Conversation:
    """Call within a write. Returns the conversation with the delivery on its account."""
    block, now = delivery.block, engine.now()
    new = [it.id for it in block.entries if it.version and it.id not in state.delivered]
    count_recall(engine, block, first_time=new)
    tokens, today = state.tokens_in_week(now), shown(now)
    if block.tokens:
        tokens[today] = tokens.get(today, 0) + block.tokens
    state = replace(state, delivered=(*state.delivered, *new), tokens=tokens)
    if not _is_last_recall(engine, delivery):
        return state
    trace = delivery.trace and replace(delivery.trace, characters=len(block.text))
    if trace and not state.captures_prompts:
        # What a prompt came near would tell what it was about.
        trace = replace(trace, excluded={}, scores={})
    last = LastRecall(
        at=now,
        trigger=delivery.trigger,
        tokens=block.tokens,
        reasons={entry.id: entry.reason for entry in block.entries},
        earlier=delivery.earlier if state.captures_prompts else None,
        trace=trace,
    )
    return replace(state, last_recall=last)


def _is_last_recall(engine: Engine, delivery: Delivery) -> bool:
    """A prompt that recalled nothing has to be explained too."""
    said_something = bool(delivery.block.entries) or delivery.trigger == "prompt"
    return engine.policy.capture.last_recall and said_something

"""Stores each event of a running conversation once, whatever is locked or cut short."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pi_memory.engine import Engine, deferred
from pi_memory.engine.deferred import Deferred
from pi_memory.exchange.transcripts.forks import opening_of
from pi_memory.exchange.transcripts.transcript import Format
from pi_memory.model.conversation import ALWAYS, Conversation, Pause, PauseReason
from pi_memory.model.errors import StoreLocked, StoreUnwritable
from pi_memory.model.turn import Arrival, Role, Turn
from pi_memory.operations import forks
from pi_memory.operations.deferred import as_deferred, catch_up, keep_turns
from pi_memory.operations.delivery import Delivery, counted, is_typed, is_worth_counting
from pi_memory.operations.host import Host
from pi_memory.retain import conversation
from pi_memory.retain.capture.arrivals import cleaned, just_said
from pi_memory.retain.capture.turns import Captured
from pi_memory.retain.conversation import Change

BOOKKEEPING_SECONDS = 0.3
# How many of other conversations' deferred events one event takes on.
_CAUGHT_UP = 10


class LiveState:
    """The conversation that the engine's thread names, with the events that were put by."""

    def __init__(self, engine: Engine, host: Host) -> None:
        self._engine = engine
        self._host = host
        self._stored = as_deferred(engine)
        self.is_new = not (self._stored and self._stored.host)
        unsure = self.is_new or (self._stored and self._stored.parent_unknown)
        self._parents = forks.parents_of(engine, host.transcript, host.parent) if unsure else None
        self.state = self._placed(conversation.with_preset(engine, self._stored))

    def _note(self, delivery: Delivery, **changes: Any) -> None:
        """Only if that is quick: a block is not worth losing over it."""
        engine = self._engine

        def noted(state: Conversation) -> Conversation:
            return replace(state, **changes)

        if is_worth_counting(engine, delivery) or noted(self.state) != self._stored:
            self._host.before_storing(self._deferred(noted))
            with engine.store.if_free(BOOKKEEPING_SECONDS):
                self._store(noted, delivery)

    def _keep(
        self,
        change: Change,
        delivery: Delivery | None = None,
        said: Sequence[Arrival] = (),
        recalled: Iterable[str] | None = None,
        is_last: bool = True,
    ) -> Captured | None:
        """Store an event. If the store cannot take it now, put it by and return None."""
        engine, event, captured = self._engine, self._deferred(change, said), None
        # Until the block is known, whoever takes over has to start from the beginning.
        if is_last:
            self._host.before_storing(event)
        try:
            self._store(change, delivery)
            on_record = self._on_record(self.state, said)
            captured = keep_turns(engine, self.state, on_record, self._host.name, recalled)
        except (StoreLocked, StoreUnwritable):
            deferred.put(engine.home, event)
            self.state = self._stored = event.after
        self._host.if_cut_short(None)
        return captured

    def _store(self, change: Change, delivery: Delivery | None) -> None:
        engine = self._engine
        catch_up(engine, _CAUGHT_UP)

        def changed(stored: Conversation) -> Conversation:
            state = change(self._placed(stored))
            return counted(engine, state, delivery) if delivery and delivery.trigger else state

        self.state = self._stored = conversation.change(engine, changed)

    def _unless_kept(self, change: Change, said: Sequence[Arrival] = ()) -> None:
        home, event = self._engine.home, self._deferred(change, said)
        self._host.if_cut_short(lambda: deferred.put(home, event))

    def _deferred(self, change: Change, said: Sequence[Arrival] = ()) -> Deferred:
        after = change(self.state)
        return Deferred(before=self._stored, after=after, arrivals=self._on_record(after, said))

    def _arrivals(
        self, role: Role, text: str, at: datetime | None, turn_id: str | None
    ) -> list[Arrival]:
        engine, source = self._engine, self._host.name
        if not engine.policy.capture.enabled:
            return []
        turn = Turn(conversation=self.state.id, role=role, text=text, turn_id=turn_id, time=at)
        turn = replace(turn, typed=role is not Role.USER or is_typed(self._host, self.state))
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
        if state.briefed is not None and state.scope.project != place.project:
            state = replace(state, briefing_due=True)
        if host.instruction_files is not None:
            state = replace(state, instruction_files=host.instruction_files)
        return replace(state, host=host.name, root=str(place.root), scope=place.scope)

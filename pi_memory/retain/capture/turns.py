"""Stores the turns of a conversation, and takes candidates from what the user typed in them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.screen import storable
from pi_memory.model.conversation import Conversation, PauseReason
from pi_memory.model.turn import Arrival, Role, StoredTurn, Turn
from pi_memory.retain.capture.arrivals import arrival_of, aware, cleaned, sort_out
from pi_memory.retain.capture.mining import Found, Miner
from pi_memory.retain.capture.withdrawal import withdraw

# A batch is one transaction, so it bounds both memory and the time that others wait for the lock.
_BATCH_TURNS = 500
_BATCH_CHARS = 500_000


class Captured(Struct, frozen=True, kw_only=True):
    # The turns that were new, as they were stored.
    turns: tuple[StoredTurn, ...] = ()
    known: int = 0
    # Said while the conversation was not capturing, or holding only recalled or purged text.
    skipped: int = 0
    candidates: tuple[Found, ...] = ()
    # The records that a correction was counted against.
    corrected: tuple[str, ...] = ()


def capture(
    engine: Engine,
    turns: Iterable[Turn],
    *,
    live: bool,
    source: str = "",
    recalled: Iterable[str] | None = None,
) -> Captured:
    """Keep the turns that are new. `live` says that they come from a running conversation.

    `recalled` names the records that the model had then; by default its conversation knows.
    """
    if live and not engine.policy.capture.enabled:
        return Captured(skipped=sum(1 for _ in turns))
    taking = Capture(engine, live=live, source=source, recalled=recalled)
    parts = [taking.take(batch) for batch in in_batches(turns)]
    return Captured(
        turns=tuple(turn for part in parts for turn in part.turns),
        known=sum(part.known for part in parts),
        skipped=sum(part.skipped for part in parts),
        candidates=tuple(found for part in parts for found in part.candidates),
        corrected=tuple(dict.fromkeys(id_ for part in parts for id_ in part.corrected)),
    )


def off_record(
    time: datetime | None, own: Conversation | None, ancestors: Sequence[Conversation]
) -> bool:
    """Once a host has run a fork, its own controls decide. Before that, its ancestors' do."""
    if own and own.skipped(time):
        return True
    if own and own.host and time and time >= own.created_at:
        return False
    pauses = (it for each in ancestors for it in each.pauses if it.reason is not PauseReason.COPIED)
    return any(time is None or pause.covers(time) for pause in pauses)


def in_batches(turns: Iterable[Turn]) -> Iterator[list[Turn]]:
    batch: list[Turn] = []
    size = 0
    for turn in turns:
        batch.append(turn)
        size += len(turn.text)
        if len(batch) >= _BATCH_TURNS or size >= _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class Capture:
    """Takes turns a batch at a time. A dry run remembers what it would have stored."""

    def __init__(
        self,
        engine: Engine,
        *,
        live: bool,
        source: str = "",
        recalled: Iterable[str] | None = None,
        dry_run: bool = False,
    ) -> None:
        self.source = source
        # What was off the record in a conversation stays so in a copy of it.
        self.ancestors: Sequence[Conversation] = ()
        self.miner = Miner(engine, live=live, dry_run=dry_run)
        self._engine = engine
        self._live = live
        self._recalled = None if recalled is None else tuple(recalled)
        self._dry_run = dry_run
        self._pretended: set[str] = set()

    def take(self, turns: list[Turn]) -> Captured:
        """Turns from a file, which their times place in or out of a pause."""
        engine, store = self._engine, self._engine.store
        key, now = store.turns.key(), engine.now()
        controls = store.conversations.get_many({storable(turn.conversation) for turn in turns})
        allowed = (turn for turn in turns if not self._paused(turn, controls))
        made = (arrival_of(turn, key, now, live=self._live, source=self.source) for turn in allowed)
        arrivals = [arrival for arrival in made if arrival]
        kept = self.keep(arrivals)
        return replace(kept, skipped=kept.skipped + len(turns) - len(arrivals))

    def keep(self, arrivals: list[Arrival]) -> Captured:
        """Turns that are known to be on the record."""
        engine, store, place = self._engine, self._engine.store, self._engine.place
        controls = store.conversations.get_many({it.turn.conversation for it in arrivals})
        unseen = (arrival for arrival in arrivals if arrival.turn.id not in self._pretended)
        unknown, twins = sort_out(store.turns, place, unseen)
        marks = engine.tombstones
        unknown = [cleaned(arrival, marks) for arrival in unknown]
        # Judging may load the model, so it is done before the lock is taken.
        leads = {
            turn.id: self.miner.leads(turn, self._recalled_in(controls.get(turn.conversation)))
            for turn in (arrival.turn for arrival in unknown)
            if turn.role is Role.USER and turn.typed and turn.id not in twins
        }
        if self._dry_run:
            self._pretended.update(arrival.turn.id for arrival in unknown)
        elif not unknown:
            return Captured(known=len(arrivals))
        with store.read() if self._dry_run else engine.write():
            if not self._dry_run:
                # Another process may have captured or purged in the meantime.
                unknown, twins = sort_out(store.turns, engine.place, unknown)
                if engine.tombstones is not marks:
                    unknown = [cleaned(arrival, engine.tombstones) for arrival in unknown]
                store.turns.add(engine.place, unknown, twins)
                untyped = (it.turn.id for it in unknown if not it.turn.typed)
                withdraw(engine, [twins[id_] for id_ in untyped if id_ in twins])
            fresh = [arrival.turn for arrival in unknown if arrival.turn.id not in twins]
            result = Captured(
                turns=tuple(turn for turn in fresh if turn.text),
                known=len(arrivals) - len(fresh),
                skipped=sum(not turn.text for turn in fresh),
            )
            for turn in (turn for turn in result.turns if turn.id in leads):
                tags = controls[turn.conversation].tags if turn.conversation in controls else ()
                found, corrected = self.miner.follow(turn, leads[turn.id], tags)
                result = replace(
                    result,
                    candidates=(*result.candidates, *found),
                    corrected=(*result.corrected, *corrected),
                )
        return result

    def _paused(self, turn: Turn, controls: dict[str, Conversation]) -> bool:
        time = aware(turn.time) or (self._engine.now() if self._live else None)
        own = controls.get(storable(turn.conversation))
        own = own.as_of(self._engine.now()) if own and self._live else own
        return off_record(time, own, self.ancestors)

    def _recalled_in(self, conversation: Conversation | None) -> tuple[str, ...]:
        if not self._live:
            return ()
        if self._recalled is not None:
            return self._recalled
        return tuple(conversation.in_context) if conversation else ()

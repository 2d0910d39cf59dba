"""Erases turns for good, with the candidates and evidence that were taken from them."""

from collections.abc import Sequence

from msgspec.structs import asdict, replace

from pi_memory.engine import Engine
from pi_memory.govern.forgetting.needles import Needles
from pi_memory.govern.forgetting.plan import Plan
from pi_memory.govern.forgetting.purge import Confirm, erase
from pi_memory.govern.forgetting.reach import plan_forgetting
from pi_memory.hindsight.live import after_forgetting
from pi_memory.model.conversation import ALWAYS, Conversation, Pause, PauseReason
from pi_memory.model.turn import TIMED_SOURCES, StoredTurn
from pi_memory.operations.deferred import catch_up
from pi_memory.operations.forget import Erasure, outcome_of
from pi_memory.operations.sessions import find_turns
from pi_memory.retain.capture import expiry


class ForgottenTurns(Erasure, frozen=True, kw_only=True):
    turns: int
    # Pieces of evidence that quoted them, and went too.
    quoted: int


def forget_turns(
    engine: Engine, prefixes: Sequence[str], confirm: Confirm | None = None
) -> ForgottenTurns:
    """Whole conversations or single turns. Neither capture nor an import stores them again."""
    from pi_memory.hindsight.sync import erasures

    catch_up(engine)
    store, named = engine.store, [find_turns(engine, prefix) for prefix in prefixes]
    whole = [conversation for conversation, turn in named if turn is None]

    def planned() -> tuple[Plan, Needles]:
        ids = [turn.id for _, turn in named if turn]
        ids += (id_ for name in whole for id_ in _turns_of(engine, name))
        plan = plan_forgetting(store, list(dict.fromkeys(ids)))
        return plan, Needles(item.text for item in plan.goes if item.text)

    def along(plan: Plan) -> None:
        turns = [turn for turn in store.turns.with_ids(plan.turns) if turn.text]
        erasures.forget_turns(engine, turns)
        # What a prompt came near would tell what it was about.
        for heard in store.conversations.get_many({it.conversation for it in turns}).values():
            store.conversations.save(replace(heard, last_recall=None))
        for name in whole:
            _close_off(engine, name, [turn for turn in turns if turn.conversation == name])

    plan, _, finished = erase(engine, planned, confirm, by="", along=along)
    after_forgetting(engine)
    return ForgottenTurns(
        **asdict(outcome_of(plan, finished)),
        turns=sum(item.kind == "turn" for item in plan.goes),
        quoted=sum(item.kind == "evidence" for item in plan.goes),
    )


def expire(engine: Engine) -> int:
    expired = expiry.expire(engine)
    if expired:
        engine.store.compact()
    return expired


def _turns_of(engine: Engine, name: str) -> list[str]:
    """In every project that the conversation went to."""
    turns = engine.store.turns
    here = turns.ids_in(engine.place, name)
    everywhere = _is_a_hosts(engine, name, turns.with_ids(here))
    return turns.said_before(name, None) if everywhere else here


def _is_a_hosts(engine: Engine, name: str, turns: Sequence[StoredTurn]) -> bool:
    """A chat file is left to its turns, since another may use the same name."""
    heard = engine.store.conversations.get(name)
    return bool(heard) or any(turn.source in TIMED_SOURCES for turn in turns)


def _close_off(engine: Engine, name: str, turns: Sequence[StoredTurn]) -> None:
    """A host's file holds more of a conversation than was stored, and none of it may come in."""
    conversations, now = engine.store.conversations, engine.now()
    stored = conversations.get(name)
    if _is_a_hosts(engine, name, turns):
        unseen = Conversation(
            id=name, scope=engine.place.scope, created_at=now, updated_at=ALWAYS, ended=True
        )
        before, forgotten = stored or unseen, Pause(ALWAYS, now, PauseReason.FORGOTTEN)
        conversations.save(replace(before, pauses=(*before.pauses, forgotten)))

"""Deletes live turns once they are past the policy's age, on more than one look at the clock."""

from datetime import datetime, timedelta

from pi_memory.engine import Engine, automatic_backups

# When overdue turns were last noticed, and whether by a prompt.
_NOTICED = "overdue_noticed"
# Commands come in bursts, so two of them are two witnesses only this far apart.
_APART = timedelta(hours=1)
_AT_A_PROMPT = 1_000
_JUMP = timedelta(days=1)
_LATEST_TURNS = 200


def expire(engine: Engine) -> int:
    """At a person's word, so the clock is taken as it is."""
    turns = engine.store.turns
    with engine.store.write():
        turns.delete(overdue := turns.overdue(engine.turns_kept_since()))
    automatic_backups.prune(engine, engine.now())
    return len(overdue)


def expire_in_passing(engine: Engine, *, at_prompt: bool) -> None:
    """Delete what was already overdue at the last look. A command writes nothing if none is."""
    store, now = engine.store, engine.now()
    noticed, _, by_prompt = (store.meta.get(_NOTICED) or "").partition(" ")
    _correct_stamps(engine)
    overdue = bool(
        store.turns.overdue(engine.turns_kept_since(), 1) or automatic_backups.overdue(engine, now)
    )
    then = datetime.fromisoformat(noticed) if noticed else None
    too_soon = then and timedelta() <= now - then < _APART and not (at_prompt and by_prompt)
    gone: list[int] = []
    if not at_prompt and (too_soon if overdue else not then):
        return
    with store.write():
        if then and then <= now and not too_soon:
            gone = store.turns.overdue(
                engine.turns_kept_since(then), _AT_A_PROMPT if at_prompt else -1
            )
            store.turns.delete(gone)
            # A hook's notices go to the log of faults.
            automatic_backups.prune(engine, then, quietly=at_prompt)
        store.meta.set(_NOTICED, f"{now.isoformat()} {'prompt' * at_prompt}" if overdue else None)
        # The index keeps a deleted turn's words until it is merged.
        if at_prompt:
            store.turns.keywords.merge_some(afresh=bool(gone))
        elif gone:
            store.turns.keywords.merge()


def _correct_stamps(engine: Engine) -> None:
    """Turns that the clock jumped away for, and back from, count from when it came back."""
    stretches: list[list[tuple[int, datetime]]] = []
    for seq, time in (*engine.store.turns.latest_stamps(_LATEST_TURNS), (0, engine.now())):
        if not stretches or abs(time - stretches[-1][-1][1]) > _JUMP:
            stretches.append([])
        stretches[-1].append((seq, time))
    if len(stretches) < 2:
        return
    *earlier, odd, since = stretches
    stamped, back = odd[-1][1], since[0][1]
    if earlier:
        left = earlier[-1][-1][1]
        mistaken = left <= back + _JUMP and not left <= stamped <= back
    else:
        mistaken = stamped > back and len(since) > len(odd) + 1
    if mistaken:
        with engine.store.write():
            engine.store.turns.restamp([seq for seq, _ in odd], back)

"""Brings teammates' changes to the shared rules in for review, wherever a person next looks."""

from pi_memory.engine import Engine
from pi_memory.exchange.sharing.arrival import take_in
from pi_memory.recall.shared.files import marked_files
from pi_memory.text.shared.rule import digest
from pi_memory.workspace.versions import head_of

_LOCK_SECONDS = 0.3
_HOOK_SECONDS = 1.5


def look_for_changes(engine: Engine, *, announce: bool = True) -> None:
    """For a command that shows what waits. A store that cannot be written is still shown."""
    with engine.store.if_free(engine.store.db.lock_seconds):
        arrived = take_in(engine, marked_files(engine.place.root))
        for line in filter(None, (*arrived.damaged, arrived.line() if announce else None)):
            engine.notify(line)


def lines_at_start(engine: Engine, command: str) -> tuple[list[str], str | None]:
    """What is damaged, and the news. The repository is searched once for each commit."""
    store, root = engine.store, engine.place.root
    key = f"searched_for_section:{digest(f'{engine.profile} {engine.resource} {root}')}"
    head, noted = head_of(root) if engine.checkout.is_git else "", store.meta.get(key) or ""
    names, damaged, news = marked_files(root) if noted != head else [], [], None
    with store.if_free(_LOCK_SECONDS):
        arrived = take_in(engine, names, seconds=_HOOK_SECONDS)
        # What an earlier start announced, and had no time to take in, is no news.
        owed = f"{head} unfinished"
        damaged, news = arrived.damaged, None if noted == owed else arrived.line(command)
        if not damaged and noted != (state := owed if arrived.unfinished else head):
            with store.write():
                store.meta.set(key, state)
    return damaged, news

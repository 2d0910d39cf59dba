"""Opens the store for a front."""

from typing import Any

from pi_memory.engine import Engine
from pi_memory.engine.engine import PathLike
from pi_memory.engine.home import DEFERRED
from pi_memory.model.errors import PurgeUnfinished, StoreUnavailable
from pi_memory.retain.capture.expiry import expire_in_passing
from pi_memory.store.meta import PURGE_PENDING

_UPKEEP_LOCK_SECONDS = 0.2


def open_engine(
    home: PathLike | None = None,
    cwd: PathLike | None = None,
    *,
    upkeep: bool = True,
    **options: Any,
) -> Engine:
    """A caller that a prompt is waiting for does without the `upkeep`."""
    engine = Engine(home, cwd, **options)
    try:
        if upkeep:
            keep_up(engine)
    except BaseException:
        engine.close()
        raise
    return engine


def keep_up(engine: Engine) -> None:
    """Finish what earlier processes had to leave."""
    store = engine.store
    with store.if_free(_UPKEEP_LOCK_SECONDS):
        if any((engine.home / DEFERRED).glob("*.json")):
            from pi_memory.operations.deferred import catch_up

            catch_up(engine)
        expire_in_passing(engine, at_prompt=False)
    if store.db.has_vectors and store.meta.get(PURGE_PENDING):
        from pi_memory.govern.forgetting.purge import finish_purge

        try:
            finish_purge(engine)
        except (PurgeUnfinished, StoreUnavailable) as error:
            engine.notify(str(error))

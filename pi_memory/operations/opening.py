"""Opens the store for a front."""

from typing import Any

from pi_memory.engine import Engine
from pi_memory.engine.engine import PathLike
from pi_memory.model.errors import PurgeUnfinished, StoreUnavailable
from pi_memory.store.meta import PURGE_PENDING


def open_engine(
    home: PathLike | None = None, cwd: PathLike | None = None, **options: Any
) -> Engine:
    """Open an engine, and finish any purge that an earlier process could not."""
    engine = Engine(home, cwd, **options)
    if engine.store.db.has_vectors and engine.store.meta.get(PURGE_PENDING):
        from pi_memory.govern.forgetting.purge import finish_purge

        try:
            finish_purge(engine)
        except (PurgeUnfinished, StoreUnavailable) as error:
            engine.notify(str(error))
    return engine

"""Erases for good: in the tables, in the file's bytes, in saved reports and in backups."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pi_memory.engine import Engine, deferred, leftovers
from pi_memory.govern.forgetting.carry_out import carry_out
from pi_memory.govern.forgetting.copies import backups_in, plan_files
from pi_memory.govern.forgetting.enforce import enforce
from pi_memory.govern.forgetting.needles import Needles
from pi_memory.govern.forgetting.plan import Plan
from pi_memory.model.enums import DeletionMode
from pi_memory.model.errors import PurgeUnfinished, StoreUnavailable
from pi_memory.store.erasures import Erasures, erasures_in
from pi_memory.store.meta import PURGE_PENDING
from pi_memory.store.store import Store

# Shows a plan to a person, and raises unless they agree to it.
Confirm = Callable[[Plan], None]


class Erased(NamedTuple):
    plan: Plan
    patch_id: str | None
    # False while vectors wait for a process that can load sqlite-vec.
    finished: bool


def erase(
    engine: Engine,
    planned: Callable[[], tuple[Plan, Needles]],
    confirm: Confirm | None,
    *,
    by: str,
    along: Callable[[Plan], None] = lambda _plan: None,
) -> Erased:
    """If there is more to take by the time that the person agrees, they are asked again.

    `along` runs in the same write, before the plan is carried out.
    """
    store = engine.store

    def whole_plan() -> tuple[Plan, Needles]:
        plan, needles = planned()
        plan.files = plan_files(engine.home, needles)
        return plan, needles

    with store.read():
        shown = whole_plan()[0] if confirm else None
    while True:
        if confirm and shown:
            confirm(shown)
        with store.exclusively():
            with engine.write():
                plan, needles = whole_plan()
                if shown and not plan.within(shown):
                    shown = plan
                    continue
                along(plan)
                patch_id = carry_out(engine, plan, by=by)
                # Before the commit, since only this process knows which of them were shown.
                for path in plan.files.deleted:
                    path.unlink(missing_ok=True)
            known = {it.id for it in plan.tombstones}
            return Erased(plan, patch_id, _finish(engine, plan.files.purged, known, needles))


def finish_purge(engine: Engine) -> bool:
    """Clear the bytes that a committed erasure left. Safe to repeat, and quick if there is none."""
    if engine.store.meta.get(PURGE_PENDING) is None:
        return True
    with engine.store.exclusively():
        return _finish(engine, backups_in(engine.home), set(), Needles())


def _finish(engine: Engine, backups: Sequence[Path], latest: set[str], needles: Needles) -> bool:
    """`needles` find the text of the `latest` tombstones."""
    try:
        leftovers.forget_gone(engine.home)
        erasures = erasures_in(engine.store.db)
        # A deletion can be undone, so a backup takes it on only when it is restored.
        purges = [it for it in erasures.tombstones if it.mode is DeletionMode.PRIVACY_PURGE]
        erasures = replace(erasures, tombstones=purges)
        done = [_purge_backup(engine, path, erasures, latest, needles) for path in backups]
        finished = _compact(engine.store, done=all(done))
        # Last, for a hook may have put words by while this held the lock.
        deferred.scrub(engine.home, engine.tombstones)
    except (OSError, StoreUnavailable) as error:
        raise PurgeUnfinished(
            f"The text is out of every table, but not yet off the disk: {error} "
            "Run `pi-memory reindex` to finish the purge."
        ) from error
    except KeyboardInterrupt:
        engine.notify(
            "The text is out of every table, but not yet off the disk. "
            "Run `pi-memory reindex` to finish the purge."
        )
        raise
    if not finished:
        engine.notify(
            "The purge could not reach the vector index, as sqlite-vec does not load here. "
            "It will be finished when the store is next opened where it does."
        )
    return finished


def _purge_backup(
    engine: Engine, path: Path, erasures: Erasures, latest: set[str], needles: Needles
) -> bool:
    with closing(Store(path)) as store:
        ours = {it.id for it in erasures.tombstones}
        missing = ours - store.tombstones.get_many(ours).keys()
        enforce(engine.over(store), erasures, needles if missing <= latest else None)
        return store.meta.get(PURGE_PENDING) is None or _compact(store, done=True)


def _compact(store: Store, *, done: bool) -> bool:
    with store.write():
        reached = [collection.vectors.drop_orphans() for collection in store.collections]
    if not store.compact():
        raise StoreUnavailable("another process is still reading an older state of the store.")
    if done and all(reached):
        with store.write():
            store.meta.set(PURGE_PENDING, None)
    return done and all(reached)

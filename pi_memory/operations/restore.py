"""Puts a backup in the store's place, without bringing back what has been erased since."""

import shutil
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.engine.automatic_backups import keep_newest
from pi_memory.engine.home import BACKUPS, STORE
from pi_memory.govern.forgetting.enforce import enforce
from pi_memory.govern.patches.audit import faults_of
from pi_memory.model.enums import DeletionMode, Status
from pi_memory.model.errors import NotFound, Outdated, StoreDamaged
from pi_memory.model.sync import RECORD_DOCUMENT
from pi_memory.model.values import batches, new_id
from pi_memory.operations.backups import list_backups
from pi_memory.retain.conversation import lose_controls
from pi_memory.store.copies import check_store, scratch_copy, with_side_files
from pi_memory.store.erasures import Erasures, erasures_in, salvaged
from pi_memory.store.meta import PURGE_PENDING
from pi_memory.store.store import Store


class SetAside(Struct, frozen=True):
    id: str
    project: str | None
    text: str
    # Whether the backup has it in an earlier state, or not at all.
    in_backup: bool
    # In words, its guards that the backup does not have in force.
    guards_ended: tuple[str, ...] = ()


class Restored(Struct, frozen=True):
    records: int
    # A backup of the state that was replaced.
    replaced: Path
    # The current records that are newer than the backup. They are kept in `replaced`.
    set_aside: list[SetAside]
    ok: bool = True


def restore(
    reopened: Callable[[], Engine],
    home: Path,
    backup: Path,
    confirm: Callable[[list[SetAside]], None] | None = None,
) -> Restored:
    """Other processes may stay open. A damaged store is set aside, and its erasures hold."""
    # The copy has no name on disk, so no purged text is left behind however this ends.
    with closing(_verified_copy(backup)) as staged:
        engine = _if_sound(reopened)
        if confirm:
            newer = _newer(engine.store, staged) if engine else []
            if engine:
                _tell_of_guards(engine, newer)
            confirm(newer)
        damaged = None if engine else _set_aside(home)
        engine = engine or reopened()
        live, results = engine.store, list[tuple[Path, list[SetAside]]]()

        def keep_what_is_replaced() -> None:
            # Through a second connection, as the first one is being written over.
            with closing(Store(live.path)) as present:
                if _fingerprint(erasures_in(present.db)) != _fingerprint(erasures):
                    raise Outdated("Something was forgotten meanwhile. Run the restore again.")
                replaced = damaged or present.backup_into(home / BACKUPS, "before-restore")
                results.append((replaced, _newer(present, staged)))

        with live.exclusively():
            erasures = erasures_in(live.db)
            if live.is_empty():
                _salvage(engine, staged, damaged)
            _hand_over(engine, staged, erasures)
            staged.db.copy_over(live.db, keep_what_is_replaced)
            replaced, set_aside = results[0]
            keep_newest(engine, spared=[backup, replaced] if backup.exists() else [replaced])
    if not confirm:
        _tell_of_guards(engine, set_aside)
    records = live.records.count() - live.records.count(status=Status.DELETED)
    return Restored(records, replaced, set_aside)


def _verified_copy(backup: Path) -> Store:
    if not backup.is_file():
        raise NotFound(f"There is no backup at {backup}. `pi-memory backup --list` shows them.")
    try:
        check_store(backup)
        staged = Store(scratch_copy(backup))
    except StoreDamaged as error:
        raise StoreDamaged(
            f"{backup} is damaged or is not a backup, so nothing was changed. "
            "`pi-memory backup --list` shows the others."
        ) from error
    try:
        faults = faults_of(staged)
    except StoreDamaged:
        faults = ["It is damaged."]
    if faults:
        staged.close()
        raise StoreDamaged(f"{backup} fails verification: {faults[0]} Choose another.")
    return staged


def _if_sound(reopened: Callable[[], Engine]) -> Engine | None:
    """Opening checks only a small store."""
    try:
        engine = reopened()
    except StoreDamaged:
        return None
    with suppress(StoreDamaged):
        if not engine.store.faults():
            # Damage within a row shows only when the row is read.
            erasures_in(engine.store.db)
            deque(engine.store.records.stream(), maxlen=0)
            return engine
    engine.close()
    return None


def _newer(live: Store, staged: Store) -> list[SetAside]:
    found = []
    for batch in batches(record for record in live.records.stream() if record.is_current):
        earlier = staged.records.get_many(record.id for record in batch)
        for record in batch:
            old = earlier.get(record.id)
            if old is None or replace(old, updated_at=record.updated_at) != record:
                kept = old.guards if old and old.status in (Status.ACTIVE, record.status) else ()
                ended = tuple(it.wording for it in record.guards if it not in kept)
                found.append(
                    SetAside(record.id, record.scope.project, record.text, bool(old), ended)
                )
    return found


def _tell_of_guards(engine: Engine, set_aside: list[SetAside]) -> None:
    for record in set_aside:
        for wording in record.guards_ended:
            engine.notify(f"The restore ends a guard of {record.id}: {wording}.")


def _salvage(engine: Engine, staged: Store, damaged: Path | None) -> None:
    """With the store gone, its erasures are in what is left of it, and in the other backups."""
    for path in list_backups(engine.home):
        found = salvaged(path)
        if path != damaged:
            # A deletion may have been undone since.
            purges = [it for it in found.tombstones if it.mode is DeletionMode.PRIVACY_PURGE]
            found = replace(found, tombstones=purges)
        elif not found.whole:
            engine.notify(
                "Not all that the damaged store knew of erasures could be read. What was deleted "
                "or paused after this backup was made may come back. So may what was purged, "
                "unless a backup was in the home folder then. Conversations that are running now "
                "are read-only until you run `pi-memory conversation mode normal` for them."
            )
            lose_controls(engine.over(staged))
        enforce(engine.over(staged), found)


def _hand_over(engine: Engine, staged: Store, erasures: Erasures) -> None:
    """Memory goes back to the backup. What the hosts and the server know does not."""
    live = engine.store
    with staged.write():
        # A tombstone that was lifted stays so.
        lifted = staged.tombstones.get_many(it.id for it in erasures.tombstones)
        staged.tombstones.replace(*(it for it in erasures.tombstones if it.id in lifted))
        earlier = {it.id: it for it in staged.conversations.with_pauses()}
        enforce(engine.over(staged), erasures)
        for present in live.conversations.stream():
            staged.conversations.save(present.with_pauses_of(earlier.get(present.id, present)))
        jobs = [it for it in live.sync.jobs.stream() if not it.record_id]
        staged.sync.jobs.remove(job.id for job in jobs)
        staged.sync.jobs.add(*jobs)
        links = live.sync.links.all()
        staged.sync.links.put(
            *(it for it in links if not it.document_id.startswith(RECORD_DOCUMENT))
        )
        if all(collection.vectors.drop_orphans() for collection in staged.collections):
            staged.meta.set(PURGE_PENDING, live.meta.get(PURGE_PENDING))
        staged.meta.renew("vector_epoch")
    staged.compact()


def _fingerprint(erasures: Erasures) -> object:
    """Without what a paused conversation changes merely by going on."""
    pauses = {it.id: it.pauses for it in erasures.conversations}
    return replace(erasures, conversations=()), pauses


def _set_aside(home: Path) -> Path:
    """Move a damaged store out of the way."""
    target = home / BACKUPS / f"{new_id('damaged')}.db"
    target.parent.mkdir(mode=0o700, exist_ok=True)
    for file in with_side_files(home / STORE):
        shutil.move(file, f"{target}{file.name.removeprefix(STORE)}")
    return target

"""Forgets for good: in the tables, in the file's bytes, in saved reports and in backups."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from pi_memory.engine import Engine
from pi_memory.engine.home import BACKUPS, REPORTS
from pi_memory.govern.forgetting.delete import delete
from pi_memory.govern.forgetting.purge_tables import TablePurge
from pi_memory.govern.forgetting.tombstones import purge_tombstone, with_spellings
from pi_memory.model.enums import DeletionMode, DeletionReason, Status
from pi_memory.model.errors import PurgeUnfinished, StoreDamaged, StoreTooNew, StoreUnavailable
from pi_memory.model.patch import Patch
from pi_memory.model.record import Record
from pi_memory.model.tombstone import Tombstone
from pi_memory.store.meta import PURGE_PENDING
from pi_memory.store.store import Store
from pi_memory.text.normalise import sentences, words


def erase(
    engine: Engine, records: Sequence[Record], phrase: str | None, reason: DeletionReason, by: str
) -> tuple[Patch, list[str]]:
    """Take text out of the tables. Also returns the ids of the records that keep a part of it."""
    store = engine.store
    with store.exclusively(), engine.write():
        tombstones = [purge_tombstone(engine, phrase, reason)] if phrase else []
        known = [phrase] if phrase else []
        for record in store.records.get_many(record.id for record in records).values():
            wordings, sources = _said_in(store, record)
            tombstones.append(
                purge_tombstone(
                    engine, record.text, reason, record=record, wordings=wordings, sources=sources
                )
            )
            known += [part for text in wordings for part in sentences(text) if words(part)]
            known += sources
        sweep = TablePurge(engine, tombstones, phrase=phrase, known=known)
        patch = sweep.run(by=by)
        if sweep.spellings:
            store.tombstones.replace(with_spellings(tombstones[0], sweep.spellings))
        return patch, sweep.spared()


def finish_purge(engine: Engine, phrase: str | None = None) -> bool:
    """Clear the bytes that a committed purge left. Safe to repeat, and a no-op if there is none."""
    store = engine.store
    if store.meta.get(PURGE_PENDING) is None:
        return True
    with store.exclusively():
        try:
            # Reports are derived, and quote text in too many forms to be searched reliably.
            if (engine.home / REPORTS).exists():
                shutil.rmtree(engine.home / REPORTS)
            purges = store.tombstones.all(mode=DeletionMode.PRIVACY_PURGE)
            done = [_purge_backup(engine, path, purges, phrase) for path in _backups(engine.home)]
            finished = _compact(engine) and all(done)
        except (OSError, StoreUnavailable) as error:
            raise PurgeUnfinished(
                f"The text is out of every table, but not yet off the disk: {error} "
                "Run `pi-memory reindex` to finish the purge."
            ) from error
    if not finished:
        engine.notify(
            "The purge could not reach the vector index, as sqlite-vec does not load here. "
            "It will be finished when the store is next opened where it does."
        )
    return finished


def enforce(engine: Engine, tombstones: Sequence[Tombstone], phrase: str | None = None) -> None:
    """Bring in tombstones from elsewhere, and forget here what they name."""
    store = engine.store
    with engine.write():
        known = store.tombstones.get_many(tombstone.id for tombstone in tombstones)
        new = [tombstone for tombstone in tombstones if tombstone.id not in known]
        if purges := [it for it in new if it.mode is DeletionMode.PRIVACY_PURGE]:
            TablePurge(engine, purges, phrase=phrase).run(by="tombstone")
        if deletions := [it for it in new if it.mode is DeletionMode.AUDIT_PRESERVING]:
            store.tombstones.add(*deletions)
            named = {tombstone.record_id for tombstone in deletions}
            blocked = [
                record
                for record in store.records.stream()
                if record.status is not Status.DELETED
                if record.id in named or _blocked_here(engine, record, deletions)
            ]
            if blocked:
                delete(engine, blocked, by="tombstone")


def _blocked_here(engine: Engine, record: Record, deletions: Sequence[Tombstone]) -> bool:
    return record.is_current and any(
        tombstone in deletions and tombstone.scope.covers(record.scope)
        for tombstone in engine.tombstones.blocking(record.text, record.scope)
        if tombstone.marks and tombstone.marks[0].words == len(words(record.text))
    )


def _said_in(store: Store, record: Record) -> tuple[list[str], list[str]]:
    """Every wording that a record has had, and the turns that it came from."""
    versions = [version.record for version in store.ledger.history([record.id]) if version.record]
    evidence = store.evidence.get_many({id_ for it in versions for id_ in it.evidence_ids})
    wordings = [it.text for it in (*versions, *store.candidates.all(record_id=record.id))]
    return wordings, store.turns.texts(item.turn for item in evidence.values() if item.turn)


def _compact(engine: Engine) -> bool:
    store = engine.store
    with store.write():
        reached = [collection.vectors.drop_orphans() for collection in store.collections]
    if not store.compact():
        raise StoreUnavailable("another process is still reading an older state of the store.")
    if all(reached):
        with store.write():
            store.meta.set(PURGE_PENDING, None)
    return all(reached)


def _backups(home: Path) -> list[Path]:
    """The whole backups. Anything else in that folder is a leftover that may hold the text."""
    folder = home / BACKUPS
    files = sorted(path for path in folder.glob("*") if path.is_file())
    for leftover in files:
        if leftover.suffix != ".db" and Path(str(leftover).removesuffix("-wal")).suffix != ".db":
            leftover.unlink(missing_ok=True)
    return [path for path in files if path.suffix == ".db"]


def _purge_backup(engine: Engine, path: Path, purges: list[Tombstone], phrase: str | None) -> bool:
    try:
        with closing(Store(path)) as store:
            copy = engine.over(store)
            enforce(copy, purges, phrase)
            return store.meta.get(PURGE_PENDING) is None or _compact(copy)
    except (StoreDamaged, StoreTooNew):
        for file in path.parent.glob(f"{path.name}*"):
            file.unlink()
        engine.notify(f"The backup {path} could not be opened to purge it, so it was deleted.")
        return True

"""verify, reindex, backup and restore."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pi_memory.commands.arguments import Yes
from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import Arg, command
from pi_memory.commands.framework.lines import Line, bad, caution, faint, good, next_step
from pi_memory.engine.home import BACKUPS
from pi_memory.govern import restore as restoring
from pi_memory.govern.forgetting.purge import finish_purge
from pi_memory.govern.patches.audit import audit
from pi_memory.model.enums import Status
from pi_memory.model.errors import Refused, StoreDamaged
from pi_memory.model.wording import count

_FAULTS_SHOWN = 50


def not_ok(result: dict[str, Any]) -> bool:
    return not result["ok"]


def _verified(result: dict[str, Any]) -> Iterator[Line]:
    if result["ok"]:
        records, patches = count(result["records"], "record"), count(result["patches"], "patch")
        yield (good("ok"), f": the ledger of {patches} accounts for {records}.")
        return
    yield bad(f"The store does not match its ledger: {count(len(result['faults']), 'fault')}.")
    yield from (f"  {fault}" for fault in result["faults"][:_FAULTS_SHOWN])
    yield next_step("Find a backup to restore", "backup --list")


def _reindexed(result: dict[str, Any]) -> Iterator[Line]:
    yield f"Rebuilt the keyword index and made {count(result['embedded'], 'vector')}."
    if result["pending"]:
        yield caution(f"{count(result['pending'], 'vector')} still pending.")


def _backed_up(result: dict[str, Any]) -> Iterator[Line]:
    if result["path"] is None:
        yield from [str(path) for path in result["backups"]] or ["No backups."]
        return
    yield (good("Backed up to "), str(result["path"]))
    if result["path"] not in result["backups"]:
        yield faint("A purge cannot reach a backup outside the home folder.")


def _restored(result: dict[str, Any]) -> Iterator[Line]:
    yield good(f"Restored {count(result['records'], 'record')}.")
    yield f"What it replaced is kept at {result['replaced']}"


@command("verify", view=_verified, fails=not_ok)
def verify(call: Call) -> dict[str, Any]:
    """Check every record against the ledger."""
    faults, store = audit(call.engine), call.engine.store
    counts = {"records": store.records.count(), "patches": store.ledger.entries()}
    return {"ok": not faults, "faults": faults} | counts


@command("reindex", view=_reindexed, fails=not_ok)
def reindex(call: Call) -> dict[str, Any]:
    """Finish pending vectors and purges, and rebuild the indexes.

    After a change of model, it makes every vector again.
    """
    engine = call.engine
    store, embedding = engine.store, engine.embedding
    finished = finish_purge(engine)
    if store.db.has_vectors and embedding.model and not embedding.usable:
        embedding.start_over()
    with store.write():
        store.records.reindex()
        store.turns.mend()
    embedded = sum(embedding.catch_up(collection) for collection in store.collections)
    pending = sum(len(collection.vectors.pending()) for collection in store.collections)
    return {"ok": finished and not pending, "embedded": embedded, "pending": pending}


@command("backup", view=_backed_up)
def backup(
    call: Call,
    file: Annotated[Path | None, "Where to write it. The default is in the home folder."] = None,
    *,
    output: Annotated[Path | None, Arg("The same as FILE.", "FILE")] = None,
    list_: Annotated[bool, "List the backups in the home folder instead."] = False,
) -> dict[str, Any]:
    """Copy the store, even while it is in use."""
    path = None if list_ else _back_up(call, file or output)
    kept = sorted((call.home / BACKUPS).glob("*.db"), key=lambda it: it.stat().st_mtime)
    return {"ok": True, "path": path, "backups": kept}


@command("restore", view=_restored)
def restore(
    call: Call,
    file: Annotated[Path, "The backup."],
    *,
    yes: Yes = False,
) -> dict[str, Any]:
    """Put a backup in the store's place.

    What has been forgotten since stays forgotten. The replaced state is kept as a backup.
    """
    backup = file if file.exists() else call.home / BACKUPS / file.name
    backup = backup if backup.exists() else file
    restoring.check_backup(backup)
    if call.person:
        call.confirm(f"Replace the whole store by {backup}?", yes=yes)
    try:
        engine, damaged = call.engine, None
    except StoreDamaged:
        damaged = restoring.set_aside(call.home)
        engine = call.engine
    replaced = restoring.restore(engine, backup, damaged)
    records = engine.store.records
    kept = records.count() - records.count(status=Status.DELETED)
    return {"ok": True, "records": kept, "replaced": replaced}


def _back_up(call: Call, target: Path | None) -> Path:
    store = call.engine.store
    # A purge must not pass by a backup that is half written.
    with store.exclusively():
        if target is None or target.is_dir():
            return store.backup_into(target or call.home / BACKUPS, "backup").absolute()
        if target.exists():
            raise Refused(f"{target} exists already. Name a new file.")
        return store.backup(target).absolute()

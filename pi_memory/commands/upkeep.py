"""verify, reindex, backup and restore."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from pi_memory.commands.arguments import Yes
from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Line, bad, caution, faint, good, next_step
from pi_memory.engine.home import BACKUPS
from pi_memory.model.wording import count
from pi_memory.operations import backups, health
from pi_memory.operations import restore as restoring
from pi_memory.operations.health import Health, Reindexed, Verified
from pi_memory.operations.restore import Restored, SetAside
from pi_memory.text.secrets.scan import redact
from pi_memory.text.wrapper import printable

_FAULTS_SHOWN = 50


class Backups(Struct, frozen=True):
    path: Path | None
    backups: list[Path]
    ok: bool = True


def not_ok(result: Verified | Reindexed | Health) -> bool:
    return not result.ok


def _verified(result: Verified) -> Iterator[Line]:
    if result.ok:
        records, patches = count(result.records, "record"), count(result.patches, "patch")
        yield (good("ok"), f": the ledger of {patches} accounts for {records}.")
        return
    yield bad(f"The store does not match its ledger: {count(len(result.faults), 'fault')}.")
    yield from (f"  {fault}" for fault in result.faults[:_FAULTS_SHOWN])
    yield next_step("Find a backup to restore", "backup --list")


def _reindexed(result: Reindexed) -> Iterator[Line]:
    yield f"Rebuilt the keyword index and made {count(result.embedded, 'vector')}."
    if result.pending:
        yield caution(f"{count(result.pending, 'vector')} still pending.")


def _backed_up(result: Backups) -> Iterator[Line]:
    if result.path is None:
        yield from [str(path) for path in result.backups] or ["No backups."]
        return
    yield (good("Backed up to "), str(result.path))
    if result.path not in result.backups:
        yield faint("A purge cannot reach a backup outside the home folder.")


def _restored(result: Restored) -> Iterator[Line]:
    yield good(f"Restored {count(result.records, 'record')}.")
    if result.set_aside:
        yield caution(
            f"Set aside, as newer than the backup: {count(len(result.set_aside), 'record')}"
        )
        yield from map(_set_aside, result.set_aside)
    yield f"What it replaced is kept at {result.replaced}"


def _set_aside(record: SetAside) -> str:
    back = " (goes back to an earlier state)" if record.in_backup else ""
    return f"  {record.id}{back}: {' '.join(record.text.split())}"


@command("verify", view=_verified, fails=not_ok)
def verify(call: Call) -> Verified:
    """Check every record against the ledger."""
    return health.verify(call.engine)


@command("reindex", view=_reindexed, fails=not_ok)
def reindex(call: Call) -> Reindexed:
    """Finish pending vectors and purges, and rebuild the indexes.

    After a change of model, it makes every vector again.
    """
    return health.reindex(call.engine)


@command("backup", view=_backed_up)
def backup(
    call: Call,
    file: Annotated[Path | None, "Where to write it. The default is in the home folder."] = None,
    *,
    output: Annotated[Path | None, Arg("The same as FILE.", "FILE")] = None,
    list_: Annotated[bool, "List the backups in the home folder instead."] = False,
) -> Backups:
    """Copy the store, even while it is in use."""
    path = None if list_ else backups.back_up(call.engine, file or output)
    return Backups(path, backups.list_backups(call.home))


@command("restore", view=_restored)
def restore(
    call: Call,
    file: Annotated[Path, "The backup."],
    *,
    yes: Yes = False,
) -> Restored:
    """Put a backup in the store's place.

    What has been erased or kept off the record since stays so. It names the newer records
    that it sets aside, and keeps the replaced state as a backup.
    """
    backup = file if file.exists() else call.home / BACKUPS / file.name
    backup = backup if backup.exists() else file

    def confirm(newer: list[SetAside]) -> None:
        lead = ["This sets aside these newer records:"] if newer else []
        lines = [*lead, *map(_set_aside, newer), f"Replace the whole store by {backup}?"]
        call.confirm(printable(redact("\n".join(lines))), yes=False)

    asks = call.person and not yes
    return restoring.restore(call.reopened, call.home, backup, confirm if asks else None)

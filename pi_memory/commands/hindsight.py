"""hindsight: setting it up, syncing, and the queue."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated, Any

import msgspec

from pi_memory.commands import arguments as shared
from pi_memory.commands.call import Call
from pi_memory.commands.declare import Arg, command, group
from pi_memory.commands.lines import Cell, Line, Table, bad, caution, faint, good, name, next_step
from pi_memory.hindsight import configure, queue, settings
from pi_memory.hindsight import flush as flushing
from pi_memory.hindsight import pull as pulling
from pi_memory.hindsight import status as statuses
from pi_memory.hindsight import sync as syncing
from pi_memory.hindsight.connection import Connection, connect
from pi_memory.hindsight.consent import configuration
from pi_memory.hindsight.errors import NotConfigured
from pi_memory.hindsight.pull import Pulled
from pi_memory.hindsight.status import Status
from pi_memory.model.errors import BadUsage
from pi_memory.model.wording import count

JobIds = Annotated[Sequence[str], Arg("The jobs. The default is every dead letter.", "ID")]

HINDSIGHT = group(
    "hindsight", "Share memory through a Hindsight server.", slash="hindsight", default="menu"
)


def status_lines(status: Status) -> Iterator[Line]:
    if not status.enabled:
        yield caution(status.reason)
    else:
        reached = (good if status.reachable else bad)(f"  {status.server}".rstrip())
        rows: list[tuple[str, Cell]] = [
            ("Server", (status.url or "", reached)),
            ("API key", "set" if status.has_api_key else "none"),
            ("Project bank", status.project_bank or "off"),
            ("Global bank", status.global_bank or "off"),
            ("Remote recall", "on" if status.automatic_recall else "off"),
            ("Conversations", "retained" if status.automatic_retain else "kept on this machine"),
            ("Agent tools", ", ".join(status.tools) or "none"),
            ("Queue", str(status.queue)),
            ("Activity", ", ".join(f"{what}: {it}" for what, it in status.activity.items())),
            ("Settings", "\n".join(status.files) or "from the environment"),
        ]
        yield Table([(faint(label), value) for label, value in rows])
    yield from map(caution, status.problems)
    if status.receipts:
        yield faint("Latest receipts:")
        yield from _receipts({"receipts": status.receipts})


def _initialised(status: Status) -> Iterator[Line]:
    yield from status_lines(msgspec.structs.replace(status, receipts=[]))
    yield next_step("To send this project's records", "hindsight sync")
    yield next_step("To fetch those of other machines", "hindsight pull")


def _settings(result: dict[str, Any]) -> Iterator[Line]:
    yield Table([(key, json.dumps(value)) for key, value in result["settings"].items()])
    yield from map(caution, filter(None, (result["reason"], *result["problems"])))


def flushed_lines(result: dict[str, Any]) -> Iterator[Line]:
    sent, left = count(result["retained"], "document"), result["queue"]
    yield (good(f"Sent {sent} and deleted {result['deleted']:,}."), f" Queue: {left}.")
    if result["outage"]:
        yield caution(f"{result['outage']} Nothing was lost.")
    if result["failed"] or left.dead:
        yield next_step("To see what failed", "hindsight queue --jobs")


def _queued(result: dict[str, Any]) -> Iterator[Line]:
    yield f"Queue: {result['queue']}."
    if jobs := result.get("jobs"):
        rows = [
            (name(it.id), it.status, it.bank_id, it.document_id, f"{it.bytes:,}", it.last_error)
            for it in jobs
        ]
        yield Table(rows, header=("job", "status", "bank", "document", "bytes", "last error"))
    if result["queue"].dead:
        yield next_step("To try the dead letters again", "hindsight queue retry")


def _receipts(result: dict[str, Any]) -> Iterator[Line]:
    fields = ("createdAt", "status", "updateMode", "bankId", "documentId")
    rows = [[it[field] for field in fields] for it in result["receipts"]]
    yield Table(rows, indent=2) if rows else "Nothing has been retained from here yet."


def pulled_lines(pulled: Pulled) -> Iterator[Line]:
    for bank in pulled.missing_banks:
        yield caution(f"Hindsight has no bank {bank} yet.")
    yield (
        good(f"{count(len(pulled.candidate_ids), 'new candidate')}, {count(pulled.edits, 'edit')}"),
        good(f" and {count(pulled.retractions, 'retraction')}."),
        faint(f" {pulled.unchanged:,} unchanged, {pulled.skipped:,} skipped."),
    )
    if pulled.withdrawn:
        yield f"{count(pulled.withdrawn, 'candidate')} left the inbox, changed or retracted since."
    if pulled.candidate_ids:
        yield next_step("To review the candidates", "inbox")
    if pulled.patch_id:
        yield next_step("To review the changes", f"patch show {pulled.patch_id}")


@command("hindsight init", slash="hindsight:init", view=_initialised)
def init(
    call: Call,
    *,
    url: Annotated[str | None, Arg("The server, which you thereby accept.", "URL")] = None,
    bank: Annotated[str | None, Arg("The project's bank.", "ID")] = None,
    global_bank: Annotated[str | None, Arg("Sync global records too, to this bank.", "ID")] = None,
) -> Status:
    """Write .pi/hindsight.json and turn sync on.

    The default bank is named after the project's remote or first commit, so clones share it.
    A key goes in HINDSIGHT_API_KEY, never in the file.
    """
    configure.init(call.engine, url, bank, global_bank)
    with connect(call.engine) as connection:
        connection.aim()
    return statuses.status(call.engine, probe=False)


@command("hindsight status", slash="hindsight:status", view=status_lines)
def status(call: Call) -> Status:
    """Show the server, the banks, the queue and the latest receipts."""
    return statuses.status(call.engine)


@command("hindsight config", slash="hindsight:config", view=_settings)
def config(
    call: Call,
    setting: Annotated[str | None, Arg("Such as retain.enabled.", "NAME")] = None,
    value: Annotated[str | None, Arg("Its new value: JSON, or plain text.", "VALUE")] = None,
    *,
    unset: Annotated[bool, "Go back to the default."] = False,
) -> dict[str, Any]:
    """Show the settings, or change one in .pi/hindsight.json."""
    chosen = setting and settings.known_name(setting)
    if unset and (not chosen or value is not None):
        raise BadUsage("--unset takes the name of a setting, and no value.")
    if chosen and (unset or value is not None):
        configure.change(
            call.engine, chosen, None if value is None else settings.as_meant(chosen, value)
        )
        # So that the next patch is queued for the banks that are named now.
        with suppress(NotConfigured), connect(call.engine) as connection:
            connection.aim()
    found = configuration(call.engine)
    layer = settings.layer_of(found.settings)
    shown = {chosen: layer[chosen]} if chosen else layer
    return {"settings": shown, "reason": found.off, "problems": found.problems}


def _outcome(connection: Connection, flushed: flushing.Flushed) -> dict[str, Any]:
    left = queue.summary(connection)
    stuck = left.queued or left.in_flight or left.dead or left.unchecked
    result = msgspec.structs.asdict(flushed) | {"outage": str(flushed.outage or "")}
    return {"ok": not (flushed.outage or stuck)} | result | {"queue": left}


def _not_ok(result: dict[str, Any]) -> bool:
    return not result["ok"]


@command("hindsight sync", slash="hindsight:sync", view=flushed_lines, fails=_not_ok)
def sync(
    call: Call, *, resend: Annotated[bool, "Send every record, changed or not."] = False
) -> dict[str, Any]:
    """Send the records that the server lacks, and wait for the result."""
    with connect(call.engine) as connection:
        return _outcome(connection, syncing.sync(connection, resend=resend))


@command("hindsight flush", slash="hindsight:flush", view=flushed_lines, fails=_not_ok)
def flush(call: Call) -> dict[str, Any]:
    """Send what is queued, and wait for the result."""
    with connect(call.engine) as connection:
        return _outcome(connection, flushing.flush(connection, wait=flushing.PATIENCE_SECONDS))


@command("hindsight pull", slash="hindsight:pull", view=pulled_lines)
def pull(call: Call) -> Pulled:
    """Bring other machines' records and retractions in for review."""
    with connect(call.engine) as connection:
        return pulling.pull(connection)


@command("hindsight queue", slash="hindsight:queue", view=_queued)
def show_queue(
    call: Call, *, jobs: Annotated[bool, "List each job."] = False, limit: shared.Limit = None
) -> dict[str, Any]:
    """Count what waits to be sent. No payload is ever shown."""
    with connect(call.engine) as connection:
        summary = queue.summary(connection)
    listed = {"jobs": queue.views(call.engine, limit)} if jobs else {}
    return {"queue": summary} | listed


@command(
    "hindsight queue retry", view=lambda it: [f"Queued {count(len(it['job_ids']), 'job')} again."]
)
def retry(call: Call, job_ids: JobIds = ()) -> dict[str, Any]:
    """Give dead letters a fresh set of attempts."""
    return {"job_ids": [job.id for job in queue.retry(call.engine, job_ids)]}


@command(
    "hindsight queue discard", view=lambda it: [f"Dropped {count(len(it['job_ids']), 'job')}."]
)
def discard(call: Call, job_ids: JobIds = (), *, yes: shared.Yes = False) -> dict[str, Any]:
    """Drop jobs without sending them."""
    call.confirm("Drop these jobs for good?", yes=yes)
    return {"job_ids": [job.id for job in queue.discard(call.engine, job_ids)]}


@command("hindsight receipts", slash="hindsight:receipts", view=_receipts)
def receipts(call: Call, *, limit: shared.Limit = None) -> dict[str, Any]:
    """List what was sent, newest first, with the ids of its documents."""
    return {"receipts": queue.receipts(call.engine, limit)}

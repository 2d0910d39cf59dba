"""hindsight init, status and config."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Annotated

import msgspec
from msgspec import Struct

from pi_memory.commands.framework import Arg, Call, command, group
from pi_memory.commands.hindsight.delivery import Receipts, receipt_lines
from pi_memory.commands.lines import Cell, Line, Table, bad, caution, faint, good, next_step
from pi_memory.hindsight import status as statuses
from pi_memory.hindsight.connection import connect
from pi_memory.hindsight.errors import NotConfigured
from pi_memory.hindsight.settings import configure, schema
from pi_memory.hindsight.settings.consent import configuration
from pi_memory.hindsight.status import SyncStatus
from pi_memory.model.errors import BadUsage

HINDSIGHT = group(
    "hindsight", "Share memory through a Hindsight server.", slash="hindsight", default="menu"
)


class ShownSettings(Struct, frozen=True):
    settings: schema.Layer
    reason: str
    problems: Sequence[str]


def status_lines(status: SyncStatus) -> Iterator[Line]:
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
    for bank in status.textless_banks:
        yield caution(
            f"The bank {bank} keeps no document text (store_document_text is off). If it rewords "
            "what it is sent, `pull` cannot read records, and forgetting may need whole documents "
            "deleted."
        )
    if status.queue and status.queue.unreadable:
        yield next_step("To finish forgetting", "hindsight unreadable")
    yield from map(caution, status.problems)
    if status.receipts:
        yield faint("Latest receipts:")
        yield from receipt_lines(Receipts(status.receipts))


def _initialised(status: SyncStatus) -> Iterator[Line]:
    yield from status_lines(msgspec.structs.replace(status, receipts=[]))
    if status.automatic_recall:
        yield "The end of each prompt goes to this server, redacted, as a query."
        yield next_step("To stop that", "hindsight config recall.enabled false")
    yield next_step("To send this project's records", "hindsight sync")
    yield next_step("To fetch those of other machines", "hindsight pull")


def _settings(result: ShownSettings) -> Iterator[Line]:
    yield Table([(key, json.dumps(value)) for key, value in result.settings.items()])
    yield from map(caution, filter(None, (result.reason, *result.problems)))


@command("hindsight init", slash="hindsight:init", view=_initialised)
def init(
    call: Call,
    *,
    url: Annotated[str | None, Arg("The server, which you thereby accept.", "URL")] = None,
    bank: Annotated[str | None, Arg("The project's bank.", "ID")] = None,
    global_bank: Annotated[str | None, Arg("Sync global records too, to this bank.", "ID")] = None,
) -> SyncStatus:
    """Write .pi/hindsight.json and turn sync on.

    The default bank is named after the project's remote or first commit, so clones share it.
    A key goes in HINDSIGHT_API_KEY, never in the file.
    """
    configure.init(call.engine, url, bank, global_bank)
    with connect(call.engine) as connection:
        connection.aim()
    return statuses.status(call.engine)


@command("hindsight status", slash="hindsight:status", view=status_lines)
def status(call: Call) -> SyncStatus:
    """Show the server, the banks, the queue and the latest receipts."""
    return statuses.status(call.engine)


@command("hindsight config", slash="hindsight:config", view=_settings)
def config(
    call: Call,
    setting: Annotated[str | None, Arg("Such as retain.enabled.", "NAME")] = None,
    value: Annotated[str | None, Arg("Its new value: JSON, or plain text.", "VALUE")] = None,
    *,
    unset: Annotated[bool, "Go back to the default."] = False,
) -> ShownSettings:
    """Show the settings, or change one in .pi/hindsight.json."""
    chosen = setting and schema.known_name(setting)
    if unset and (not chosen or value is not None):
        raise BadUsage("--unset takes the name of a setting, and no value.")
    if chosen and (unset or value is not None):
        configure.change(
            call.engine, chosen, None if value is None else schema.from_command_line(chosen, value)
        )
        # So that the next patch is queued for the banks that are named now.
        with suppress(NotConfigured), connect(call.engine) as connection:
            connection.aim()
    found = configuration(call.engine)
    layer = schema.layer_of(found.settings)
    shown = {chosen: layer[chosen]} if chosen else layer
    return ShownSettings(shown, found.off, found.problems)

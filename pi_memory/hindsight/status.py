"""How things stand between this project and its server."""

from typing import Any

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.hindsight import snapshot
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.settings.consent import configuration
from pi_memory.hindsight.sync import queue
from pi_memory.hindsight.sync.queue import Summary
from pi_memory.hindsight.sync.textless import keeps_text, seen_textless
from pi_memory.model.errors import PiMemoryError
from pi_memory.model.sync import Delivery, Source

_PROBE_SECONDS = 5
_RECEIPTS = 5
_RETAINS = (Source.RECORD, Source.EXPLICIT, Source.CONVERSATION)


class SyncStatus(Struct, frozen=True, kw_only=True):
    enabled: bool
    # Why it is off, with the next step.
    reason: str = ""
    url: str | None = None
    files: list[str] = []
    problems: list[str] = []
    reachable: bool | None = None
    # The server's version, or why it could not be had.
    server: str = ""
    project_bank: str | None = None
    global_bank: str | None = None
    # Those that keep no document text, as the server last said.
    textless_banks: list[str] = []
    has_api_key: bool = False
    automatic_recall: bool = False
    automatic_retain: bool = False
    tools: list[str] = []
    queue: Summary | None = None
    activity: dict[str, str] = {}
    receipts: list[dict[str, Any]] = []


def status(engine: Engine, *, probe: bool = True) -> SyncStatus:
    found = configuration(engine)
    settings, files = found.settings, [str(file) for file in found.files]
    if found.off:
        return SyncStatus(
            enabled=False, reason=found.off, files=files, problems=list(found.problems)
        )
    with Connection(engine, settings) as connection:
        reachable, server = _probe(connection) if probe else (None, "")
        return SyncStatus(
            enabled=True,
            url=settings.url,
            files=files,
            problems=list(found.problems),
            reachable=reachable,
            server=server,
            project_bank=connection.project_bank.id if connection.project_bank else None,
            global_bank=connection.global_bank.id if connection.global_bank else None,
            textless_banks=[it.id for it in connection.banks if seen_textless(connection, it.id)],
            has_api_key=settings.api_key is not None,
            automatic_recall=settings.recall,
            automatic_retain=settings.retain,
            tools=list(settings.tools),
            queue=queue.summary(connection),
            activity=_activity(connection),
            receipts=queue.receipts(engine, _RECEIPTS),
        )


def _probe(connection: Connection) -> tuple[bool, str]:
    client = connection.client
    try:
        with client.within(_PROBE_SECONDS):
            version = client.shaped(client.request("GET", "/version"), dict[str, Any])
            # This also proves the key, which the version does not.
            for bank in connection.banks:
                keeps_text(connection, bank.id)
    except PiMemoryError as error:
        return False, str(error)
    return True, f"Hindsight {client.without_key(str(version.get('api_version')))[:40]}"


def _activity(connection: Connection) -> dict[str, str]:
    return {
        "recall": _recall_activity(connection),
        "retain": _queue_activity(connection, "retain", _RETAINS),
        "import": _queue_activity(connection, "import", (Source.IMPORT,)),
    }


def _recall_activity(connection: Connection) -> str:
    engine = connection.engine
    last = snapshot.last_block(engine)
    if not connection.settings.recall:
        return "off"
    if last is None:
        return "on"
    return "recalled" if any(id_.startswith("remote") for id_ in last.reasons) else "recall-empty"


def _queue_activity(connection: Connection, verb: str, sources: tuple[Source, ...]) -> str:
    jobs = connection.engine.store.sync.jobs
    waiting = jobs.census(connection.reach(), sources)
    words = {
        Delivery.DEAD: f"{verb}-failed",
        Delivery.SENT: f"{verb}ing",
        Delivery.QUEUED: f"{verb}-queued",
    }
    done = f"{verb}ed" if jobs.latest(connection.place, sources, 1) else "idle"
    return next((word for state, word in words.items() if waiting[state]), done)

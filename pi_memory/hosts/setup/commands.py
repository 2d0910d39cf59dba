"""setup."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.commands.framework import Call, command
from pi_memory.commands.lines import Line, Table, caution, faint, good, strong
from pi_memory.engine import Engine
from pi_memory.hosts.setup import plans
from pi_memory.hosts.setup.plans import Host
from pi_memory.model.errors import ModelUnavailable
from pi_memory.model.scope import DEFAULT_PROFILE, LOCAL_RESOURCE
from pi_memory.policy.schema import CapturePolicy


class Changed(Struct, frozen=True):
    path: Path
    # What happens to it: "create", "update" or "delete".
    action: str


class SetUp(Struct, frozen=True, kw_only=True):
    host: Host
    dry_run: bool
    removed: bool
    files: list[Changed]
    warnings: list[str] = []
    notes: list[str] = []
    next_step: str = ""


def _set_up(result: SetUp) -> Iterator[Line]:
    if not result.files:
        state = "not set up" if result.removed else "set up already"
        yield f"pi-memory is {state} in {result.host}. Nothing needs to change."
    elif result.dry_run:
        yield "Nothing was changed. Without --dry-run, this would:"
    else:
        yield good(
            f"pi-memory is {'removed from' if result.removed else 'set up in'} {result.host}."
        )
    if result.files:
        yield Table([(faint(it.action), str(it.path)) for it in result.files], indent=2)
    yield from map(caution, result.warnings)
    yield from result.notes
    if result.next_step:
        yield (strong("Next: "), result.next_step)


@command("setup", view=_set_up, in_hosts=False)
def setup(
    call: Call,
    host: Annotated[Host, "The agent to connect."],
    *,
    dry_run: Annotated[bool, "List the files that would change, and change none."] = False,
    remove: Annotated[bool, "Take out what setup added. Your memory stays."] = False,
) -> SetUp:
    """Connect an agent, and fetch the embedding model.

    Only pi-memory's own entries are added to the agent's settings, and only once.
    """
    # The first hook then finds the store made. One that cannot be opened stops setup here.
    policy = None if dry_run or remove else call.engine.policy
    edits = plans.plan(host, remove=remove)
    changed = [Changed(edit.path, edit.action) for edit in edits]
    result = SetUp(host=host, dry_run=dry_run, removed=remove, files=changed)
    if dry_run:
        return result
    plans.carry_out(host, edits)
    if policy is None:
        return replace(result, notes=[f"Your memory is still in {call.home}."])
    return replace(
        result,
        warnings=_fetch_model(policy.embedding.model, call) + _unpinned(call.engine),
        notes=_notes(host, policy.capture, call.home),
        next_step=plans.NEXT_STEP[host],
    )


def _fetch_model(name: str, call: Call) -> list[str]:
    from pi_memory.text.embedder import load_embedder

    with suppress(ModelUnavailable):
        load_embedder(name, download=False)
        return []
    call.notify(f"Fetching the embedding model {name}...")
    try:
        load_embedder(name)
    except ModelUnavailable as error:
        return [f"{error} Recall is by keyword until `pi-memory reindex` can fetch it."]
    return []


def _unpinned(engine: Engine) -> list[str]:
    if (engine.profile, engine.resource) == (DEFAULT_PROFILE, LOCAL_RESOURCE):
        return []
    return [
        "Setup does not record a profile or resource. The agent uses the profile that "
        "PI_MEMORY_PROFILE names when it starts, and the local user."
    ]


def _notes(host: Host, capture: CapturePolicy, home: Path) -> list[str]:
    stored = (
        f"Your prompts and the agent's answers are stored, redacted, in {home} for "
        f"{capture.turn_days} days. To stop that: pi-memory config set capture.enabled false"
    )
    copies = "This agent saves recalled text in its own transcripts, which a purge cannot reach."
    return [stored] * capture.enabled + [copies] * (host is not Host.PI)

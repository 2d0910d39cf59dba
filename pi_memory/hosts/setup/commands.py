"""setup."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.commands.framework import Call, command
from pi_memory.commands.framework.outcome import failure
from pi_memory.commands.lines import Line, Table, caution, faint, good, strong
from pi_memory.engine import Engine
from pi_memory.hosts.setup import command_files, plans
from pi_memory.hosts.setup.plans import Host
from pi_memory.model.errors import ModelUnavailable, NotFound, PiMemoryError
from pi_memory.model.scope import DEFAULT_PROFILE, LOCAL_RESOURCE
from pi_memory.model.wording import count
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


class Failed(Struct, frozen=True):
    host: Host
    error: str


class SetUpAll(Struct, frozen=True, kw_only=True):
    dry_run: bool
    removed: bool
    hosts: list[SetUp]
    failed: list[Failed]
    not_found: list[Host]
    warnings: list[str] = []
    notes: list[str] = []


def _shown(result: SetUp | SetUpAll) -> Iterator[Line]:
    done = [result] if isinstance(result, SetUp) else result.hosts
    for each in done:
        yield from _changes(each)
    if isinstance(result, SetUpAll):
        yield from _left_out(result)
    yield from map(caution, result.warnings)
    yield from result.notes
    for each in (it for it in done if it.next_step):
        yield (strong("Next: " if each is result else f"Next, in {each.host}: "), each.next_step)


def _changes(result: SetUp) -> Iterator[Line]:
    if not result.files:
        state = "not set up" if result.removed else "set up already"
        yield f"pi-memory is {state} in {result.host}. Nothing needs to change."
        return
    if result.dry_run:
        yield f"Nothing was changed in {result.host}. Without --dry-run, this would:"
    else:
        yield good(
            f"pi-memory is {'removed from' if result.removed else 'set up in'} {result.host}."
        )
    yield Table([(faint(action), path) for action, path in _rows(result)], indent=2)


def _rows(result: SetUp) -> Iterator[tuple[str, str]]:
    """A dry run names every file. Otherwise the commands take one line."""
    commands: dict[tuple[str, Path], set[str]] = {}
    for file in result.files:
        if not result.dry_run and (command := command_files.command_of(result.host, file.path)):
            commands.setdefault((file.action, command.parent), set()).add(command.stem)
        else:
            yield file.action, str(file.path)
    for (action, folder), names in commands.items():
        yield action, f"{count(len(names), 'command')} in {folder}"


def _left_out(result: SetUpAll) -> Iterator[Line]:
    for failed in result.failed:
        yield (caution(f"{failed.host} was passed over. "), failed.error)
    if result.removed and not (result.hosts or result.failed):
        yield "pi-memory is not set up in any host. Nothing needs to change."
    if result.not_found and not result.removed:
        names = ", ".join(result.not_found)
        yield faint(f"Not found: {names}. `pi-memory setup HOST` connects one all the same.")


@command(
    "setup",
    view=_shown,
    fails=lambda result: isinstance(result, SetUpAll) and bool(result.failed),
    in_hosts=False,
)
def setup(
    call: Call,
    host: Annotated[Host | None, "The agent to connect. The default is all that are found."] = None,
    *,
    dry_run: Annotated[bool, "List the files that would change, and change none."] = False,
    remove: Annotated[bool, "Take out what setup added. Your memory stays."] = False,
) -> SetUp | SetUpAll:
    """Connect your agents, and fetch the embedding model.

    Only pi-memory's own entries are added to an agent's settings, and only once.
    """
    hosts = [host] if host else [it for it in Host if plans.is_installed(it)]
    if not (hosts or remove):
        raise NotFound(
            f"None of {', '.join(Host)} was found, on PATH or by its settings folder. Install "
            "one and run setup again, or name it: `pi-memory setup HOST`. Any other agent can "
            "start `pi-memory mcp` as an MCP server."
        )
    # The first hook then finds the store made. One that cannot be opened stops setup here.
    policy = None if dry_run or remove else call.engine.policy
    result = _set_up(host, dry_run, remove) if host else _set_up_all(hosts, dry_run, remove)
    done = [result] if isinstance(result, SetUp) else result.hosts
    if dry_run or not done:
        return replace(result, warnings=[] if remove else _taken(done))
    if policy is None:
        return replace(result, notes=[f"Your memory is still in {call.home}."])
    return replace(
        result,
        warnings=_fetch_model(policy.embedding.model, call) + _unpinned(call.engine) + _taken(done),
        notes=_notes([it.host for it in done], policy.capture, call.home),
    )


def _set_up(host: Host, dry_run: bool, remove: bool) -> SetUp:
    edits = plans.plan(host, remove=remove)
    if not dry_run:
        plans.carry_out(host, edits)
    return SetUp(
        host=host,
        dry_run=dry_run,
        removed=remove,
        files=[Changed(edit.path, edit.action) for edit in edits],
        next_step="" if dry_run or remove else plans.NEXT_STEP[host],
    )


def _set_up_all(hosts: list[Host], dry_run: bool, remove: bool) -> SetUpAll:
    """A file of one host that cannot be used does not hold up the others."""
    done, failed = [], []
    for host in hosts:
        try:
            done.append(_set_up(host, dry_run, remove))
        except (PiMemoryError, OSError) as error:
            failed.append(Failed(host, failure(error)["message"]))
    return SetUpAll(
        dry_run=dry_run,
        removed=remove,
        hosts=[it for it in done if it.files or not remove],
        failed=failed,
        not_found=[it for it in Host if it not in hosts],
    )


def _fetch_model(name: str, call: Call) -> list[str]:
    from pi_memory.text.embedder import load_embedder, missing_runtime

    if package := missing_runtime():
        return [f"Recall is by keyword, since {package} is not installed."]
    with suppress(ModelUnavailable):
        load_embedder(name, download=False)
        return []
    call.notify(f"Fetching the embedding model {name}...")
    try:
        load_embedder(name)
    except ModelUnavailable as error:
        return [f"{error} Recall is by keyword until `pi-memory reindex` can fetch it."]
    return []


def _taken(done: list[SetUp]) -> list[str]:
    return [line for each in done for line in command_files.left_alone(each.host)]


def _unpinned(engine: Engine) -> list[str]:
    if (engine.profile, engine.resource) == (DEFAULT_PROFILE, LOCAL_RESOURCE):
        return []
    return [
        "Setup does not record a profile or resource. The agent uses the profile that "
        "PI_MEMORY_PROFILE names when it starts, and the local user."
    ]


def _notes(hosts: list[Host], capture: CapturePolicy, home: Path) -> list[str]:
    stored = (
        f"Your prompts and the agent's answers are stored, redacted, in {home} for "
        f"{capture.turn_days} days. To stop that: pi-memory config set capture.enabled false"
    )
    saving = ", ".join(host for host in hosts if host is not Host.PI)
    copies = f"Recalled text is saved in the transcripts of {saving}, which a purge cannot reach."
    return [stored] * capture.enabled + [copies] * bool(saving)

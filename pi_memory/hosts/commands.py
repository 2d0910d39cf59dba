"""setup, hook, mcp and bridge."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Line, Table, caution, faint, good, strong
from pi_memory.engine import Engine
from pi_memory.hosts.setup import plans
from pi_memory.hosts.setup.plans import Host
from pi_memory.model.errors import BadInput, BadUsage, ModelUnavailable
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


def _silent(_: None) -> list[Line]:
    return []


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


@command("hook", view=_silent, in_hosts=False)
def hook(
    _call: Call,
    host: Annotated[str, "claude-code, codex or cursor."],
    event: Annotated[str, "The host's own name for it, such as UserPromptSubmit."],
) -> None:
    """Answer one event of a host, read from stdin.

    `setup` writes these calls. A hook always exits 0; `doctor` explains any that failed.
    """
    # Declared for the help. The entry point goes straight there, since no error may exit with 2.
    from pi_memory.hosts.hooks.entry import main

    main([host, event])


@command("mcp", view=_silent, in_hosts=False)
def mcp(
    call: Call,
    *,
    project_dir: Annotated[str | None, Arg("The project, if not the working one.", "PATH")] = None,
) -> None:
    """Serve the agent's tools over MCP, on stdin and stdout."""
    from pi_memory.hosts.mcp_server import serve

    # In a window with no folder, Cursor passes its placeholder as it is.
    given = project_dir if project_dir and not project_dir.startswith("${") else None
    if folder := given or os.environ.get("CLAUDE_PROJECT_DIR"):
        if not Path(folder).expanduser().is_dir():
            raise BadInput(f"{folder} is not a folder. Name the folder of your project.")
        # A home that was given as a relative path stays where it was.
        os.environ["PI_MEMORY_HOME"] = str(call.home)
        os.chdir(Path(folder).expanduser())
    serve(lambda: call.engine)


@command("bridge", view=_silent, in_hosts=False)
def bridge(call: Call) -> None:
    """Serve pi's extension, which starts this by itself."""
    from pi_memory.hosts.pi.bridge import Bridge
    from pi_memory.hosts.pi.wire import Wire

    if sys.stdin.isatty():
        raise BadUsage("pi's extension starts the bridge. Run `pi-memory setup pi`.")
    Bridge(Wire(sys.stdin.buffer, sys.stdout.buffer)).serve()
    # A thread may still be in a dialog or in the model, and a normal exit can abort there.
    os._exit(0)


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

"""hook, mcp and bridge."""

import os
import sys
from pathlib import Path
from typing import Annotated

from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Line
from pi_memory.model.errors import BadInput, BadUsage


def _silent(_: None) -> list[Line]:
    return []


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
    from pi_memory.hosts.hooks.client import main

    main([host, event])


@command("mcp", view=_silent, in_hosts=False)
def mcp(
    call: Call,
    *,
    project_dir: Annotated[str | None, Arg("The project, if not the working one.", "PATH")] = None,
) -> None:
    """Serve the agent's tools over MCP, on stdin and stdout.

    While it runs, it also answers the hooks, which then need not load anything.
    """
    from pi_memory.hosts.mcp.process import serve

    # In a window with no folder, Cursor passes its placeholder as it is.
    given = project_dir if project_dir and not project_dir.startswith("${") else None
    if folder := given or os.environ.get("CLAUDE_PROJECT_DIR"):
        if not Path(folder).expanduser().is_dir():
            raise BadInput(f"{folder} is not a folder. Name the folder of your project.")
        # A home that was given as a relative path stays where it was.
        os.environ["PI_MEMORY_HOME"] = str(call.home)
        os.chdir(Path(folder).expanduser())
    serve(call.open_engine)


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

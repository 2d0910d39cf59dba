"""The entry point. It loads only the command that was asked for."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys

# Importing `typing` would take a hook longer than all the rest of its work.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from pi_memory.commands.framework.catalogue import Catalogue
    from pi_memory.commands.framework.declare import Command
    from pi_memory.engine import Engine

# The commands that only a terminal or a process of their own can run.
_OWN: dict[str, dict[str, str]] = {
    "Review": {"pi_memory.review.commands": "review"},
    "Hosts": {
        "pi_memory.hosts.setup.commands": "setup",
        "pi_memory.hosts.commands": "mcp hook bridge",
    },
    "Upkeep": {"pi_memory.completion": "completion"},
}
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        # Imports make many objects and no garbage, and at exit nothing needs collecting.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        if sys.argv[1:2] in (["hook"], ["mcp"], ["bridge"]):
            # Their products are small. More threads would take time to start, and then spin.
            os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    words = list(sys.argv[1:] if argv is None else argv)
    if _is_hook(words):
        return _hook(words[1:])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        code = _run(words)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. This keeps Python from complaining at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if os.environ.get("PI_MEMORY_DEBUG"):
            raise
        return _report(error, "--json" in _flags(words))
    return code


def catalogue() -> Catalogue:
    from pi_memory.commands.framework.catalogue import Catalogue
    from pi_memory.hosts import REPORTS

    return Catalogue(REPORTS, _OWN)


def _run(words: list[str]) -> int:
    from pi_memory.commands.framework import terminal
    from pi_memory.commands.framework.help import help_for, overview

    leading, words = _split_shared(words)
    if _is_hook(words):
        return _hook([*words[1:], *leading])
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    if words[:1] == ["--version"]:
        from importlib.metadata import version

        terminal.show([f"pi-memory {version('pi-memory')}"])
        return 0
    commands = catalogue()
    if not words or words[0] in ("-h", "--help"):
        terminal.show(list(overview(commands)))
        return 0
    command, used = commands.resolve(words)
    if {"-h", "--help"} & set(_flags(words)):
        terminal.show(list(help_for(commands, command)))
        return 0
    return _call(command, [*leading, *words[used:]])


def _is_hook(words: list[str]) -> bool:
    return words[:1] == ["hook"] and not {"-h", "--help"} & set(words)


def _hook(words: list[str]) -> int:
    """A hook parses its own arguments, since a usage error's exit code would block the prompt."""
    from pi_memory.hosts.hooks import client

    return client.main(words)


def _call(command: Command, words: list[str]) -> int:
    from pi_memory.commands.framework import Call, terminal
    from pi_memory.commands.framework.outcome import as_json, run
    from pi_memory.commands.framework.parser import parse

    arguments, shared = parse(command, words)
    for parameter in command.parameters:
        if parameter.arg.text and arguments.get(parameter.name) == "-":
            arguments[parameter.name] = terminal.read_stdin()
    attended = not shared["--json"] and all(it and it.isatty() for it in (sys.stdin, sys.stderr))
    call = Call(
        lambda **options: _open(shared, **options),
        channel="cli",
        notify=terminal.notify,
        person=terminal.Prompts() if attended else None,
    )
    try:
        outcome = run(command, call, arguments)
    finally:
        if call.opened:
            call.opened.close()
    if shared["--json"]:
        sys.stdout.write(f"{as_json(outcome.result or {})}\n")
    else:
        terminal.show(outcome.lines())
    return int(outcome.failed)


def _open(shared: dict[str, Any], **options: Any) -> Engine:
    from pi_memory.commands.framework import terminal
    from pi_memory.operations.opening import open_engine

    names = ("profile", "resource", "thread")
    scope: dict[str, Any] = {name: shared.get(f"--{name}") for name in names}
    return open_engine(notify=terminal.notify, progress=terminal.progress, **scope, **options)


def _split_shared(words: list[str]) -> tuple[list[str], list[str]]:
    """Part the shared options that come before the command from the rest."""
    from pi_memory.commands.framework.parser import SHARED

    at = 0
    while at < len(words) and words[at].partition("=")[0] in (*SHARED, "--json"):
        at += 2 if words[at] in SHARED else 1
    return words[:at], words[at:]


def _flags(words: list[str]) -> list[str]:
    return words[: words.index("--")] if "--" in words else words


def _report(error: Exception, as_object: bool) -> int:
    from pi_memory.commands.framework import terminal
    from pi_memory.commands.framework.outcome import as_json, failure

    problem = failure(error)
    if as_object:
        sys.stdout.write(f"{as_json({'error': problem})}\n")
    else:
        terminal.notify(f"pi-memory: {problem['message']}")
    return 2 if problem["code"] == "usage" else 1

"""Runs an entry as its host would, and asks the hook where it is. Nothing is stored."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import msgspec
from msgspec import Struct

from pi_memory.calls.shell import Command, read_script
from pi_memory.hosts.hooks.hook_call import PROBE
from pi_memory.hosts.setup import launch
from pi_memory.hosts.setup.plans import Host
from pi_memory.hosts.setup.written import Entry

SECONDS = 15.0

_OUR_COMMANDS = ("hook", "mcp", "bridge")
# A server's program is asked through a hook, which needs no handshake and opens no store.
_ANY_HOOK = ("hook", "claude-code", "SessionStart")
# These only keep a failure from reaching the host.
_HARMLESS = ("true", ":", "exit")
_SHOWN_CHARS = 200


class Server(Struct, frozen=True):
    pid: int
    # By host and event.
    answered: dict[str, int]


class Answer(Struct, frozen=True):
    home: str
    package: str
    # The running `pi-memory mcp` that answered, if one did.
    server: Server | None


class _Printed(Struct):
    pi_memory: Answer


class Broken(Exception):
    """Its message goes on from "The hook" or "The server"."""


def probe(host: Host, entry: Entry) -> Answer:
    """Only this installation is run: an earlier release would take the probe for a real event."""
    program = _program(entry)
    _check_is_this_installation(program)
    if entry.shell:
        command = [*_shell(host), entry.command]
    else:
        command = [entry.command, *entry.args] if entry.event else [*program, *_ANY_HOOK]
    try:
        ran = subprocess.run(
            command,
            input=json.dumps(PROBE).encode(),
            env={**os.environ, **entry.env},
            capture_output=True,
            timeout=SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Broken(f"gave no answer in {SECONDS:g} seconds") from None
    except (OSError, ValueError) as error:
        raise Broken(f"could not be started ({error})") from None
    # A shell's own start-up files may print first.
    with suppress(msgspec.DecodeError, IndexError):
        if not ran.returncode:
            return msgspec.json.decode(ran.stdout.splitlines()[-1], type=_Printed).pi_memory
    said = ran.stderr.decode(errors="replace").strip().rpartition("\n")[2][:_SHOWN_CHARS]
    raise Broken(f"failed ({said or f'exit status {ran.returncode}, and no answer'})")


def _program(entry: Entry) -> list[str]:
    """The words before the name of our command."""
    words = [entry.command, *entry.args]
    if entry.shell:
        line = entry.command.replace("\\", "/") if os.name == "nt" else entry.command
        parts = [
            part
            for part in read_script(line)
            if not (isinstance(part, Command) and part.words[:1] in ([it] for it in _HARMLESS))
        ]
        if len(parts) != 1 or not isinstance(parts[0], Command) or not parts[0].words:
            raise Broken("runs other commands too, so it was not tried")
        words = parts[0].words
    return [words[0], *takewhile(lambda word: word not in _OUR_COMMANDS, words[1:])]


def _check_is_this_installation(program: list[str]) -> None:
    name, *leading = program
    if not (found := shutil.which(os.path.expandvars(os.path.expanduser(name)))):  # noqa: PTH111
        gone = "cannot be run" if Path(name).exists() else "is gone"
        raise Broken(f"names {name}, which {gone}")
    if tuple(leading) in (launch.AS_MODULE, launch.AS_HOOK):
        # The Pythons of two environments are links to one file, so their folders decide.
        is_ours = Path(found).parent.samefile(Path(sys.executable).parent)
    else:
        is_ours = not leading and Path(found).samefile(launch.program()[0])
    if not is_ours:
        raise Broken(f"runs {name}, which is not this installation ({launch.program()[0]})")


def _shell(host: Host) -> list[str]:
    if os.name == "nt":
        return ["powershell", "-NoProfile", "-Command"]
    if host is Host.CODEX:
        return [os.environ.get("SHELL") or "/bin/sh", "-c"]
    return ["bash", "--norc", "--noprofile", "-c"] if host is Host.COPILOT else ["/bin/sh", "-c"]

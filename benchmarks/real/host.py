"""Plays Claude Code and its user, in a scratch repository with a scratch store."""

import io
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from anyio.from_thread import start_blocking_portal
from huggingface_hub.constants import HF_HOME
from mcp import Client, StdioServerParameters

from benchmarks.real.projects import PlayedCall, Prompt
from pi_memory.cli import main

_KEPT_VARIABLES = ("PATH", "PYTHON", "LD_", "SYSTEMROOT", "HF_")
_ENTRY = re.compile(r"^- \[([^\]]+)\].*", re.MULTILINE)


class ProductFailed(Exception):
    """Figures from a run in which a step failed would pass for poor recall."""


@contextmanager
def scratch_project() -> Iterator[None]:
    """Within it, the working directory, the home and the store are new. The model cache is not."""
    with TemporaryDirectory() as scratch:
        user, repository = Path(scratch, "user"), Path(scratch, "repository")
        user.mkdir()
        kept = {name: os.environ[name] for name in os.environ if name.startswith(_KEPT_VARIABLES)}
        environment = kept | {
            "HOME": str(user),
            "HF_HOME": HF_HOME,
            "PI_MEMORY_HOME": str(Path(scratch, "store")),
            # A hook that is out of time ends its process, which is this one.
            "PI_MEMORY_TIMEOUT": "3600",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        with patch.dict(os.environ, environment, clear=True):
            subprocess.run(["git", "init", "--quiet", "-b", "main", repository], check=True)
            with chdir(repository):
                yield


def command(*words: str) -> dict[str, Any]:
    printed, _notices = _run([*words, "--json"])
    return json.loads(printed)


def inbox() -> dict[str, str]:
    """The text of each waiting candidate, by its id."""
    return {candidate["id"]: candidate["text"] for candidate in command("inbox")["candidates"]}


def records() -> dict[str, str]:
    return {record["id"]: record["text"] for record in command("list")["records"]}


def start(conversation: str) -> str:
    """Returns what the model is sent."""
    return _hook("SessionStart", conversation, source="startup")


def submit(prompt: Prompt, conversation: str) -> str:
    """Ends the previous answer, then returns what the model is sent along with the prompt."""
    if prompt.before:
        _hook("Stop", conversation, last_assistant_message=prompt.before)
    return _hook("UserPromptSubmit", conversation, prompt=prompt.text)


def ids_in(block: str) -> list[str]:
    return _ENTRY.findall(block)


def reminds(block: str) -> bool:
    """A record that happens to name the tool is no reminder."""
    return "memory_write" in _ENTRY.sub("", block)


@contextmanager
def memory_write_tool() -> Iterator[Callable[[PlayedCall], str]]:
    """Starts `pi-memory mcp`, and yields a function that makes a call and returns the reply."""
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "pi_memory", "mcp"], env=dict(os.environ)
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):

        def write(call: PlayedCall) -> str:
            arguments = {"content": call.content, "target": "long_term", "quote": call.quote}
            result = portal.call(client.call_tool, "memory_write", arguments)
            reply = "\n".join(part.text for part in result.content)
            if result.is_error:
                raise ProductFailed(f"memory_write failed on prompt {call.prompt}: {reply}")
            return reply

        yield write


def _hook(event: str, conversation: str, **fields: str) -> str:
    payload = {"hook_event_name": event, "session_id": conversation, "cwd": str(Path.cwd())}
    printed, complaint = _run(["hook", "claude-code", event], json.dumps(payload | fields))
    # A hook always exits 0, so as not to harm its host.
    if complaint:
        raise ProductFailed(f"{event} failed in conversation {conversation}: {complaint}")
    return json.loads(printed or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")


def _run(argv: list[str], stdin: str = "") -> tuple[str, str]:
    with (
        patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8")),
        redirect_stdout(io.StringIO()) as stdout,
        redirect_stderr(io.StringIO()) as stderr,
    ):
        code = main(argv)
    if code:
        raise ProductFailed(f"`{' '.join(argv)}` failed: {stdout.getvalue()}{stderr.getvalue()}")
    return stdout.getvalue(), stderr.getvalue()

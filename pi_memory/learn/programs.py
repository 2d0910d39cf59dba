"""Runs the user's own agent program, or their command, on one prompt."""

import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from pi_memory.learn.prompt import whole
from pi_memory.learn.reply import REPLY_BYTES, BadReply
from pi_memory.model.conversation import Mode
from pi_memory.model.errors import ModelUnavailable
from pi_memory.model.wording import count
from pi_memory.text.secrets.scan import redact
from pi_memory.text.wrapper import inert

PROGRAMS = {"claude-code": "claude", "codex": "codex", "pi": "pi"}

_ROLE = "You read transcripts, and answer in JSON."
# Each list turns off hooks, tools, MCP servers, instruction files and the saving of the session.
_ARGUMENTS = {
    "claude-code": (
        *("-p", "--safe-mode", "--no-session-persistence", "--strict-mcp-config", "--tools", ""),
        *("--settings", '{"disableAllHooks":true}', "--system-prompt", _ROLE),
    ),
    "codex": (
        *("exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"),
        *("-c", "web_search=disabled", "-c", "notify=[]", "-c", "project_doc_max_bytes=0"),
        *("-c", "skills.include_instructions=false", "-c", "tools.update_plan.enabled=false"),
        *("-c", "tools.experimental_request_user_input.enabled=false"),
    ),
    "pi": (
        *("-p", "--no-session", "--no-tools", "--no-extensions", "--no-mcp", "--no-skills"),
        *("--no-prompt-templates", "--no-context-files", "--system-prompt", _ROLE),
    ),
}
_CODEX_FEATURES = """apps browser_use computer_use goals hooks image_generation memories multi_agent
plugins shell_snapshot shell_tool sleep_tool unified_exec view_image"""
_POLL_SECONDS = 0.2
_COMPLAINT_CHARS = 300


def installed(hosts: Sequence[str]) -> str | None:
    """The first of these whose program is on PATH."""
    return next((it for it in hosts if it in PROGRAMS and shutil.which(PROGRAMS[it])), None)


@dataclass
class Agent:
    host: str
    seconds: int

    def __call__(self, instructions: str, material: str) -> str:
        return self._run(self._arguments, whole(instructions, material))

    @cached_property
    def _arguments(self) -> list[str]:
        return [*_ARGUMENTS[self.host], *(self._codex_switches() if self.host == "codex" else ())]

    def _codex_switches(self) -> list[str]:
        """Codex has no switch for all MCP servers, and refuses a feature that it does not know."""
        known = self._run(["features", "list"]).split()
        switches = [f"--disable={it}" for it in _CODEX_FEATURES.split() if it in known]
        try:
            servers = json.loads(self._run([*switches, "mcp", "list", "--json"]))
            off = [f"mcp_servers.{server['name']}.enabled=false" for server in servers]
        except (ValueError, TypeError, KeyError):
            raise ModelUnavailable("`codex mcp list --json` did not list its servers.") from None
        return [*switches, *(word for setting in off for word in ("-c", setting)), "-"]

    def _run(self, arguments: Sequence[str], prompt: str = "") -> str:
        """In an empty folder, where no project's instruction files or settings apply."""
        name = PROGRAMS[self.host]
        program = str(Path(found).absolute()) if (found := shutil.which(name)) else name
        with TemporaryDirectory(prefix="pi-memory-learn-") as folder:
            return _run(f"`{name}`", [program, *arguments], prompt, Path(folder), self.seconds)


def shell_command(command: str, cwd: Path, seconds: int) -> Callable[[str, str], str]:
    def ask(instructions: str, material: str) -> str:
        prompt = whole(instructions, material)
        return _run("The command", ["/bin/sh", "-c", command], prompt, cwd, seconds)

    return ask


def _run(name: str, words: Sequence[str], prompt: str, cwd: Path, seconds: int) -> str:
    # These files have no name, so nothing is left of them whatever becomes of this process.
    with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
        stdin.write(prompt.encode())
        stdin.seek(0)
        # Should a hook of ours run all the same, it neither recalls nor captures.
        env = os.environ | {"PI_MEMORY_MODE": Mode.IGNORED.value, "PWD": str(cwd)}
        try:
            process = subprocess.Popen(
                words,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=cwd,
                env=env,
                start_new_session=True,
            )
        except OSError as error:
            raise ModelUnavailable(f"{name} could not be started: {error.strerror}.") from None
        code = _wait(name, process, (stdout, stderr), seconds)
        reply = _read(stdout)
        if code:
            last = (_read(stderr).strip() or reply.strip()).rpartition("\n")[2]
            said = inert(redact(last))[:_COMPLAINT_CHARS].rstrip(".")
            raise ModelUnavailable(f"{name} failed with exit code {code}{said and ': '}{said}.")
        return reply


def _wait(
    name: str, process: "subprocess.Popen[bytes]", outputs: Sequence[IO[bytes]], seconds: int
) -> int:
    deadline = time.monotonic() + seconds
    try:
        while time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
            if any(os.fstat(file.fileno()).st_size > REPLY_BYTES for file in outputs):
                raise BadReply(f"{name} printed more than {REPLY_BYTES:,} bytes.")
            if process.returncode is not None:
                return process.returncode
        raise BadReply(f"{name} gave no answer in {count(seconds, 'second')} (see --timeout).")
    finally:
        if process.returncode is None:
            # The whole group: a shell or a launcher would leave the real program running.
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    data = file.read(REPLY_BYTES)
    return data.decode(json.detect_encoding(data), "replace")

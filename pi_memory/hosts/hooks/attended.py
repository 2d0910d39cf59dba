"""Whether a person is at the host that runs a hook. With no sign to the contrary, one is."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from pi_memory.exchange.transcripts import claude
from pi_memory.hosts.hooks.dialects import HookEvent, Moment
from pi_memory.operations.caller import is_nested

# Codex's SDK, through which people type, runs `exec` with this flag.
_CODEX_EXEC = re.compile(r"^\S*codex\S* (?!.*--experimental-json)(.* )?(exec|e|review)( |$)")
_COPILOT = re.compile(r"(\S*/|/.*/)?copilot( |$)")
_COPILOT_PROMPT = re.compile(r" (-[a-z]*p|--prompt)([ =]|$)")
# Editors and apps talk to it through a pipe, and people type in those.
_COPILOT_SERVES = re.compile(r" --(acp|server|headless|stdio)\b")


def is_attended(event: HookEvent, parent_id: int) -> bool:
    """`parent_id` is that of the process which started the hook."""
    if event.background or is_nested(event.host, event.conversation):
        return False
    if event.host == "claude-code":
        return _claude_code_is_attended()
    if event.host == "codex" and not event.transcript:
        # Any other run shows in its transcript. A shell may stand between Codex and the hook.
        parent, command = _process(str(parent_id))
        return not (_CODEX_EXEC.search(command) or _CODEX_EXEC.search(_process(parent)[1]))
    if event.host == "copilot" and event.moment in (Moment.START, Moment.PROMPT):
        return _copilot_is_attended(_process(str(parent_id))[0])  # a shell always stands between
    return True


def _copilot_is_attended(pid: str) -> bool:
    """What cannot be told here shows in its transcript, once the prompt has been sent."""
    _, command = _process(pid)
    if not _COPILOT.match(command) or _COPILOT_SERVES.search(command):
        return True
    with suppress(OSError):
        if Path(f"/proc/{pid}/fd/0").is_fifo():
            return False
    return not _COPILOT_PROMPT.search(command)


def _claude_code_is_attended() -> bool:
    entry_point = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "cli")
    if entry_point in claude.HEADLESS:
        return False
    if os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") != "0":
        return True
    # It says that of every front end built on its SDK too. A `claude -p` that the agent runs
    # there inherits the entry point, but is not sent a stream of prompts.
    _, command = _process(os.environ.get("CLAUDE_PID", ""))
    return entry_point != "cli" and (not command or "--input-format" in command)


def _process(pid: str) -> tuple[str, str]:
    """Its parent's id and its command line. Both are empty where there is no `ps`."""
    if pid.isdigit():
        with suppress(OSError):
            ask = ["ps", "-ww", "-o", "ppid=", "-o", "args=", "-p", pid]
            listed = subprocess.run(ask, capture_output=True, check=False).stdout
            parent, _, command = listed.decode(errors="replace").strip().partition(" ")
            return parent, command.strip()
    return "", ""

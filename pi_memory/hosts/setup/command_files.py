"""The files that make Claude Code, Codex and Copilot CLI list pi-memory's commands."""

import json
from contextlib import suppress
from pathlib import Path

from pi_memory.hosts import typed
from pi_memory.hosts.setup.files import Edit, replace

# A hook keeps the command from the model. This is what the model reads if that hook did not run.
_UNANSWERED = """\
This command is answered by pi-memory's hooks, and they did not answer. Nothing was changed.
Tell the user to run `pi-memory {command}` in a terminal instead, and `pi-memory doctor` to learn
what is wrong. Do not run either yourself, and do not approve or apply anything.
"""
_NOT_FOR_THE_MODEL = f"# {typed.MARK}\npolicy:\n  allow_implicit_invocation: false\n"


def edits(host: str, remove: bool) -> list[Edit]:
    """None of them touches a command that is the user's own."""
    found = []
    for name in typed.names_in(host):
        own = typed.users_own(host, name)
        if own != typed.file_of(host, name):
            files = _files(host, name).items()
            wanted = (replace(path, None if remove or own else text) for path, text in files)
            found += [it for it in wanted if it.before is None or typed.MARK in it.before]
    return found


def left_alone(host: str) -> list[str]:
    """A sentence for each command whose name the user has taken."""
    names = typed.names_in(host)
    return [
        f"{typed.SIGILS[host]}{name} stays your own command, from {own}. For pi-memory's, "
        f"rename yours and run `pi-memory setup {host}`."
        for name in names
        if (own := typed.users_own(host, name))
    ]


def command_of(host: str, path: Path) -> Path | None:
    """The command that a file belongs to: itself, or else the folder of its skill."""
    files = (typed.file_of(host, name) for name in typed.names_in(host))
    commands = (file if host == "claude-code" else file.parent for file in files)
    return next((it for it in commands if path.is_relative_to(it)), None)


def remove_empty_folders(host: str) -> None:
    for name in typed.names_in(host):
        file = typed.file_of(host, name)
        nested = (file.parent / "agents", file.parent, file.parent.parent)
        for folder in (file.parent,) if host == "claude-code" else nested:
            with suppress(OSError):
                folder.rmdir()


def _files(host: str, name: str) -> dict[Path, str]:
    command, file = typed.COMMANDS[name], typed.file_of(host, name)
    fields: dict[str, object] = {"name": name, "description": command.description}
    if host != "codex":
        fields |= {"argument-hint": command.arguments, "disable-model-invocation": True}
    front = "".join(f"{key}: {json.dumps(value)}\n" for key, value in fields.items() if value)
    text = f"---\n# {typed.MARK}\n{front}---\n{_UNANSWERED.format(command=command.in_terminal)}"
    policy = {file.parent / "agents" / "openai.yaml": _NOT_FOR_THE_MODEL}
    return {file: text} | (policy if host == "codex" else {})

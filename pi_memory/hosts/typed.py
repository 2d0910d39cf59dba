"""pi's slash commands as the hosts with hooks have them. Every prompt's hook imports this.

A file makes the host list a command. The hooks answer it, and keep it from the model: a report
comes from the prompt's hook, and a dialog from the MCP server.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pi_memory.workspace.host_folders import host_folder

# Codex has no slash commands of the user's own. It has skills, which are typed so.
SIGILS = {"claude-code": "/", "codex": "$", "copilot": "/"}
REVIEW, PATCHES, APPLY = "memory-review", "memory-patches", "apply-memory-patch"
# The server answers calls of it, and lists it to nobody. Only the host's hook can make one.
DIALOG_TOOL = "typed_command"
# The line by which a file is known as setup's own.
MARK = "Written by pi-memory setup, which leaves the file alone once this line is gone."
UNATTENDED = (
    "pi-memory answers this command only to a person, and this run has none. Nothing was changed. "
    "Run `pi-memory {command}` in a terminal."
)


class Offered(NamedTuple):
    description: str
    # What follows `pi-memory` to do the same in a terminal.
    in_terminal: str
    arguments: str = ""


COMMANDS = {
    "memory-status": Offered("Show whether memory is helping", "status"),
    "memory-recall-xray": Offered("Explain what is recalled, and why", "xray", "[prompt]"),
    "maintain-memory": Offered("Find the memories that need attention", "maintain"),
    "memory-inbox": Offered("List the memories that wait for review", "inbox"),
    REVIEW: Offered("Review new memories, patches and conflicts", "review"),
    PATCHES: Offered("Review or list changes to memory", "review", "[list | show ID]"),
    APPLY: Offered("Review one patch, and apply it", "review", "[ID]"),
}

_PROJECTS_SKILLS = {
    "claude-code": (".claude",),
    "codex": (".agents", ".codex"),
    "copilot": (".github", ".agents", ".claude"),
}
_TYPED = re.compile(r"\s*([/$])([a-z-]+)(?:\s+|\Z)")
# Copilot hands its hook a skill with the file's text, and the arguments after that.
_EXPANDED = re.compile(
    r'The user explicitly invoked the "/([a-z-]+)" skill\.'
    r".*?(?:\nARGUMENTS: (.*))?\n</skill-context>",
    re.DOTALL,
)


class Typed(NamedTuple):
    name: str
    # What follows the name.
    line: str

    @property
    def is_dialog(self) -> bool:
        one_patch = self.name == APPLY and re.fullmatch(r"\w+", self.line)
        return bool(one_patch) or (self.name in (REVIEW, PATCHES, APPLY) and not self.line)


def command_in(host: str, prompt: str, folder: Path) -> Typed | None:
    """None for any other prompt, and for a command of the user's own that has one of the names."""
    if host == "copilot" and (skill := _EXPANDED.match(prompt)):
        prompt = f"/{skill[1]} {skill[2] or ''}"
    found = _TYPED.match(prompt)
    if found and found[2] in COMMANDS and found[1] == SIGILS.get(host):
        line = prompt[found.end() :].strip()
        return Typed(found[2], line) if is_offered(host, found[2], folder) else None
    return None


def spelled(host: str, name: str, line: str, folder: Path) -> str | None:
    """What to type in the host, if it has that command."""
    return f"{SIGILS[host]}{name} {line}".rstrip() if is_offered(host, name, folder) else None


def names_in(host: str) -> list[str]:
    """No hook of Copilot's can call the server, so it has the reports and no dialog."""
    every = COMMANDS if host in SIGILS else ()
    return [it for it in every if host != "copilot" or not Typed(it, "").is_dialog]


def is_offered(host: str, name: str, folder: Path) -> bool:
    known = name in names_in(host)
    return known and _is_marked(file_of(host, name)) and not users_own(host, name, folder)


def file_of(host: str, name: str) -> Path:
    path = f"commands/{name}.md" if host == "claude-code" else f"skills/{name}/SKILL.md"
    return host_folder(host) / path


def users_own(host: str, name: str, *folders: Path) -> Path | None:
    """The user's command or skill of that name, for all projects or in one of these folders."""
    places = [folder / it for folder in folders for it in _PROJECTS_SKILLS[host]]
    places.append(host_folder(host) if host == "claude-code" else Path.home() / ".agents")
    others = (it / "skills" / name / "SKILL.md" for it in places)
    there = (it for it in (file_of(host, name), *others) if it.is_symlink() or it.exists())
    return next((it for it in there if not _is_marked(it)), None)


def _is_marked(path: Path) -> bool:
    with suppress(OSError):
        return MARK.encode() in path.read_bytes()
    return False

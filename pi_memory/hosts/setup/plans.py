"""What each host's settings need, as a list of edits."""

import json
import os
import re
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any

from pi_memory.hindsight.settings.schema import VARIABLES
from pi_memory.hosts.hooks.dialects import CURSOR_SHELL, EVENTS, PINNED, Moment
from pi_memory.hosts.setup import launch
from pi_memory.hosts.setup.files import (
    Edit,
    Settings,
    edit_json,
    edit_toml,
    replace,
    section,
    write,
)
from pi_memory.model.errors import PiMemoryError
from pi_memory.workspace.host_folders import host_folder


class Host(StrEnum):
    PI = "pi"
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    CURSOR = "cursor"


NAME = "pi-memory"
NEXT_STEP = {
    Host.PI: "Start pi, or type /reload in one that is running.",
    Host.CLAUDE_CODE: "Start a new Claude Code conversation. /mcp lists pi-memory.",
    Host.CODEX: "Start Codex, type /hooks and trust pi-memory's hooks: it skips them until you do.",
    Host.CURSOR: "Open a new chat in Cursor, and switch pi-memory on in its MCP settings.",
}

_EXTENSION = Path(__file__).parent.parent / "pi" / "extension"
_EXTENSION_FILES = ("package.json", "index.ts", "child.ts")
_OUR_HOOK = re.compile(r"""pi[-_]memory(\.exe)?["']? hook (claude-code|codex|cursor) """)
_TOOLS = {
    Host.CLAUDE_CODE: "Bash|PowerShell|Read|Edit|Write|NotebookEdit|AskUserQuestion",
    Host.CODEX: "Bash|apply_patch|request_user_input",
    Host.CURSOR: "Shell|Read|Write",
}
# The tools that run a command or change a file. Cursor's shell has an event of its own.
_GUARDED = {
    Host.CLAUDE_CODE: "Bash|PowerShell|Monitor|Edit|MultiEdit|Write|NotebookEdit",
    Host.CODEX: "Bash|apply_patch",
    Host.CURSOR: "Write|StrReplace|Edit|EditNotebook|Delete",
}
# Codex starts a server with little of its own environment.
_FORWARDED = ("PI_MEMORY_PROFILE", "PI_MEMORY_MODE", "PI_CODING_AGENT_DIR", *VARIABLES)
_HOOK_SECONDS = 15
_CODEX_END_SECONDS = 3  # the most that Codex allows


def plan(host: Host, *, remove: bool = False) -> list[Edit]:
    """The files that would change. A file that cannot be understood is refused."""
    edits = _extension(remove) if host is Host.PI else [_server(host, remove), _hooks(host, remove)]
    return [edit for edit in edits if edit.before != edit.after]


def carry_out(host: Host, edits: list[Edit]) -> None:
    for edit in edits:
        write(edit)
    if host is Host.PI:
        with suppress(OSError):  # it stays unless removal has emptied it
            (host_folder(host) / NAME).rmdir()


def is_connected(host: Host) -> bool:
    """Whether its settings hold entries of ours. A file that cannot be understood holds none."""
    with suppress(PiMemoryError):
        listing = _extension(remove=True)[-1] if host is Host.PI else _hooks(host, remove=True)
        return listing.before != listing.after
    return False


def extension_is_outdated() -> bool:
    """pi loads a copy, which an upgrade of this package leaves as it was."""
    package = host_folder(Host.PI) / NAME
    copies = [replace(package / name, text) for name, text in _shipped().items()]
    return any(edit.before not in (None, edit.after) for edit in copies)


def _shipped() -> dict[str, str]:
    return {name: (_EXTENSION / name).read_text(encoding="utf-8") for name in _EXTENSION_FILES}


def _extension(remove: bool) -> list[Edit]:
    agent = host_folder(Host.PI)
    package = agent / NAME
    files = _shipped()
    files["launch.json"] = json.dumps(launch.server("bridge"), indent=2) + "\n"

    def is_ours(entry: Any) -> bool:
        source = entry.get("source") if isinstance(entry, dict) else entry
        return source in (NAME, f"./{NAME}", str(package))

    def list_package(settings: Settings) -> None:
        with section(settings, "packages", []) as packages:
            if remove:
                packages[:] = [entry for entry in packages if not is_ours(entry)]
            elif not any(map(is_ours, packages)):
                packages.append(f"./{NAME}")

    copies = [replace(package / name, None if remove else text) for name, text in files.items()]
    return [*copies, edit_json(agent / "settings.json", list_package)]


def hooks_file(host: Host) -> Path:
    return host_folder(host) / ("settings.json" if host is Host.CLAUDE_CODE else "hooks.json")


def servers_file(host: Host) -> tuple[Path, str]:
    """With the key of its table of MCP servers."""
    folder = host_folder(host)
    if host is Host.CODEX:
        return folder / "config.toml", "mcp_servers"
    if host is Host.CURSOR:
        return folder / "mcp.json", "mcpServers"
    beside = folder if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    return beside / ".claude.json", "mcpServers"


def _server(host: Host, remove: bool) -> Edit:
    path, key = servers_file(host)
    entry = launch.server("mcp")

    def list_server(settings: Settings) -> None:
        with section(settings, key, {}) as servers:
            if remove:
                servers.pop(NAME, None)
                return
            # What the user added to the entry, such as a time-out, stays.
            with section(servers, NAME, {}) as ours:
                ours.update({name: value for name, value in entry.items() if name != "env"})
                with section(ours, "env", {}) as env:
                    for name in PINNED:
                        env.pop(name, None)
                    env.update(entry.get("env", {}))
                if host is Host.CODEX:
                    with section(ours, "env_vars", []) as names:
                        names.extend([name for name in _FORWARDED if name not in names])

    if host is Host.CODEX:
        return edit_toml(path, list_server)
    entry["type"] = "stdio"
    if host is Host.CURSOR:
        entry["args"].append("--project-dir=${workspaceFolder}")
    return edit_json(path, list_server)


def _hooks(host: Host, remove: bool) -> Edit:
    def list_hooks(settings: Settings) -> None:
        had_hooks = "hooks" in settings
        with section(settings, "hooks", {}) as hooks:
            for event in dict.fromkeys([*EVENTS[host], *hooks]):
                wanted = _hook(host, event) if event in EVENTS[host] and not remove else None
                if wanted or isinstance(hooks.get(event), list):
                    with section(hooks, event, []) as entries:
                        entries[:] = _with_hook(entries, wanted)
        if host is Host.CURSOR and not remove:
            settings.setdefault("version", 1)
        elif host is Host.CURSOR and had_hooks and list(settings) == ["version"]:
            settings.clear()

    return edit_json(hooks_file(host), list_hooks)


def _hook(host: Host, event: str) -> dict[str, Any]:
    moment = EVENTS[host][event]
    seconds = _CODEX_END_SECONDS if (host, moment) == (Host.CODEX, Moment.END) else _HOOK_SECONDS
    handler = {"command": launch.hook_line(host, event), "timeout": seconds}
    tools = {Moment.ACTION: _TOOLS, Moment.CALL: _GUARDED}.get(moment)
    matcher = {"matcher": tools[host]} if tools and event != CURSOR_SHELL else {}
    if host is Host.CURSOR:
        return {**handler, **matcher}
    return {**matcher, "hooks": [{"type": "command", **handler}]}


def _with_hook(entries: list[Any], wanted: dict[str, Any] | None) -> list[Any]:
    """Ours keeps its place in the list, because Codex remembers what it trusts by position."""
    result, unplaced = [], [wanted] if wanted else []
    for entry in entries:
        handlers = handlers_in(entry)
        others = [handler for handler in handlers if not is_our_hook(handler)]
        if others == handlers:
            result.append(entry)
        elif others:
            result.append({**entry, "hooks": others})
        elif unplaced:
            result.append(unplaced.pop())
            _keep_longer_timeout(handlers[0], handlers_in(result[-1])[0])
    return result + unplaced


def handlers_in(entry: Any) -> list[Any]:
    """Claude Code and Codex group them under a matcher. In Cursor, each entry is one."""
    group = entry.get("hooks") if isinstance(entry, dict) else None
    return group if isinstance(group, list) else [entry]


def _keep_longer_timeout(old: dict[str, Any], new: dict[str, Any]) -> None:
    if isinstance(old.get("timeout"), int | float):
        new["timeout"] = max(new["timeout"], old["timeout"])


def is_our_hook(handler: Any) -> bool:
    return isinstance(handler, dict) and bool(_OUR_HOOK.search(str(handler.get("command"))))

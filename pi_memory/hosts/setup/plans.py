"""What each host's settings need, as a list of edits."""

import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any

from pi_memory.hindsight.settings.schema import VARIABLES
from pi_memory.hosts import typed
from pi_memory.hosts.hooks.dialects import CURSOR_SHELL, EVENTS, PINNED, QUESTION_TOOLS, Moment
from pi_memory.hosts.setup import command_files, extension, launch
from pi_memory.hosts.setup.files import Edit, Settings, edit_json, edit_toml, read, section, write
from pi_memory.model.errors import PiMemoryError
from pi_memory.workspace.host_folders import host_folder


class Host(StrEnum):
    PI = "pi"
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    CURSOR = "cursor"
    COPILOT = "copilot"


NAME = "pi-memory"
NEXT_STEP = {
    Host.PI: "Start pi, or type /reload in one that is running.",
    Host.CLAUDE_CODE: "Start a new Claude Code conversation. /mcp lists pi-memory.",
    Host.CODEX: "Start Codex, type /hooks and trust pi-memory's hooks: it skips them until you do.",
    Host.CURSOR: "Open a new chat in Cursor, and switch pi-memory on in its MCP settings.",
    Host.COPILOT: "Start Copilot CLI again. /mcp lists pi-memory.",
}

_PROGRAMS = {
    Host.PI: ("pi",),
    Host.CLAUDE_CODE: ("claude",),
    Host.CODEX: ("codex",),
    Host.CURSOR: ("cursor", "cursor-agent"),
    Host.COPILOT: ("copilot",),
}
_OUR_HOOK = re.compile(rf"""pi[-_]memory(\.exe)?["']? hook ({"|".join(EVENTS)}) """)
# The tools that run a command, or read or change a file. One hook before the call serves them.
_BEFORE: dict[str, str] = {
    Host.CLAUDE_CODE: "Bash|PowerShell|Monitor|Read|Edit|MultiEdit|Write|NotebookEdit",
    Host.CODEX: "Bash|apply_patch",
    Host.COPILOT: "Bash|Read|Edit|Write",
    # Here it can only stop a call, so reads need none. The shell has an event of its own.
    Host.CURSOR: "Write|StrReplace|Edit|EditNotebook|Delete",
}
_AFTER = QUESTION_TOOLS | {
    # This matcher takes Copilot's own names, though the payload has Claude Code's.
    Host.COPILOT: "ask_user|AskUserQuestion",
    Host.CURSOR: f"Shell|Read|{_BEFORE[Host.CURSOR]}",
}
# An earlier setup wrote it. It is still answered, so that those entries work until it runs again.
_UNUSED = "PostToolUseFailure"
# Codex starts a server with little of its own environment.
_FORWARDED = (
    "PI_MEMORY_PROFILE",
    "PI_MEMORY_MODE",
    "PI_CODING_AGENT_DIR",
    "CODEX_HOME",
    *VARIABLES,
)
# Their files have a version, and list each hook without a group around it.
_UNGROUPED = (Host.CURSOR, Host.COPILOT)
# Their lists of MCP servers may have comments.
COMMENTED = (Host.CURSOR, Host.COPILOT)
# What a user may add to one of our hooks: fields, and plain variables in front of its line.
_USERS_FIELDS = ("env", "timeoutSec", "statusMessage")
_VARIABLE = re.compile(r"""([A-Za-z_]\w*)=(?:[\w./:,@+-]*|'[^']*'|"[^"$`\\]*") +""")
_VARIABLES = re.compile(f"(?:{_VARIABLE.pattern})*")
_HOOK_SECONDS = 15
_CODEX_END_SECONDS = 3  # the most that Codex allows
# Where the hook that opens a dialog goes. Only Claude Code's can be kept to some commands.
_DIALOG_EVENTS = {Host.CLAUDE_CODE: "UserPromptExpansion", Host.CODEX: "UserPromptSubmit"}
_DIALOG_SECONDS = 3600


def plan(host: Host, *, remove: bool = False) -> list[Edit]:
    """The files that would change. A file that cannot be understood is refused."""
    if host is Host.PI:
        edits = extension.edits(remove)
    else:
        edits = [_server(host, remove), _hooks(host, remove), *command_files.edits(host, remove)]
    return [edit for edit in edits if edit.before != edit.after]


def carry_out(host: Host, edits: list[Edit]) -> None:
    for edit in edits:
        write(edit)
    if host is Host.PI:
        extension.remove_empty_folders()
    elif any(edit.after is None for edit in edits):
        command_files.remove_empty_folders(host)


def is_installed(host: Host) -> bool:
    return host_folder(host).is_dir() or any(map(shutil.which, _PROGRAMS[host]))


def is_connected(host: Host) -> bool:
    """Whether its settings hold entries of ours. A file that cannot be understood holds none."""
    with suppress(PiMemoryError):
        listing = extension.listing(remove=True) if host is Host.PI else _hooks(host, remove=True)
        return listing.before != listing.after
    return False


def hooks_file(host: Host) -> Path:
    names = {Host.CLAUDE_CODE: "settings.json", Host.COPILOT: f"hooks/{NAME}.json"}
    return host_folder(host) / names.get(host, "hooks.json")


def servers_file(host: Host) -> tuple[Path, str]:
    """With the key of its table of MCP servers."""
    folder = host_folder(host)
    if host is Host.CODEX:
        return folder / "config.toml", "mcp_servers"
    if host is Host.CURSOR:
        return folder / "mcp.json", "mcpServers"
    if host is Host.COPILOT:
        return folder / "mcp-config.json", "mcpServers"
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
                if host is Host.COPILOT:
                    ours.setdefault("tools", ["*"])
                if host is Host.CODEX:
                    with section(ours, "env_vars", []) as names:
                        names.extend([name for name in _FORWARDED if name not in names])

    if host is Host.CODEX:
        return edit_toml(path, list_server)
    entry["type"] = "stdio"
    if host is Host.CURSOR:
        entry["args"].append("--project-dir=${workspaceFolder}")
    return edit_json(path, list_server, comments=host in COMMENTED)


def _hooks(host: Host, remove: bool) -> Edit:
    def list_hooks(settings: Settings) -> None:
        had_hooks = "hooks" in settings
        events = [] if remove else [event for event in EVENTS[host] if event != _UNUSED]
        asks = None if remove or _is_switched_off(host) else _DIALOG_EVENTS.get(host)
        with section(settings, "hooks", {}) as hooks:
            for event in dict.fromkeys([*events, *filter(None, [asks]), *hooks]):
                wanted = _hook(host, event) if event in events else None
                dialog = _dialog_hook(host) if event == asks else None
                if wanted or dialog or isinstance(hooks.get(event), list):
                    with section(hooks, event, []) as entries:
                        entries[:] = _with_hook(entries, wanted, is_our_hook)
                        entries[:] = _with_hook(entries, dialog, is_our_dialog_hook)
        if host in _UNGROUPED and not remove:
            settings.setdefault("version", 1)
        elif host in _UNGROUPED and had_hooks and list(settings) == ["version"]:
            settings.clear()

    return edit_json(hooks_file(host), list_hooks)


def _is_switched_off(host: Host) -> bool:
    """Codex would report with every prompt that its hook cannot reach the server."""
    path, key = servers_file(host)
    match read(path).get(key) if host is Host.CODEX else None:
        case {"pi-memory": {"enabled": False}}:
            return True
    return False


def _hook(host: Host, event: str) -> dict[str, Any]:
    moment = EVENTS[host][event]
    seconds = _CODEX_END_SECONDS if (host, moment) == (Host.CODEX, Moment.END) else _HOOK_SECONDS
    handler = {"command": launch.hook_line(host, event), "timeout": seconds}
    tools = {Moment.CALL: _BEFORE, Moment.ACTION: _AFTER}.get(moment)
    matcher = {"matcher": tools[host]} if tools and event != CURSOR_SHELL else {}
    if host is Host.CURSOR:
        return {**handler, **matcher}
    if host is Host.COPILOT:
        return {"type": "command", **handler, **matcher}
    return {**matcher, "hooks": [{"type": "command", **handler}]}


def _dialog_hook(host: Host) -> dict[str, Any]:
    """The host calls the server itself, so that the server can put a form to the person."""
    given = {"prompt": "${prompt}", "conversation": "${session_id}", "folder": "${cwd}"}
    call = {"server": NAME, "tool": typed.DIALOG_TOOL, "input": {"host": host.value, **given}}
    matcher = {"matcher": f"^({typed.REVIEW}|{typed.PATCHES}|{typed.APPLY})$"}
    hooks = {"hooks": [{"type": "mcp_tool", **call, "timeout": _DIALOG_SECONDS}]}
    return matcher | hooks if host is Host.CLAUDE_CODE else hooks


def _with_hook(
    entries: list[Any], wanted: dict[str, Any] | None, is_ours: Callable[[Any], bool]
) -> list[Any]:
    """Ours keeps its place in the list, because Codex remembers what it trusts by position."""
    result, unplaced = [], [wanted] if wanted else []
    for entry in entries:
        handlers = handlers_in(entry)
        others = [handler for handler in handlers if not is_ours(handler)]
        if others == handlers:
            result.append(entry)
        elif others:
            result.append({**entry, "hooks": others})
        elif unplaced:
            result.append(unplaced.pop())
            _keep_additions(handlers[0], handlers_in(result[-1])[0])
    return result + unplaced


def handlers_in(entry: Any) -> list[Any]:
    """Claude Code and Codex group them under a matcher. Elsewhere each entry is one."""
    group = entry.get("hooks") if isinstance(entry, dict) else None
    return group if isinstance(group, list) else [entry]


def _keep_additions(old: dict[str, Any], new: dict[str, Any]) -> None:
    """Setup alone decides the variables that say where the store and the model are."""
    new.update({name: old[name] for name in _USERS_FIELDS if name in old})
    if isinstance(env := new.get("env"), dict):
        new["env"] = {name: value for name, value in env.items() if name not in PINNED}
    if isinstance(old.get("timeout"), int | float):
        new["timeout"] = max(new["timeout"], old["timeout"])
    if "command" not in new:
        return
    leading = _VARIABLES.match(str(old["command"]))
    variables = (
        it[0] for it in _VARIABLE.finditer(leading[0] if leading else "") if it[1] not in PINNED
    )
    new["command"] = "".join((*variables, new["command"]))


def is_our_hook(handler: Any) -> bool:
    return isinstance(handler, dict) and bool(_OUR_HOOK.search(str(handler.get("command"))))


def is_our_dialog_hook(handler: Any) -> bool:
    called = (handler.get("server"), handler.get("tool")) if isinstance(handler, dict) else None
    return called == (NAME, typed.DIALOG_TOOL)

"""pi-memory's entries as they stand in a host's files. A file that does not parse is refused."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pi_memory.hosts.setup import extension, plans
from pi_memory.hosts.setup.files import read
from pi_memory.hosts.setup.plans import NAME, Host
from pi_memory.model.errors import PiMemoryError


class Entry(NamedTuple):
    file: Path
    # The host's name for a hook's event. It is empty for the MCP server and for pi's bridge.
    event: str
    # With `shell`, a whole line for the host's shell. Without, the program that gets `args`.
    command: str
    args: tuple[str, ...]
    shell: bool
    env: Mapping[str, str]


class Written(NamedTuple):
    hooks: list[Entry]
    # The MCP server, or pi's bridge.
    server: Entry | None


def written(host: Host) -> Written:
    if host is Host.PI:
        path = extension.folder() / extension.LAUNCH
        return Written([], _server(path, read(path)))
    return Written(_hooks(host), _mcp_server(host))


def has_entries(host: Host) -> bool:
    """In any of its files that can be understood."""
    with suppress(PiMemoryError):
        if host is not Host.PI and _mcp_server(host):
            return True
    return plans.is_connected(host)


def is_outdated(host: Host) -> bool:
    """Whether setup would change the entries of a host that has some."""
    return any(written(host)) and bool(plans.plan(host))


def _hooks(host: Host) -> list[Entry]:
    path = plans.hooks_file(host)
    return [
        _entry(path, handler, event)
        for event, entries in _table(read(path).get("hooks")).items()
        for entry in (entries if isinstance(entries, list) else ())
        for handler in plans.handlers_in(entry)
        if plans.is_our_hook(handler)
    ]


def _mcp_server(host: Host) -> Entry | None:
    path, key = plans.servers_file(host)
    servers = read(path, comments=host in plans.COMMENTED).get(key)
    return _server(path, _table(servers).get(NAME))


def _server(path: Path, found: Any) -> Entry | None:
    return _entry(path, found) if _table(found).get("command") else None


def _entry(path: Path, found: Mapping[str, Any], event: str = "") -> Entry:
    given = found.get("args")
    args = tuple(map(str, given)) if isinstance(given, list) else ()
    env = {name: str(value) for name, value in _table(found.get("env")).items()}
    return Entry(path, event, str(found["command"]), args, bool(event) and given is None, env)


def _table(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}

"""A host's own settings that keep pi-memory's entries from running."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pi_memory.hosts.setup import plans
from pi_memory.hosts.setup.files import read
from pi_memory.hosts.setup.plans import NAME, Host
from pi_memory.model.errors import PiMemoryError
from pi_memory.model.wording import count
from pi_memory.workspace.git import top_of
from pi_memory.workspace.host_folders import host_folder

_TIGHT = (",", ":")


class Switch(NamedTuple):
    detail: str
    # False for what a flag of the host's can overrule, or a later version may record otherwise.
    certain: bool = True


def switched_off(host: Host) -> Iterator[Switch]:
    """For a conversation that starts in the working folder."""
    with suppress(FileNotFoundError):  # the folder is gone, as another check says
        if host is Host.CLAUDE_CODE:
            yield from _claude_code(Path.cwd())
        elif host is Host.COPILOT:
            yield from _copilot(top_of(Path.cwd()) or Path.cwd())
        elif host is Host.CODEX:
            yield from _codex()


def codex_hashes() -> dict[str, str]:
    """What Codex records of each of our hooks when a person trusts it, by its key there."""
    path, hashes = plans.hooks_file(Host.CODEX), {}
    for event, groups in _at(read(path), "hooks").items():
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", event).lower()
        for place, group in enumerate(groups if isinstance(groups, list) else ()):
            for at, handler in enumerate(plans.handlers_in(group)):
                is_command = plans.is_our_hook(handler)
                if is_command or plans.is_our_dialog_hook(handler):
                    matcher = {"matcher": group["matcher"]} if "matcher" in group else {}
                    hook = {
                        "event_name": name,
                        "hooks": [({"async": False} if is_command else {}) | handler],
                        **matcher,
                    }
                    text = json.dumps(hook, sort_keys=True, separators=_TIGHT, ensure_ascii=False)
                    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
                    hashes[f"{path}:{name}:{place}:{at}"] = f"sha256:{digest}"
    return hashes


def _settings_in(folder: Path) -> list[Path]:
    return [folder / name for name in ("settings.local.json", "settings.json")]


def _in_effect(path: Path, *, comments: bool = False) -> Mapping[str, Any]:
    """A host passes over a file that it cannot parse, so that switches nothing off."""
    with suppress(PiMemoryError):
        return read(path, comments=comments)
    return {}


def _all_hooks_off(*files: Path) -> Iterator[Switch]:
    """The first file that says either way decides."""
    for path in files:
        if (is_off := _in_effect(path).get("disableAllHooks")) is not None:
            if is_off:
                yield Switch(f"No hook runs. Take `disableAllHooks` out of {path}.")
            return


def _claude_code(folder: Path) -> Iterator[Switch]:
    yield from _all_hooks_off(*_settings_in(folder / ".claude"), plans.hooks_file(Host.CLAUDE_CODE))
    project = _at(read(plans.servers_file(Host.CLAUDE_CODE)[0]), "projects", folder.as_posix())
    if _has_tools_off(project):
        yield Switch(f"The tools are switched off in {folder}. Type /mcp there, and enable {NAME}.")


def _copilot(root: Path) -> Iterator[Switch]:
    yield from _all_hooks_off(plans.hooks_file(Host.COPILOT))
    yield from _all_hooks_off(
        *_settings_in(root / ".github/copilot"), *_settings_in(root / ".claude")
    )
    if _has_tools_off(_in_effect(path := host_folder("copilot") / "settings.json", comments=True)):
        yield Switch(f"The tools are off. Take {NAME} out of `disabledMcpServers` in {path}.")


def _has_tools_off(settings: Mapping[str, Any]) -> bool:
    return isinstance(disabled := settings.get("disabledMcpServers"), list) and NAME in disabled


def _codex() -> Iterator[Switch]:
    path, servers = plans.servers_file(Host.CODEX)
    settings = read(path)
    if _at(settings, "features").get("hooks") is False:
        yield Switch("No hook runs. Run `codex features enable hooks`.")
    if _at(settings, servers, NAME).get("enabled") is False:
        yield Switch(f"The tools are off. Take `enabled` out of [{servers}.{NAME}] in {path}.")
    states = [(_at(settings, "hooks", "state", key), it) for key, it in codex_hashes().items()]
    if off := sum(state.get("enabled") is False for state, _ in states):
        yield Switch(f"You have switched off {count(off, 'hook')}. Type /hooks in Codex.")
    if untrusted := sum(state.get("trusted_hash") != digest for state, digest in states):
        detail = f"Codex skips {count(untrusted, 'hook')} that you have not trusted yet."
        yield Switch(f"{detail} Start it, type /hooks and trust them.", certain=False)


def _at(table: Any, *keys: str) -> Mapping[str, Any]:
    for key in keys:
        table = table.get(key) if isinstance(table, Mapping) else None
    return table if isinstance(table, Mapping) else {}

"""Copies the extension into pi's folder, and lists it in pi's settings."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pi_memory.hosts.setup import launch
from pi_memory.hosts.setup.files import Edit, Settings, edit_json, replace, section
from pi_memory.workspace.host_folders import host_folder

LAUNCH = "launch.json"

_FOLDER = "pi-memory-extension"
# Where it was first installed. pi-persistent-intelligence keeps its data there.
_FORMER = "pi-memory"
_SHIPPED = Path(__file__).parent.parent / "pi" / "extension"
_FILES = ("package.json", "index.ts", "child.ts")


def edits(remove: bool) -> list[Edit]:
    agent = host_folder("pi")
    files = _shipped() | {LAUNCH: json.dumps(launch.server("bridge"), indent=2) + "\n"}
    copies = [replace(agent / _FOLDER / name, None if remove else it) for name, it in files.items()]
    former = [replace(agent / _FORMER / name, None) for name in files] if _is_at_former() else []
    return [*copies, listing(remove), *former]


def listing(remove: bool) -> Edit:
    agent = host_folder("pi")

    def names(entry: Any, folder: str) -> bool:
        source = entry.get("source") if isinstance(entry, dict) else entry
        return source in (folder, f"./{folder}", str(agent / folder))

    def moved(entry: Any) -> Any:
        """What the user added to the entry, such as a filter, stays."""
        if names(entry, _FOLDER):
            return entry
        return {**entry, "source": f"./{_FOLDER}"} if isinstance(entry, dict) else f"./{_FOLDER}"

    def list_package(settings: Settings) -> None:
        with section(settings, "packages", []) as packages:
            ours = [it for it in packages if names(it, _FOLDER) or names(it, _FORMER)]
            place = packages.index(ours[0]) if ours else len(packages)
            packages[:] = [it for it in packages if it not in ours]
            if not remove:
                packages.insert(place, moved(ours[0] if ours else None))

    return edit_json(agent / "settings.json", list_package)


def folder() -> Path:
    """Where the installed copy is."""
    return host_folder("pi") / (_FORMER if _is_at_former() else _FOLDER)


def extension_is_outdated() -> bool:
    """pi loads a copy, which an upgrade of this package leaves as it was."""
    copies = [replace(folder() / name, text) for name, text in _shipped().items()]
    return _is_at_former() or any(edit.before not in (None, edit.after) for edit in copies)


def remove_empty_folders() -> None:
    for name in (_FOLDER, _FORMER):
        with suppress(OSError):
            (host_folder("pi") / name).rmdir()


def _is_at_former() -> bool:
    former = host_folder("pi") / _FORMER
    return all((former / name).is_file() for name in (LAUNCH, "child.ts"))


def _shipped() -> dict[str, str]:
    return {name: (_SHIPPED / name).read_text(encoding="utf-8") for name in _FILES}

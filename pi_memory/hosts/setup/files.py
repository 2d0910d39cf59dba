"""Edits another program's settings files. Every edit is worked out before any is written."""

import copy
import json
import re
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pi_memory.files import read_text, write_file
from pi_memory.model.errors import BadInput
from pi_memory.model.values import encodable
from pi_memory.text.json_text import without_comments

Settings = MutableMapping[str, Any]

# Claude Code keeps its history of projects in the file that lists its MCP servers.
_MAX_BYTES = 200_000_000
_INDENT = re.compile(r'\n([ \t]+)"')


class Edit(NamedTuple):
    """A file before and after. None stands for no file."""

    path: Path
    before: str | None
    after: str | None

    @property
    def action(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "update"


class WrongShape(Exception):
    """The file parses, but a key that setup needs holds another type of value."""


@contextmanager
def section(settings: Settings, key: str, empty: Any) -> Iterator[Any]:
    """The table or list at `key`. It is added only if it gains an entry, and goes with its last."""
    found = settings.get(key)
    if found is None:
        yield empty
        if empty:
            settings[key] = empty
        return
    if not isinstance(found, type(empty)):
        raise WrongShape(f"`{key}` is not a {'list' if isinstance(empty, list) else 'table'}")
    had_entries = bool(found)
    yield found
    if had_entries and not found:
        del settings[key]


def replace(path: Path, text: str | None) -> Edit:
    return Edit(path, _read(path), text)


def edit_json(path: Path, change: Callable[[Settings], None], *, comments: bool = False) -> Edit:
    """With `comments`, the host allows them in this file."""
    before = _read(path)
    plain = without_comments(before or "") if comments else before or ""
    try:
        old = json.loads(plain) if plain.strip() else {}
        if not isinstance(old, dict):
            raise WrongShape("it is not a JSON object")
        new = copy.deepcopy(old)
        change(new)
    except (ValueError, RecursionError, WrongShape) as error:
        raise _unusable(path, error) from None
    if new == old:
        return Edit(path, before, before)
    if before and plain.count("/") < before.count("/"):
        raise BadInput(
            f"Changing {path} would lose its comments. Take them out, run setup again, and put "
            "them back."
        )
    indent = found[1] if (found := _INDENT.search(before or "")) else "  "
    # Half of a surrogate pair, as JavaScript leaves when it cuts a string, stays an escape.
    text = encodable(json.dumps(new, indent=indent, ensure_ascii=False))
    return Edit(path, before, text + "\n" if new else None)


def edit_toml(path: Path, change: Callable[[Settings], None]) -> Edit:
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    before = _read(path)
    try:
        document = tomlkit.parse(before or "")
        old = document.unwrap()
        change(document)
        after = tomlkit.dumps(document)
        new = tomlkit.parse(after).unwrap()
    except (TOMLKitError, ValueError, WrongShape) as error:
        raise _unusable(path, error) from None
    if new == old:
        return Edit(path, before, before)
    return Edit(path, before, after.rstrip("\n") + "\n" if after.strip() else None)


def read(path: Path, *, comments: bool = False) -> Settings:
    """A missing file has no settings."""
    found: dict[str, Any] = {}
    if path.suffix == ".toml":
        edit_toml(path, found.update)
    else:
        edit_json(path, found.update, comments=comments)
    return {key: it.unwrap() if hasattr(it, "unwrap") else it for key, it in found.items()}


def write(edit: Edit) -> None:
    """The file keeps its line endings, and one that is a link is emptied and not removed."""
    path = edit.path
    if edit.after is None and not path.is_symlink():
        path.unlink(missing_ok=True)
        return
    text = edit.after or ("{}\n" if path.suffix == ".json" else "")
    crlf = path.exists() and b"\r\n" in path.read_bytes()
    write_file(path, text.replace("\n", "\r\n") if crlf else text, private=not path.exists())


def _read(path: Path) -> str | None:
    return read_text(path, _MAX_BYTES) if path.exists() else None


def _unusable(path: Path, error: Exception) -> BadInput:
    return BadInput(
        f"{path} could not be understood: {error}. Nothing was changed for this host. "
        "Repair the file and try again."
    )

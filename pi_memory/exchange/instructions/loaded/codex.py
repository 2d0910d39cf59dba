"""What Codex loads: the user's AGENTS.md, and one file a folder from the project's root down."""

import os
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pi_memory.exchange.instructions.loaded.disk import data_of, first_of, read
from pi_memory.exchange.transcripts.lines import text_at, value_at
from pi_memory.exchange.transcripts.tail import Tail
from pi_memory.files import decode
from pi_memory.model.recall import Loaded
from pi_memory.workspace.host_folders import host_folder

_NAMES = ("AGENTS.override.md", "AGENTS.md")
_MOST_BYTES = 32 * 1024
_BETWEEN = "--- project-doc ---"


def files(cwd: Path, tail: Tail | None) -> Iterable[Loaded | None]:
    if tail is None or not tail.data:
        return _on_disk(cwd, None)
    for start in tail.starts(b'"type":"world_state"'):
        payload = value_at(tail.entry(start), "payload")
        state = value_at(payload, "state")
        # Any line but a full one holds only what has changed.
        if value_at(payload, "full") or (isinstance(state, dict) and "agents_md" in state):
            return _named(text_at(state, "agents_md", "text"), cwd)
    return _on_disk(cwd, tail.began)


def _named(joined: str, cwd: Path) -> Iterator[Loaded]:
    """The transcript has the files as one text. Those on disk tell where each of them ends."""
    rest = _text(joined.encode(errors="replace"))
    for file in filter(None, _on_disk(cwd, None)):
        if not (text := file.text.strip()):
            continue
        if not f"{rest}\n".startswith(f"{text}\n"):
            yield Loaded(file.path, rest)
            return
        yield file
        rest = rest[len(text) :].strip().removeprefix(_BETWEEN).lstrip("\ufeff \n")


def _on_disk(cwd: Path, before: float | None) -> Iterator[Loaded | None]:
    home = host_folder("codex")
    own = (read(home / name) for name in _NAMES)
    if file := next((it for it in own if it and it.text.strip()), None):
        yield read(Path(file.path), before)
    settings = _settings(home)
    above = [cwd, *cwd.parents]
    markers = _strings(settings.get("project_root_markers", [".git"]))
    roots = (it for it in above if any(os.path.exists(it / name) for name in markers))  # noqa: PTH110
    folders = above[above.index(next(roots, cwd)) :: -1]
    levels = (text_at(settings, "projects", str(it), "trust_level") for it in reversed(folders))
    trust = next(filter(None, levels), "")
    if trust == "untrusted":
        return
    for folder in folders if trust == "trusted" else ():
        settings |= _settings(folder / ".codex")
    room = settings.get("project_doc_max_bytes", _MOST_BYTES)
    names = (*_NAMES, *_strings(settings.get("project_doc_fallback_filenames")))
    for path in filter(None, (first_of(folder, names) for folder in folders)):
        if not isinstance(room, int) or room <= 0 or (data := data_of(path, before)) is None:
            return
        # Half a line may say what the whole does not.
        kept = data if len(data) <= room else data[: data.rfind(b"\n", 0, room) + 1]
        yield Loaded(str(path), _text(kept))
        room -= len(data)


def _text(data: bytes) -> str:
    """Codex takes any bytes for UTF-8."""
    return "" if b"\0" in data else decode(data.decode(errors="replace").encode(), "").strip()


def _settings(folder: Path) -> dict[str, Any]:
    with suppress(tomllib.TOMLDecodeError, RecursionError):
        return tomllib.loads(file.text) if (file := read(folder / "config.toml")) else {}
    return {}


def _strings(value: object) -> list[str]:
    return [it for it in value if isinstance(it, str)] if isinstance(value, list) else []

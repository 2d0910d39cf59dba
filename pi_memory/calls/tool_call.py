"""One view of a tool call, whichever host made it."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pi_memory.calls.changes import (
    PATCH_START,
    Change,
    Reach,
    located,
    patch_changes,
    shell_changes,
)
from pi_memory.calls.programs import Program, programs_in
from pi_memory.workspace.paths import relative

# In lower case and without underscores. Another tool's `command` or `content` could mean anything.
_RUNS = "bash shell shellcommand execcommand localshell container.exec powershell monitor"
_WRITES = "edit multiedit write notebookedit applypatch strreplace delete editnotebook"
_ACTING = frozenset(f"{_RUNS} {_WRITES}".split())
# The `command` of the one file tool that Copilot gives some models. It is not a shell's.
_EDITOR_VERBS = ("view", "create", "str_replace", "insert")


class ToolCall(NamedTuple):
    # Absolute. The folder of each program starts from it.
    folder: str
    programs: tuple[Program, ...] = ()
    changes: tuple[Change, ...] = ()
    # The file that the tool is given by name, to read or to write.
    file: str = ""


def read_call(tool: str, arguments: object, cwd: str | os.PathLike[str]) -> ToolCall:
    """Without the tool's name, the arguments alone tell what it does. Odd ones say nothing."""
    kind, start = tool.lower().replace("_", ""), os.fspath(cwd)
    given = _decoded(arguments)
    given = {"input": given} if isinstance(given, str) else given
    if not isinstance(given, Mapping) or (kind and kind not in _ACTING):
        return ToolCall(start)
    if "path" in given and given.get("command") in _EDITOR_VERBS:
        kind = "read" if given["command"] == "view" else kind
        given = {**given, "command": ""}
    folder = located(start, _text(given, "workdir", "working_directory", "cwd")) or start
    line, patch = (
        given.get("command") or given.get("cmd"),
        _text(given, "command", "input", "patch"),
    )
    programs: list[Program] = []
    changes: list[Change] = []
    if kind == "applypatch" or patch.lstrip().startswith(PATCH_START):
        changes += patch_changes(patch, folder)
    elif isinstance(line, str | list):
        programs = programs_in(line if isinstance(line, str) else [str(word) for word in line])
        changes += (change for program in programs for change in shell_changes(program, folder))
    # pi takes `@src/a.py` for `src/a.py`.
    name = _text(given, "file_path", "path", "notebook_path", "target_notebook").removeprefix("@")
    if file := located(folder, name):
        edits = list(_edits(file, given))
        if not edits and kind in _WRITES.split():
            edits = [Change(file, reach=Reach.TREE if kind == "delete" else Reach.PART)]
        changes += edits
    return ToolCall(folder, tuple(programs), tuple(dict.fromkeys(changes)), file)


def own_commands(call: ToolCall) -> list[Sequence[str]]:
    """The arguments of each `pi-memory` command that the call runs."""
    names = ("pi-memory", "pi_memory", "pi_memory.__main__")
    return [program.arguments for program in call.programs if program.name in names]


def from_root(path: str | Path, root: Path) -> str:
    """Empty for a path outside the project. Links are followed only to get into it."""
    inside = relative(path, root)
    if Path(inside).is_absolute():
        inside = relative(os.path.realpath(path), root)
    return "" if Path(inside).is_absolute() else inside


def _edits(file: str, given: Mapping[str, Any]) -> Iterator[Change]:
    if content := _text(given, "content", "contents", "file_text"):
        yield Change(file, "", content, Reach.FILE)
    mode = _text(given, "edit_mode")
    if (source := _text(given, "new_source")) and mode != "delete":
        cell = "" if mode == "insert" else _text(given, "cell_id")
        yield Change(file, cell, source, Reach.CELL if cell else Reach.PART)
    edits = _decoded(given.get("edits"))
    for edit in (given, *(edits if isinstance(edits, list) else [edits])):
        if isinstance(edit, Mapping):
            old = _text(edit, "old_string", "oldText", "old_str")
            new = _text(edit, "new_string", "newText", "new_str")
            yield from [Change(file, old, new)] if old or new else ()


def _text(given: Mapping[str, Any], *keys: str) -> str:
    return next((value for key in keys if isinstance(value := given.get(key), str) and value), "")


def _decoded(value: object) -> object:
    """Codex's transcripts, and some models, give an object or a list as JSON text."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value

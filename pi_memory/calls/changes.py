"""What a patch or a plain shell command does to files."""

from collections.abc import Iterator
from enum import Enum, auto
from os.path import basename, expanduser, isdir, join, normpath
from typing import NamedTuple

from pi_memory.calls.arguments import leading_options, read_arguments
from pi_memory.calls.programs import Program, joined

PATCH_START = "*** Begin Patch"
_PATH_CHARS = 1_000
_WRITERS = frozenset("rm unlink rmdir touch truncate tee sed perl cp mv ln".split())


class Reach(Enum):
    # The new text takes the place of the old.
    PART = auto()
    # It takes the place of all that the file holds now.
    FILE = auto()
    # It takes the place of the notebook's cell whose id is `old`.
    CELL = auto()
    # The path goes, with all that is beneath it.
    TREE = auto()


class Change(NamedTuple):
    # Absolute.
    path: str
    old: str = ""
    new: str = ""
    reach: Reach = Reach.PART


def located(folder: str, name: str) -> str:
    """An absolute path, or an empty one for a name that no file can have."""
    if not name or len(name) > _PATH_CHARS or not name.isprintable():
        return ""
    return normpath(join(folder, expanduser(name)))


def patch_changes(patch: str, folder: str) -> Iterator[Change]:
    """Codex's `apply_patch` format. Each hunk is one change."""
    path, reach = "", Reach.PART
    hunk: list[str] = []
    for line in (*patch.replace("\r\n", "\n").split("\n"), "***"):
        if not line.startswith(("***", "@@")):
            hunk.append(line)
            continue
        if path:
            old, new = ("\n".join(it[1:] for it in hunk if it[:1] != sign) for sign in "+-")
            yield Change(path, old, new, reach)
        hunk = []
        header, _, name = line.partition(": ")
        if header.endswith((" File", "Move to")) and line.startswith("***") and name:
            path = located(folder, name.strip())
            reach = Reach.FILE if header == "*** Add File" else Reach.PART
        elif line.startswith("*** End Patch"):
            path = ""


def shell_changes(program: Program, start: str) -> Iterator[Change]:
    """Only what is sure: a path that depends on a variable is left out."""

    def at(name: str) -> str:
        path = joined(program.folder, name)
        unsure = "$" in path or "{}" in path or path.startswith("/dev/") or not name
        return "" if unsure else located(start, path)

    output = program.output or ""
    for sign, name in program.redirections:
        if ">" in sign and (path := at(name)):
            printed = "" if sign[0] in "23456789" else output
            yield Change(path, "", printed, Reach.PART if ">>" in sign else Reach.FILE)
    if program.name in ("apply_patch", "applypatch") and (folder := at(".")):
        yield from patch_changes(program.input or "".join(program.arguments[:1]), folder)
    for change in _by_program(program, start):
        if path := at(change.path):
            yield change._replace(path=path)


def _by_program(program: Program, start: str) -> Iterator[Change]:
    """With paths as they were typed."""
    name, words, folder = program.name, program.arguments, ""
    if name == "git":
        own, rest = leading_options(name, words)
        if not rest or rest[0] not in ("rm", "mv") or {"--cached", "-n", "--dry-run"} & {*rest}:
            return
        name, words, folder = rest[0], tuple(rest[1:]), own.get("-C", "")
    if name not in _WRITERS or "--help" in (given := read_arguments(name, words)).options:
        return
    # The empty word is the suffix in macOS's `sed -i ''`.
    options, files = given.options, [join(folder, word) for word in given.words if word]
    if name in ("cp", "mv", "ln"):
        into = given.value("--target-directory")
        target = into or (files.pop() if len(files) > 1 else "")
        is_folder = isdir(located(start, joined(program.folder, target)))
        for file in files if target else ():
            inside = into or len(files) > 1 or target.endswith("/") or is_folder
            yield Change(join(target, basename(file.rstrip("/"))) if inside else target)
            yield from [Change(file, reach=Reach.TREE)] if name == "mv" else ()
    elif name in ("sed", "perl"):
        scripted = options & {"--expression", "--file"} or given.value("--regexp-extended")
        yield from map(Change, files[not scripted :] if "--in-place" in options else ())
    else:
        reach = Reach.PART if options & {"-a", "--append"} or name != "tee" else Reach.FILE
        reach = Reach.TREE if name in ("rm", "rmdir") else reach
        yield from (Change(file, "", program.output or "", reach) for file in files)

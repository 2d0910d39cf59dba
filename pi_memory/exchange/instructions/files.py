"""Finds the instruction files that an import reads."""

import os
from collections.abc import Iterator
from pathlib import Path

from pi_memory.exchange.instructions.inactive import why_inactive
from pi_memory.model.errors import NotFound
from pi_memory.recall.instructions.reader import InstructionFile, Reader
from pi_memory.workspace.git import Checkout, ignored
from pi_memory.workspace.paths import relative
from pi_memory.workspace.rule_files import NOT_OURS, folder_of
from pi_memory.workspace.rule_files import is_rule_file as is_rule_file


def instruction_files(path: Path, root: Path) -> tuple[list[InstructionFile], list[str]]:
    """Read a file, or every instruction file under a folder, once each. Also says what was not.

    `root` is the project's. A folder or file from elsewhere is read as part of its own repository.
    """
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on an over-long name
        raise NotFound(f"There is no file or folder at {path}. Check the path.")
    is_folder = path.is_dir()
    path = path.resolve() if is_folder else path.absolute().parent.resolve() / path.name
    home = root if path.is_relative_to(root) else Checkout(path if is_folder else path.parent).root
    reader = Reader(root, home)
    if is_folder:
        for file in _walk(path):
            reader.follow(file, folder_of(file, home), 0, relative(file, home), why_inactive)
    else:
        folder = folder_of(path, home) if home == root and is_rule_file(path) else ""
        reader.take(path.resolve(), folder, 0)
    reader.finish()
    return list(reader.files.values()), list(dict.fromkeys(reader.problems))


def _walk(top: Path) -> Iterator[Path]:
    """Rule files, the shallowest first. Dependencies and other repositories have their own."""
    found = []
    for folder, children, names in os.walk(top):
        here = Path(folder)
        children[:] = [
            name
            for name in children
            if name not in NOT_OURS and not os.path.lexists(here / name / ".git")
        ]
        found += [here / name for name in names if is_rule_file(here / name)]
    # By folder, since people keep their own CLAUDE.local.md or .cursor/ out of git.
    folders = {file: folder_of(file, top) for file in found}
    built = ignored(top, sorted(set(folders.values()) - {""}))
    ours = (file for file in found if folders[file] not in built)
    yield from sorted(ours, key=lambda file: (len(file.parts), file))

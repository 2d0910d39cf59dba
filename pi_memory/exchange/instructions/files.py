"""Finds the instruction files that an import reads."""

import os
from collections.abc import Iterator
from pathlib import Path

from pi_memory.exchange.instructions.host_memory import INDEX, claude_folder, notes_in, topics_of
from pi_memory.exchange.instructions.inactive import why_inactive
from pi_memory.model.errors import NotFound
from pi_memory.recall.instructions.reader import InstructionFile, Reader
from pi_memory.workspace.git import Checkout, ignored
from pi_memory.workspace.paths import relative
from pi_memory.workspace.rule_files import NOT_OURS, folder_of
from pi_memory.workspace.rule_files import is_rule_file as is_rule_file


def instruction_files(path: Path, checkout: Checkout) -> tuple[list[InstructionFile], list[str]]:
    """Read a file, or every instruction file under a folder, once each. Also says what was not.

    A folder or file from outside the checkout is read as part of its own repository. The project's
    root stands for Claude Code's notes on it too.
    """
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on an over-long name
        raise NotFound(f"There is no file or folder at {path}. Check the path.")
    root, is_folder = checkout.root, path.is_dir()
    path = path.resolve() if is_folder else path.absolute().parent.resolve() / path.name
    home = root if path.is_relative_to(root) else Checkout(path if is_folder else path.parent).root
    reader = Reader(root, home)
    if is_folder:
        for file in _walk(path):
            reader.follow(file, folder_of(file, home), 0, relative(file, home), why_inactive)
        for file in _notes(path):
            reader.follow(file, "", 0, relative(file, home))
    else:
        folder = folder_of(path, home) if home == root and is_rule_file(path) else ""
        reader.take(path.resolve(), folder, 0)
    readers = [reader]
    if path == root and (notes := claude_folder(checkout.path)):
        readers.append(Reader(root, notes))
        for file in notes_in(notes):
            readers[-1].follow(file, "", 0, str(file))
    for reader in readers:
        for topic in [topic for it in reader.files.values() for topic in topics_of(it)]:
            if topic.resolve() not in reader.files:
                reader.follow(topic, "", 0, relative(topic, root))
        reader.finish()
    files = {path: file for it in readers for path, file in it.files.items()}
    return list(files.values()), list(dict.fromkeys(line for it in readers for line in it.problems))


def _notes(top: Path) -> Iterator[Path]:
    """Those of a folder in the form of Claude Code's memory, if `top` is one or holds one."""
    for folder in (top, top / "memory", top / ".claude" / "memory"):
        if os.path.isfile(folder / INDEX):  # noqa: PTH113 - Path.is_file raises on a long name
            # Beside the MEMORY.md of a repository lie its README and its changelog.
            yield from [folder / INDEX] if os.path.lexists(folder / ".git") else notes_in(folder)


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

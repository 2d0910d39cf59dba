"""The part of a project that a person meant by "this package", from where they said it."""

import re
from pathlib import Path

from pi_memory.engine import Engine
from pi_memory.model.inbox import Candidate
from pi_memory.text.word_lists import pattern, word_set
from pi_memory.workspace.paths import matches

_SPECIAL = re.compile(r"[\\*?\[\]]")


def paths_offered(engine: Engine, candidate: Candidate) -> tuple[str, ...]:
    """A glob for each folder that the user's words point to, unless its scope is chosen already."""
    if candidate.retires or candidate.scope.paths or not candidate.scope.project:
        return ()
    root, sayings = (
        engine.place.root,
        engine.store.evidence.get_many(candidate.evidence_ids).values(),
    )
    folders = (_folder_meant(root, root / it.folder, it.excerpt) for it in sayings if it.folder)
    named = {folder.relative_to(root).as_posix() for folder in folders if folder}
    globs = {_SPECIAL.sub(r"\\\g<0>", name) + "/**": name for name in sorted(named)}
    # A name with braces, or one that starts with "!", cannot be written as a glob.
    return tuple(it for it, name in globs.items() if matches((it,), [f"{name}/file"]))


def _folder_meant(root: Path, folder: Path, words: str) -> Path | None:
    if ".." in folder.parts or not folder.is_relative_to(root) or not folder.is_dir():
        return None
    if _says("whole_project", words):
        return None
    if _says("this_folder", words):
        return folder
    if not _says("this_package", words):
        return None
    within = [it for it in (folder, *folder.parents) if root in it.parents]
    manifests = word_set("capture", "subfolders", "manifests")
    for each in within:
        if any(found for name in manifests for found in each.glob(name)):
            return each
    # In `src/` of a project that is one package, "this package" is the project.
    common = word_set("capture", "subfolders", "common_names")
    if not _says("this_module", words) and within and within[-1].name in common:
        return None
    return next((it for it in within if it.name not in common), None)


def _says(name: str, words: str) -> bool:
    return bool(pattern("capture", "subfolders", name).search(words))

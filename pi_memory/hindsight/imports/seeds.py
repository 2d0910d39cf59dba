"""Imports a project's notes and documents as they are."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from pi_memory.files import read_text
from pi_memory.hindsight.connection import Connection
from pi_memory.hindsight.files import given_path, inside_project
from pi_memory.hindsight.imports.batch import Batch, Document
from pi_memory.hindsight.imports.seed_ids import PREFIX, other_spelling, seed_id
from pi_memory.hindsight.outbound import DOCUMENT_BYTES
from pi_memory.model.errors import BadInput, NotFound, Refused, TooLarge
from pi_memory.workspace.git import ignored

SEED_FILES = 2_000
_SUFFIXES = (".md", ".txt", ".json")


def seeds(connection: Connection, paths: Sequence[str | Path], tags: Sequence[str] = ()) -> Batch:
    """A named file that cannot be imported is an error. One found in a folder is only skipped."""
    root, documents, skipped = connection.place.root, {}, []
    for given in paths:
        path = inside_project(root, given_path(connection.place.cwd, given))
        for file in _files_in(path) if path.is_dir() else [path]:
            try:
                document = _document(connection, inside_project(root, file), tags)
                documents[document.id] = document
            except (BadInput, NotFound, Refused) as error:
                if file == path:
                    raise
                skipped.append(str(error))
    return Batch(
        documents=list(documents.values()),
        prefix=PREFIX,
        other_ids={id_: it for id_ in documents if (it := other_spelling(connection, id_))},
        kept=len(documents),
        dropped=len(skipped),
        skipped=skipped,
    )


def _document(connection: Connection, path: Path, tags: Sequence[str]) -> Document:
    name = path.relative_to(connection.place.root).as_posix()
    if not path.is_file():
        raise NotFound(f"There is no file at {path}. Check the path.")
    if path.suffix.lower() not in _SUFFIXES:
        raise BadInput(f"{name} is not a .md, .txt or .json file. Use hindsight_retain_files.")
    text = read_text(path, DOCUMENT_BYTES)
    if "\0" in text or not (text := connection.engine.screen.clean(text)).strip():
        raise BadInput(f"{name} holds no text. Leave it out.")
    return Document(
        id=seed_id(name),
        content=text,
        context=f"The project's file {name}",
        tags=("import:seed-content", *tags),
        metadata={"source_file": name},
        # Reference material is about no particular time.
        timestamp="unset",
    )


def _files_in(folder: Path) -> list[Path]:
    """Without what is hidden or ignored by git, which is where settings and keys are kept."""
    files = []
    for file in _walk(folder):
        files.append(file)
        if len(files) > SEED_FILES:
            raise TooLarge(f"{folder} holds over {SEED_FILES:,} files. Name a smaller folder.")
    return files


def _walk(folder: Path) -> Iterator[Path]:
    for parent, subfolders, names in os.walk(folder):
        wanted = [name for name in names if name.lower().endswith(_SUFFIXES)]
        visible = [it for it in (*subfolders, *wanted) if it[0] != "." and it != "node_modules"]
        shown = set(visible) - ignored(Path(parent), visible[: SEED_FILES * 2])
        subfolders[:] = sorted(shown.intersection(subfolders))
        yield from (Path(parent, name) for name in sorted(shown.intersection(wanted)))

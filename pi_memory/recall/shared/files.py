"""The files of a checkout that hold a shared section, as they are and as git has had them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from pi_memory.files import read_bytes
from pi_memory.model.errors import BadInput, PiMemoryError
from pi_memory.text.shared.rule import SharedRule
from pi_memory.text.shared.section import FILE_BYTES, Document, may_hold_section, rules_in
from pi_memory.workspace.git import git
from pi_memory.workspace.rule_files import NOT_OURS, is_prose
from pi_memory.workspace.versions import blobs, changes_to, head_of

DEFAULT = "AGENTS.md"
# These are looked at without asking git.
USUAL = (DEFAULT, "CLAUDE.md")


class History(NamedTuple):
    # Each rule's id, with every version that a commit has had.
    had: dict[str, set[tuple[str, frozenset[str]]]]
    # The ids of those that a commit took out.
    removed: set[str]


class SharedFiles:
    def __init__(self, root: Path, names: Iterable[str]) -> None:
        self.root = root
        inside = (name_within(root, root / name) for name in dict.fromkeys((*USUAL, *names)))
        self.names = tuple(dict.fromkeys(filter(None, inside)))
        self.documents: dict[str, Document] = {}
        # Why a section cannot be read. While there is one, no rule counts as removed.
        self.problems: list[str] = []
        # The files with a section, whether or not it can be read.
        self.having: list[str] = []
        for name in self.names:
            try:
                data = _read(root / name)
                if may_hold_section(data) and (document := Document(data, name)).span:
                    _ = document.rules
                    self.documents[name] = document
                    self.having.append(name)
            except PiMemoryError as error:
                self.problems.append(str(error))
                self.having.append(name)

    @cached_property
    def rules(self) -> dict[str, dict[str, SharedRule]]:
        """By id, each rule as each file has it."""
        found: dict[str, dict[str, SharedRule]] = {}
        for name, document in self.documents.items():
            for id_, rule in document.rules.items():
                found.setdefault(id_, {})[name] = rule
        return found

    @cached_property
    def searched(self) -> "SharedFiles":
        """With any other file of the checkout that has a section."""
        return SharedFiles(self.root, (*self.names, *marked_files(self.root)))

    @cached_property
    def head(self) -> str:
        return head_of(self.root)

    @property
    def history(self) -> History:
        return self.history_of(self.head)

    def history_of(self, commit: str) -> History:
        return _kept_history(self.root, self.names, commit if commit.isalnum() else "")

    @cached_property
    def on_any_branch(self) -> History:
        return _history(self.root, self.names, "--all")

    @cached_property
    def is_edited(self) -> bool:
        """Whether a section has other rules than were committed."""
        committed = blobs(self.root, [f"HEAD:{name}" for name in self.documents])
        return any(
            not may_hold_section(data := committed.get(f"HEAD:{name}", b""))
            or rules_in(data) != document.rules
            for name, document in self.documents.items()
        )


def name_within(root: Path, path: Path) -> str | None:
    """From the root, after following links. None for a path that leads out, or into `.git`."""
    with suppress(ValueError):
        inside = Path(os.path.realpath(path)).relative_to(root)
        return None if ".git" in map(str.lower, inside.parts) else inside.as_posix()
    return None


def marked_files(root: Path) -> list[str]:
    """Every prose file that may hold a section, whether git tracks it or has yet to."""
    listed = git(root, "ls-files", "-z", "-co", "--exclude-standard").split("\0")
    endings = (".md", ".mdc", ".markdown", ".txt", ".rst", "rules")
    found = []
    for name in (it for it in listed if it.lower().endswith(endings)):
        if can_be_shared(name) and (inside := name_within(root, root / name)):
            with suppress(PiMemoryError):
                found += [inside] * may_hold_section(_read(root / inside))
    return found


def can_be_shared(name: str) -> bool:
    return is_prose(Path(name)) and NOT_OURS.isdisjoint(name.split("/"))


def read_document(root: Path, name: str) -> Document:
    if os.path.lexists(root / name) and not (root / name).is_file():
        raise BadInput(f"{name} is not a file. Name one, such as {DEFAULT}.")
    return Document(_read(root / name), name)


def _read(path: Path) -> bytes:
    return read_bytes(path, FILE_BYTES) if os.path.isfile(path) else b""  # noqa: PTH113


def _history(root: Path, names: tuple[str, ...], revision: str) -> History:
    changes = changes_to(root, names, revision) if revision else []
    found = blobs(root, {id_ for change in changes for id_ in change}) if changes else {}
    versions = {id_: rules_in(data) for id_, data in found.items() if len(data) <= FILE_BYTES}
    history = History({}, set())
    for rules in filter(None, versions.values()):
        for id_, rule in rules.items():
            history.had.setdefault(id_, set()).add(rule.version)
    for before, after in changes:
        if (kept := versions.get(after, {})) is not None:
            history.removed.update((versions.get(before) or {}).keys() - kept.keys())
    return history


# What lies behind a commit never changes.
_kept_history = lru_cache(maxsize=8)(_history)

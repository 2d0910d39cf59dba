"""Which of the files that a host has loaded says all that a statement does."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pi_memory.model.enums import TrustClass
from pi_memory.model.errors import PiMemoryError
from pi_memory.model.recall import Loaded
from pi_memory.model.record import Statement
from pi_memory.text.normalise import fold
from pi_memory.workspace.citations import LATIN_WORD
from pi_memory.workspace.paths import relative
from pi_memory.workspace.rule_files import folder_of, is_rule_file

if TYPE_CHECKING:
    from pi_memory.recall.instructions.reader import InstructionFile
    from pi_memory.text.instructions.restating import Restating
    from pi_memory.text.instructions.rules import Rule

# Of all files together. What lies past it counts as not loaded.
READ_CHARS = 300_000


class HostFiles:
    def __init__(self, loaded: Sequence[Loaded], root: Path) -> None:
        self._files: list[_File] = []
        room = READ_CHARS
        for path, text in ((Path(it.path), it.text) for it in loaded):
            kept = text if len(text) <= room else text[: text.rfind("\n", 0, room) + 1]
            room -= len(kept)
            self._files.append(_File(path, kept, root, self._folders_of(path, root)))

    def saying(self, statement: Statement) -> str | None:
        """The name of the first such file."""
        words = _words(statement.text) if self._files else set()
        # Markdown is parsed only for a file that has every word.
        return next(
            (it.name for it in self._files if words <= it.words and it.says(statement)), None
        )

    def _folders_of(self, path: Path, root: Path) -> set[str]:
        """Those that a file speaks for. One that is included speaks for the includer's."""
        including = (it for it in self._files if path.name in it.includes)
        folders = {folder for it in including for folder in it.folders}
        if is_rule_file(path) and path.is_relative_to(root):
            folders.add(folder_of(path, root))
        return folders or {""}


class _File:
    def __init__(self, path: Path, text: str, root: Path, folders: set[str]) -> None:
        self.name = relative(path, root)
        self.folders = folders
        self._path = path
        self._text = re.sub(r"\r\n?", "\n", text).removeprefix("\ufeff")

    @cached_property
    def words(self) -> set[str]:
        return _words(self._text)

    @cached_property
    def includes(self) -> set[str]:
        return {os.path.basename(it).rstrip(".") for it in re.findall(r"@([\w~./-]+)", self._text)}  # noqa: PTH119

    def says(self, statement: Statement) -> bool:
        if self._shares(statement):
            return True
        if self._parsed is None:
            return False
        file, restating = self._parsed
        scope = statement.scope
        exceptions = {*statement.does_not_apply_when, *statement.known_exceptions}

        def holds_alike(rule: "Rule") -> bool:
            detail = rule.details.get
            return (
                set(scope.paths) == set(detail("paths", file.paths))
                and scope.branch == detail("branch", [None])[0]
                and exceptions
                == {*detail("does_not_apply_when", ()), *detail("known_exceptions", ())}
            )

        def is_its_source(rule: "Rule") -> bool:
            heading = rule.heading or file.header.description
            is_same = heading.startswith(statement.heading) and bool(heading) == bool(
                statement.heading
            )
            return is_same and holds_alike(rule)

        is_imported = statement.trust_class is TrustClass.REPOSITORY_TEXT
        if is_imported and restating.has_rule(statement.text, is_its_source):
            return True
        return restating.says(statement.text, statement.heading, holds_alike)

    def _shares(self, statement: Statement) -> bool:
        if not self._shared:
            return False
        from pi_memory.text.shared.rule import rule_of

        return rule_of(statement).words in self._shared

    @cached_property
    def _shared(self) -> set[str]:
        """The digests of the rules in its shared section. A host may strip the markers."""
        from pi_memory.text.shared.section import as_loaded

        return {rule.words for rule in as_loaded(self._text)}

    @cached_property
    def _parsed(self) -> "tuple[InstructionFile, Restating] | None":
        from pi_memory.recall.instructions.reader import parsed
        from pi_memory.text.instructions.restating import Restating

        try:
            file = parsed(self._path, self.name, self._text)
        except PiMemoryError:
            return None
        file.folders = self.folders
        return file, Restating(file.rules, self._text.split("\n"))


def _words(text: str) -> set[str]:
    return set(re.findall(LATIN_WORD, fold(text).lower()))

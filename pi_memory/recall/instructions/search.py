"""Looks for a rule in a checkout's instruction files. Importing this loads the Markdown parser."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pi_memory.model.errors import PiMemoryError
from pi_memory.model.evidence import Citation
from pi_memory.recall.instructions.reader import InstructionFile, Reader
from pi_memory.text.instructions.wording import Found, Wording
from pi_memory.text.normalise import text_key
from pi_memory.workspace.citations import Freshness, cite_rule
from pi_memory.workspace.renames import Renames
from pi_memory.workspace.rule_files import folder_of, rule_files_in_git, rule_files_of


def _shares(file: InstructionFile, texts: Sequence[str]) -> bool:
    """Whether its shared section has one of the texts. A damaged section disproves nothing."""
    try:
        return any(text_key(it.text) in map(text_key, texts) for it in file.shared_rules)
    except PiMemoryError:
        return True


class RuleSearch:
    """Each file is read once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._reader = Reader(root, root)
        self._wordings: dict[Path, Wording] = {}
        self._folders: set[str] = set()

    def locate(
        self, source: Citation, texts: Sequence[str], heading: str, renames: Renames
    ) -> tuple[Citation, Freshness]:
        """Where one of the texts stands today, and whether it stands as it did."""
        own = self.file(source.path)
        if own is None and os.path.isfile(self._root / source.path):  # noqa: PTH113
            return source, Freshness.CHANGED  # it cannot be read, which disproves nothing
        if own and (found := self._find(own, texts, heading)):
            return source, Freshness.PRESENT if found.exact else Freshness.CHANGED
        if own and _shares(own, texts):
            return source, Freshness.PRESENT
        # A copy in another file does not outweigh a reversal.
        if Path(source.path).is_absolute() or (own and self.wording(own).reverses(texts[0])):
            return source, Freshness.GONE
        for file, covers in self._others(source.path, None if own else renames):
            if found := self._find(file, texts, heading):
                if found.exact and covers:
                    return cite_rule(self._root, file.name, found.rule.line), Freshness.PRESENT
                return Citation(path=file.name, line=found.rule.line), Freshness.CHANGED
        return source, Freshness.GONE

    def file(self, name: str) -> InstructionFile | None:
        """None if there is no reading it. A link must not lead out of the repository."""
        real = Path(os.path.realpath(self._root / name))
        inside = (
            real.is_relative_to(self._root) and ".git" not in real.parts[len(self._root.parts) :]
        )
        if os.path.isfile(real) and (inside or Path(name).is_absolute()):  # noqa: PTH113
            with suppress(PiMemoryError):
                return self._reader.read(real)
        return None

    def wording(self, file: InstructionFile) -> Wording:
        if file.path not in self._wordings:
            self._wordings[file.path] = Wording(file.rules)
        return self._wordings[file.path]

    def _find(self, file: InstructionFile, texts: Sequence[str], heading: str) -> Found | None:
        return next(filter(None, (self.wording(file).find(it, heading) for it in texts)), None)

    def _others(self, path: str, renames: Renames | None) -> Iterator[tuple[InstructionFile, bool]]:
        """Where a rule may have gone, the cheapest to find first, and if that covers its folder.

        A file for a folder beside it is no such place: packages often have a rule in common.
        """
        root = self._root
        folder = Path(folder_of(root / path, root))
        for above in (folder, *folder.parents):
            if (name := folder_of(root / above / "_", root)) not in self._folders:
                self._folders.add(name)
                self._take(rule_files_of(root / name))
            yield from ((it, True) for it in self._read_so_far() if name in it.folders)
        if renames and (moved := renames.destination(path)) and (file := self.file(moved)):
            yield file, True
        for file in self._everywhere:
            if any(Path(it).is_relative_to(folder) for it in file.folders):
                yield file, False

    @cached_property
    def _everywhere(self) -> list[InstructionFile]:
        self._take(rule_files_in_git(self._root))
        return self._read_so_far()

    def _take(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self._reader.follow(path, folder_of(path, self._root), 0, path.name)
        self._reader.finish()

    def _read_so_far(self) -> list[InstructionFile]:
        return list(self._reader.files.values())

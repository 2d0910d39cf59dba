"""Reads instruction files, follows their includes, and works out their scope."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from pi_memory.files import read_text
from pi_memory.model.errors import BadInput, PiMemoryError
from pi_memory.text.instructions.exported import exported_rules, is_export
from pi_memory.text.instructions.front_matter import FrontMatter, front_matter
from pi_memory.text.instructions.outline import Element, outline, prose
from pi_memory.text.instructions.rules import Rule, rules
from pi_memory.text.shared.section import Document, without_section
from pi_memory.workspace.paths import relative
from pi_memory.workspace.rule_files import TEXT_SUFFIXES, is_prose

FILE_BYTES = 2_000_000
INCLUDE_DEPTH = 5

_INCLUDE = re.compile(r"(?<![^\s(])@([\w~./\\-]{1,300})")
# Without symbolic links, git checks one out as a file that holds its target's name.
_LINK_AS_TEXT = re.compile(r"[\w./-]{1,200}\.md")
_JSON = re.compile(r'\s*\{\s*"(format|schema_version|type|session|role)"\s*:')


class InstructionFile(Struct, kw_only=True):
    path: Path
    # From the repository's root if it is inside, else absolute.
    name: str
    text: str
    header: FrontMatter
    nodes: list[Element]
    # The folders that it speaks for. "" is the whole project.
    folders: set[str] = set()

    @property
    def rules(self) -> list[Rule]:
        return list(exported_rules(self.header.body)) if is_export(self.text) else rules(self.nodes)

    @property
    def has_section(self) -> bool:
        return without_section(self.text) != self.text

    @property
    def shared_rules(self) -> list[Rule]:
        """Those of its shared section, which `rules` passes over."""
        items = Document(self.text.encode(), self.name).items if self.has_section else []
        return [
            Rule(
                rule.text,
                start + 1,
                "",
                {
                    "paths": rule.paths,
                    "applies_when": rule.applies_when,
                    "does_not_apply_when": rule.exceptions,
                },
            )
            for rule, start, _ in items
        ]

    @property
    def paths(self) -> tuple[str, ...]:
        """Its path scope. None at all means the whole project."""
        globs, folders = self.header.globs, sorted(self.folders)
        if "" in folders:
            return globs
        return tuple(_within(folder, glob) for folder in folders for glob in globs or ("",))


class Reader:
    def __init__(self, root: Path, home: Path) -> None:
        self._root = root
        self._home = home
        self._includes: deque[tuple[Path, str, int, str]] = deque()
        self.files: dict[Path, InstructionFile] = {}
        self.problems: list[str] = []

    def read(self, path: Path) -> InstructionFile:
        if path not in self.files:
            self.files[path] = self._parsed(path)
        return self.files[path]

    def _parsed(self, path: Path) -> InstructionFile:
        return parsed(path, relative(path, self._root), read_text(path, FILE_BYTES))

    def take(self, path: Path, folder: str, depth: int) -> None:
        file = self.read(path)
        if folder not in file.folders:
            file.folders.add(folder)
            for target, line in _includes(file):
                self._includes.append(
                    (target, folder, depth + 1, f"{file.name}:{line}: @{target.name}")
                )

    def follow(
        self,
        path: Path,
        folder: str,
        depth: int,
        who: str,
        objection: Callable[[Path, InstructionFile], str] = lambda _path, _file: "",
    ) -> None:
        """Take a file that nobody named. A cloned repository must not reach outside itself."""
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self._home) or ".git" in real.relative_to(self._home).parts:
            problem = "leads outside the repository. To import that file, name it"
        elif not os.path.isfile(real):  # noqa: PTH113 - Path.is_file raises on an over-long name
            problem = "leads to no file. Check the path"
        elif not is_prose(real):
            problem = "leads to a file that is not prose. To import that file, name it"
        elif depth > INCLUDE_DEPTH and real not in self.files:
            problem = f"is past the limit of {INCLUDE_DEPTH} nested includes. Import it by name"
        else:
            try:
                file = self.files.get(real) or self._parsed(real)
                if not (problem := objection(path, file)):
                    self.files[real] = file
                    return self.take(real, folder, depth)
                problem += ". To import it all the same, name it"
            except PiMemoryError as error:
                return self.problems.append(str(error))
        return self.problems.append(f"{who} {problem}.")

    def finish(self) -> None:
        while self._includes:
            self.follow(*self._includes.popleft())


def parsed(path: Path, name: str, text: str) -> InstructionFile:
    # Text copied from a web page has no-break spaces, after which a dash opens no list item.
    text = text.replace("\xa0", " ")
    if "\0" in text:
        raise BadInput(f"{path} holds a NUL byte, so it is not text. Name a Markdown file.")
    if _JSON.match(text):
        raise BadInput(
            f"{path} is JSON, not prose. Use `pi-memory import bundle` for an export, and "
            "`import transcript` for a conversation."
        )
    header = front_matter(text)
    has_prose = not (is_export(text) or _LINK_AS_TEXT.fullmatch(text.strip()))
    try:
        nodes = outline(without_section(header.body)) if has_prose else []
    except BadInput as error:
        raise type(error)(f"{path}: {error}") from None
    return InstructionFile(path=path, name=name, text=text, header=header, nodes=nodes)


def _includes(file: InstructionFile) -> Iterator[tuple[Path, int]]:
    """Each `@path` outside code. `@name` and `@scope/package` are not paths."""
    if _LINK_AS_TEXT.fullmatch(file.text.strip()):
        yield file.path.parent / file.text.strip(), 1
    for node in prose(file.nodes):
        for n, line in enumerate(node.text.split("\n")):
            for name in _INCLUDE.findall(re.sub(r"`[^`]*`", "", line)):
                target = Path(os.path.expanduser(name.rstrip(".").replace("\\", "/")))  # noqa: PTH111
                is_alone = line.strip() == f"@{name}" and "." in name
                if is_alone or target.suffix.lower() in TEXT_SUFFIXES:
                    yield file.path.parent / target, node.line + n


def _within(folder: str, glob: str) -> str:
    """A glob that was written from inside a folder, as seen from the project's root."""
    escaped = re.sub(r"([\[\]*?])", r"\\\1", folder)
    if not glob:
        return f"{escaped}/**"
    if glob.startswith(f"{folder}/"):
        return glob
    return f"{escaped}/{'' if '/' in glob.rstrip('/') else '**/'}{glob.lstrip('/')}"

"""Finds a repository's instruction files, follows their includes, and works out their scope."""

import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from pi_memory.exchange.instructions.front_matter import FrontMatter, front_matter
from pi_memory.exchange.instructions.markdown import exported_rules, is_export
from pi_memory.exchange.instructions.outline import Element, outline, prose
from pi_memory.exchange.instructions.rules import Rule, rules
from pi_memory.files import read_text
from pi_memory.model.errors import BadInput, NotFound, PiMemoryError
from pi_memory.workspace.git import Checkout, ignored
from pi_memory.workspace.paths import relative

FILE_BYTES = 2_000_000
INCLUDE_DEPTH = 5

_NAMES = {
    *("agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md"),
    *("copilot-instructions.md", ".cursorrules", ".windsurfrules"),
}
_RULE_FOLDERS = re.compile(r"(?:^|/)\.(?:claude|cursor)/rules/.*\.md$")
# A rule file in one of these speaks for the folder around it.
_HOST_FOLDERS = {".claude", ".cursor", ".github", ".codex", ".pi"}
_NOT_OURS = {".git", ".hg", ".venv", "venv", "node_modules", "site-packages", "vendor"}
_INCLUDE = re.compile(r"(?<![^\s(])@([\w~./\\-]{1,300})")
# Without symbolic links, git checks one out as a file that holds its target's name.
_LINK_AS_TEXT = re.compile(r"[\w./-]{1,200}\.md")
_JSON = re.compile(r'\s*\{\s*"(format|schema_version|type|session|role)"\s*:')
_TEXT_SUFFIXES = {".md", ".mdc", ".markdown", ".txt", ".rst"}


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
    def paths(self) -> tuple[str, ...]:
        """Its path scope. None at all means the whole project."""
        globs, folders = self.header.globs, sorted(self.folders)
        if "" in folders:
            return globs
        return tuple(_within(folder, glob) for folder in folders for glob in globs or ("",))


def instruction_files(path: Path, root: Path) -> tuple[list[InstructionFile], list[str]]:
    """Read a file, or every instruction file under a folder, once each. Also says what was not.

    `root` is the project's. A folder or file from elsewhere is read as part of its own repository.
    """
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on an over-long name
        raise NotFound(f"There is no file or folder at {path}. Check the path.")
    is_folder = path.is_dir()
    path = path.resolve() if is_folder else path.absolute().parent.resolve() / path.name
    home = root if path.is_relative_to(root) else Checkout(path if is_folder else path.parent).root
    reader = _Reader(root, home)
    if is_folder:
        for file in _walk(path):
            reader.follow(file, _folder_of(file, home), 0, relative(file, home))
    else:
        folder = _folder_of(path, home) if home == root and is_rule_file(path) else ""
        reader.take(path.resolve(), folder, 0)
    reader.finish()
    return list(reader.files.values()), list(dict.fromkeys(reader.problems))


class _Reader:
    def __init__(self, root: Path, home: Path) -> None:
        self._root = root
        self._home = home
        self._includes: deque[tuple[Path, str, int, str]] = deque()
        self.files: dict[Path, InstructionFile] = {}
        self.problems: list[str] = []

    def take(self, path: Path, folder: str, depth: int) -> None:
        file = self.files[path] = self.files.get(path) or self._read(path)
        if folder not in file.folders:
            file.folders.add(folder)
            for target, line in _includes(file):
                self._includes.append(
                    (target, folder, depth + 1, f"{file.name}:{line}: @{target.name}")
                )

    def follow(self, path: Path, folder: str, depth: int, who: str) -> None:
        """Take a file that nobody named. A cloned repository must not reach outside itself."""
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self._home) or ".git" in real.relative_to(self._home).parts:
            problem = "leads outside the repository. To import that file, name it"
        elif not os.path.isfile(real):  # noqa: PTH113 - Path.is_file raises on an over-long name
            problem = "leads to no file. Check the path"
        elif not (real.suffix.lower() in _TEXT_SUFFIXES or is_rule_file(real)):
            problem = "leads to a file that is not prose. To import that file, name it"
        elif depth > INCLUDE_DEPTH and real not in self.files:
            problem = f"is past the limit of {INCLUDE_DEPTH} nested includes. Import it by name"
        else:
            try:
                return self.take(real, folder, depth)
            except PiMemoryError as error:
                return self.problems.append(str(error))
        return self.problems.append(f"{who} {problem}.")

    def finish(self) -> None:
        while self._includes:
            self.follow(*self._includes.popleft())

    def _read(self, path: Path) -> InstructionFile:
        # Text copied from a web page has no-break spaces, after which a dash opens no list item.
        text = read_text(path, FILE_BYTES).replace("\xa0", " ")
        if "\0" in text:
            raise BadInput(f"{path} holds a NUL byte, so it is not text. Name a Markdown file.")
        if _JSON.match(text):
            raise BadInput(
                f"{path} is JSON, not prose. Use `pi-memory import bundle` for an export, and "
                "`import transcript` for a conversation."
            )
        header = front_matter(text)
        is_prose = not (is_export(text) or _LINK_AS_TEXT.fullmatch(text.strip()))
        try:
            nodes = outline(header.body) if is_prose else []
        except BadInput as error:
            raise type(error)(f"{path}: {error}") from None
        name = relative(path, self._root)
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
                if is_alone or target.suffix.lower() in _TEXT_SUFFIXES:
                    yield file.path.parent / target, node.line + n


def _walk(top: Path) -> Iterator[Path]:
    """Rule files, the shallowest first. Dependencies and other repositories have their own."""
    found = []
    for folder, children, names in os.walk(top):
        here = Path(folder)
        children[:] = [
            name
            for name in children
            if name not in _NOT_OURS and not os.path.lexists(here / name / ".git")
        ]
        found += [here / name for name in names if is_rule_file(here / name)]
    # By folder, since people keep their own CLAUDE.local.md or .cursor/ out of git.
    folders = {file: _folder_of(file, top) for file in found}
    built = ignored(top, sorted(set(folders.values()) - {""}))
    ours = (file for file in found if folders[file] not in built)
    yield from sorted(ours, key=lambda file: (len(file.parts), file))


def is_rule_file(path: Path) -> bool:
    name = path.name.lower()
    is_named = name in _NAMES or name.endswith((".mdc", ".instructions.md"))
    return is_named or bool(_RULE_FOLDERS.search(path.as_posix()))


def _folder_of(path: Path, home: Path) -> str:
    parts = path.parent.relative_to(home).parts
    end = next((n for n, part in enumerate(parts) if part in _HOST_FOLDERS), len(parts))
    return "/".join(parts[:end])


def _within(folder: str, glob: str) -> str:
    """A glob that was written from inside a folder, as seen from the project's root."""
    escaped = re.sub(r"([\[\]*?])", r"\\\1", folder)
    if not glob:
        return f"{escaped}/**"
    if glob.startswith(f"{folder}/"):
        return glob
    return f"{escaped}/{'' if '/' in glob.rstrip('/') else '**/'}{glob.lstrip('/')}"

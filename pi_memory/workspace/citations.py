"""Fingerprints of cited files, and whether what they cite is still there."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from enum import StrEnum, auto
from functools import lru_cache
from pathlib import Path

from pi_memory.model.errors import NotFound
from pi_memory.model.evidence import Citation
from pi_memory.workspace.git import ignored
from pi_memory.workspace.paths import paths_in, relative

# Only the start of a larger file is read: recall checks citations before every prompt.
_READ_BYTES = 2_000_000
_REFERENCE = re.compile(
    r"(?P<path>.+?)(?:(?:#|::)(?P<symbol>[^/#]+)|:(?P<line>\d{1,9}))?", re.DOTALL
)
LATIN_WORD = "[A-Za-z]+"
_SCRIPTS = (
    (re.compile(r"\b(?:npm|pnpm|yarn|bun) (?:run )?([\w:-]+)"), "package.json", '"{}"\\s*:\\s*"'),
    (re.compile(r"\bmake ([\w-]+)"), "Makefile", "^{}\\s*:"),
    (re.compile(r"\bjust ([\w-]+)"), "justfile", "^{}\\b.*:"),
)


class Freshness(StrEnum):
    PRESENT = auto()
    CHANGED = auto()
    GONE = auto()


def cite(root: Path, path: str, symbol: str | None = None, line: int | None = None) -> Citation:
    """Fingerprint a file or folder, a symbol in a file, or one line of it."""
    file = root / path
    if not exists(file):
        raise NotFound(f"There is no {path} in {root} to cite. Check the path.")
    lines = _lines(file)
    if symbol:
        if (fingerprint := _symbol_fingerprint(path, lines, symbol)) is None:
            raise NotFound(f"{path} does not mention {symbol}. Check the name.")
    elif line:
        if line > len(lines):
            raise NotFound(f"{path} has no line {line}. Check the number.")
        fingerprint = _digest([lines[line - 1].strip()])
    else:
        fingerprint = _digest(lines) if file.is_file() else None
    return Citation(path=path, symbol=symbol, line=line, fingerprint=fingerprint)


def cite_rule(root: Path, path: str, line: int) -> Citation:
    """Cite a line, with the whole file's fingerprint after its own: a rule has a context."""
    lines = _lines(root / path)
    fingerprint = f"{line_fingerprint(root / path, line)}:{_digest(lines)}"
    return Citation(path=path, line=line, fingerprint=fingerprint)


def line_fingerprint(file: Path, line: int) -> str:
    return _digest([text.strip() for text in _lines(file)[line - 1 : line]])


def file_fingerprint(file: Path) -> str:
    return _digest(_lines(file))


def words_in(file: Path) -> frozenset[str]:
    return frozenset(re.findall(LATIN_WORD, "\n".join(_lines(file))))


def cite_reference(reference: str, root: Path, cwd: Path) -> Citation:
    """Cite `path`, `path:12` or `path#symbol`, as someone standing in `cwd` wrote it."""
    parts = _REFERENCE.fullmatch(reference)
    if parts is None:
        raise NotFound("A citation is empty. Name a file.")
    path = os.path.expanduser(parts["path"])  # noqa: PTH111 - Path's raises on an unknown user
    here = cwd / path if exists(cwd / path) else root / path
    line = int(parts["line"]) if parts["line"] else None
    return cite(root, relative(here.parent.resolve() / here.name, root), parts["symbol"], line)


def cited_by(text: str, root: Path) -> tuple[Citation, ...]:
    """The project's own files and scripts that a statement names.

    Ignored files are passed over: `.env` or `dist/` missing from a fresh clone disproves nothing.
    """
    inside = (path.rstrip("/") for path in paths_in(text) if path[0] not in "/~")
    named = [
        path
        for path in dict.fromkeys(inside)
        if not {"..", ".git"} & set(path.split("/")) and exists(root / path)
    ]
    skipped = ignored(root, named)
    found = [cite(root, path) for path in named if path not in skipped]
    found += (
        cite(root, file, script)
        for pattern, file, _ in _SCRIPTS
        for script in dict.fromkeys(pattern.findall(text))
        if _symbol_fingerprint(file, _lines(root / file), script)
    )
    return tuple(found)


def freshness(citation: Citation, root: Path) -> Freshness:
    file = root / citation.path
    if not exists(file):
        return Freshness.GONE
    if citation.symbol:
        fingerprint = _symbol_fingerprint(citation.path, _lines(file), citation.symbol)
        if fingerprint is None:
            return Freshness.GONE
        same = citation.fingerprint in (None, fingerprint)
    elif citation.fingerprint is None:
        same = True
    elif citation.line:
        wanted = citation.fingerprint.partition(":")[0]
        same = any(_digest([line.strip()]) == wanted for line in _lines(file))
    else:
        same = _digest(_lines(file)) == citation.fingerprint
    return Freshness.PRESENT if same else Freshness.CHANGED


def _symbol_fingerprint(path: str, lines: Sequence[str], symbol: str) -> str | None:
    """Covers the line that first names the symbol, and the deeper lines under it."""
    shapes = {file: shape for _, file, shape in _SCRIPTS}
    named = re.compile(shapes.get(path, r"(?<!\w){}(?!\w)").format(re.escape(symbol)))
    start = next((number for number, line in enumerate(lines) if named.search(line)), None)
    if start is None:
        return None
    body = [lines[start].rstrip(",")]
    for line in lines[start + 1 :]:
        if line and _indent(line) <= _indent(lines[start]):
            break
        body.append(line)
    return _digest([line for line in body if line])


def exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 - Path.exists raises on an over-long name


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _lines(file: Path) -> Sequence[str]:
    try:
        if not file.is_file():
            return ()
        stat = file.stat()
        return _read_lines(file, stat.st_mtime_ns, stat.st_size)
    except OSError:
        return ()


@lru_cache(maxsize=32)
def _read_lines(file: Path, _modified: int, _size: int) -> tuple[str, ...]:
    with file.open("rb") as handle:
        data = handle.read(_READ_BYTES)
    text = data.decode(json.detect_encoding(data), errors="replace")
    return tuple(line.rstrip() for line in text.split("\n"))


def _digest(lines: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]

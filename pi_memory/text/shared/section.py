"""Finds the shared section in a file, and changes it without touching any other byte."""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from pi_memory.files import decode
from pi_memory.model.errors import BadInput, TooLarge
from pi_memory.text.shared.rule import BULLET, ID_COMMENT, SharedRule, id_for, read, written

FILE_BYTES = 2_000_000
MOST_RULES = 2_000
MARK = "pi-memory:shared"
START, END = f"<!-- {MARK} -->", f"<!-- /{MARK} -->"
CONFLICT = re.compile(r"(<{7}|\|{7}|>{7})(?: .*)?|={7}")

_OPENING = (
    START,
    "<!-- You can edit these rules by hand. The numbered comments only help git to merge. -->",
    "",
    "## Team rules",
    "",
    "Follow these rules in this project. A guard names an action that would break its rule.",
    "",
)
# Git conflicts where two people add a line at one place. These lines give them more places.
_SPACERS = tuple(f"<!-- {number} -->" for number in range(1, 9))
_SPACER = re.compile(r"\s*<!-- \d -->\s*")
_MARKER = re.compile(rf"(?i) {{0,3}}<!--\s*(/?){MARK}\s*-->\s*")
_FENCE = re.compile(r" {0,3}(`{3,}(?=[^`]*$)|~{3,})(.*)")
_BLOCK = re.compile(r"#{1,6}(?:\s|$)|<!--|```|~~~|>|([-*_])(?:\s*\1){2,}\s*$")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# Those of four bytes first, as one of them starts like UTF-16.
_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
# A file's versions in git have nearly all their rules in common.
_read = lru_cache(maxsize=MOST_RULES)(read)


class Conflicted(BadInput):
    """Git left its markers in the section."""


class Item(NamedTuple):
    rule: SharedRule
    # Its lines, from 0 and without the last.
    start: int
    end: int


def may_hold_section(data: bytes) -> bool:
    return MARK.encode() in data.replace(b"\0", b"").lower()


class Document:
    """A file's lines with their endings, which give its bytes back."""

    def __init__(self, data: bytes, name: str) -> None:
        text = decode(data, name)
        self.name = name
        self._bom, self._encoding = next(_encodings(data, text))
        self.lines: list[str] = _LINE.findall(data[len(self._bom) :].decode(self._encoding))
        self.bare = [line.rstrip("\r\n") for line in self.lines]

    def holding(self, lines: Sequence[str]) -> "Document":
        return Document(self._encoded(lines), self.name)

    @property
    def data(self) -> bytes:
        return self._encoded(self.lines)

    @cached_property
    def span(self) -> tuple[int, int] | None:
        """The lines of its two markers. Raises BadInput unless there is one of each, or none."""
        if not (found := markers(self.bare)):
            return None
        if self._conflict_between(found[0][0], found[-1][0]):
            raise Conflicted(
                f"{self.name} has a git conflict in its shared section. "
                "`pi-memory share --apply` settles it by keeping both sides."
            )
        starts, ends = ([at for at, closes in found if closes is it] for it in (False, True))
        if len(starts) > 1:
            raise BadInput(
                f"{self.name} has two shared sections, at lines {starts[0] + 1} and "
                f"{starts[1] + 1}. Move the rules into one, and delete the other's markers."
            )
        if not starts or (ends and ends[0] < starts[0]) or len(ends) > 1:
            stray = ends[-1] if starts and ends[0] > starts[0] else ends[0]
            raise BadInput(
                f"{self.name}:{stray + 1} ends a shared section that has no start. "
                f"Put the line {START} above the rules, or delete this one."
            )
        if not ends:
            raise BadInput(
                f"The shared section at {self.name}:{starts[0] + 1} has no end. "
                f"Put the line {END} below its rules, outside any code block."
            )
        return starts[0], ends[0]

    @cached_property
    def items(self) -> list[Item]:
        """Two have one id only if they say the same."""
        if self.span is None:
            return []
        spans = list(_list_items(self.bare, self.span[0] + 1, self.span[1]))
        if len(spans) > MOST_RULES:
            raise TooLarge(f"{self.name} shares more than {MOST_RULES:,} rules. Keep fewer.")
        found = [Item(rule, *it) for it in spans if (rule := _read(tuple(self.bare[slice(*it)])))]
        if len({it.rule.id for it in found}) == len(found):
            return found
        # A line that was copied and reworded has its original's id.
        words: dict[str, str] = {}
        for item in sorted(found, key=lambda it: it.rule.id != id_for(it.rule.text)):
            words.setdefault(item.rule.id, item.rule.words)
        for number, (rule, start, end) in enumerate(found):
            if words[rule.id] != rule.words:
                words[id_ := id_for(rule.text, words)] = rule.words
                found[number] = Item(replace(rule, id=id_), start, end)
        return found

    @cached_property
    def rules(self) -> dict[str, SharedRule]:
        """By id. A rule that two people added has the guards of both."""
        found: dict[str, SharedRule] = {}
        for rule, _, _ in self.items:
            first = found.setdefault(rule.id, rule)
            if first is not rule:
                guards = tuple(dict.fromkeys((*first.guards, *rule.guards)))
                found[rule.id] = replace(first, guards=guards)
        return found

    @property
    def open_places(self) -> list[int]:
        """The lines before which a rule can go without coming directly after another."""
        start, end = self.span or (0, 0)
        spacers = [at for at in range(start, end) if _SPACER.fullmatch(self.bare[at])]
        top = min([end, *spacers, *(it.start for it in self.items)])
        starts = {it.start for it in self.items}
        return [top, *(at + 1 + (at + 2 in starts and not self.bare[at + 1]) for at in spacers)]

    def with_section(self) -> "Document":
        """With an empty one at its end, if it has none."""
        if self.span:
            return self
        lines = self._ended([*_OPENING, *_SPACERS, "", END])
        if self.lines:
            unended = self.lines[-1] == self.bare[-1]
            lines = self._ended([""] * (unended + bool(self.bare[-1].strip()))) + lines
        document = self.holding([*self.lines, *lines])
        if document.span is None:
            raise BadInput(f"{self.name} ends inside a code block. Close the block first.")
        return document

    def changed(
        self, rules: Mapping[str, SharedRule | None], added: Mapping[int, Sequence[SharedRule]]
    ) -> "Document":
        """`rules` are rewritten or taken out by id. `added` go before the lines that it names."""
        lines, seen = [[line] for line in self.lines], set[str]()
        for rule, start, end in self.items:
            wanted = None if rule.id in seen else rules.get(rule.id, self.rules[rule.id])
            if wanted != rule:
                lines[start:end] = [[] for _ in range(start, end)]
                lines[start] = self._ended(written(wanted)) if wanted else []
            seen.add(rule.id)
        for at, new in added.items():
            # Formatters want a blank line between a list and a spacer.
            above, below = ([""] * bool(_SPACER.fullmatch(self.bare[it])) for it in (at - 1, at))
            body = [line for rule in new for line in written(rule)]
            lines[at][:0] = self._ended([*above, *body, *below] if body else [])
        kept: list[str] = []
        for at, some in enumerate(lines):
            after_gap = kept and not lines[at - 1] and not kept[-1].strip()
            kept += some[1:] if after_gap and some and not some[0].strip() else some
        return self.holding(kept)

    def _conflict_between(self, first: int, last: int) -> bool:
        """Also one that opens above the section. A line of = alone may underline a heading."""
        signs = [(at, it[0]) for at, it in enumerate(self.bare) if CONFLICT.fullmatch(it)]
        above = [sign for at, sign in signs if at < first and sign in "<>"]
        within = any(first < at < last and sign != "=" for at, sign in signs)
        return within or (above[-1:] == ["<"] and any(a > last and s == ">" for a, s in signs))

    def _ended(self, lines: Sequence[str]) -> list[str]:
        ending = self.lines[0][len(self.bare[0]) :] if self.lines else ""
        return [line + (ending or "\n") for line in lines]

    def _encoded(self, lines: Sequence[str]) -> bytes:
        return self._bom + "".join(lines).encode(self._encoding)


def markers(lines: Sequence[str]) -> list[tuple[int, bool]]:
    """The line of each, and whether it ends a section."""
    found = ((at, _MARKER.fullmatch(lines[at])) for at in _unfenced(lines, 0, len(lines)))
    return [(at, bool(marker[1])) for at, marker in found if marker]


def without_section(text: str) -> str:
    """Blank lines take its place. Of a damaged one, all goes that can be told to be part of it."""
    if MARK not in text.lower():
        return text
    lines = text.split("\n")
    if not (found := [at for at, _ in markers(lines)]):
        return text
    if len(found) % 2:
        found += [at for at, line in enumerate(lines) if ID_COMMENT.search(line)]
    first, last = min(found), max(found)
    return "\n".join("" if first <= at <= last else it for at, it in enumerate(lines))


def rules_in(data: bytes) -> dict[str, SharedRule] | None:
    """None if the section cannot be read."""
    with suppress(BadInput):
        return Document(data, "").rules if may_hold_section(data) else {}
    return None


def as_loaded(text: str) -> list[SharedRule]:
    """The rules in a file as a host passed it on. Claude Code drops the lines that are comments."""
    lines = text.split("\n")
    if _OPENING[-2] in lines and not markers(lines):
        items = _list_items(lines, lines.index(_OPENING[-2]), len(lines))
        marked = (lines[start:end] for start, end in items)
        return [rule for it in marked if ID_COMMENT.search(" ".join(it)) and (rule := read(it))]
    return list((rules_in(text.encode(errors="replace")) or {}).values())


def _encodings(data: bytes, text: str) -> Iterator[tuple[bytes, str]]:
    """Which of the encodings gave `text`, and the byte order mark that was dropped from it."""
    for encoding in _ENCODINGS:
        for bom in (codecs.encode("\ufeff", encoding), b""):
            with suppress(UnicodeDecodeError):
                found = data.removeprefix(bom).decode(encoding)
                if data and data.startswith(bom) and re.sub("\r\n?", "\n", found) == text:
                    yield bom, encoding
    yield b"", "utf-8"


def _unfenced(lines: Sequence[str], start: int, end: int) -> Iterator[int]:
    fence = ""
    for at in range(start, end):
        found = _FENCE.fullmatch(lines[at])
        if fence:
            fence = "" if found and found[1].startswith(fence) and not found[2].strip() else fence
        elif found:
            fence = found[1]
        else:
            yield at


def _list_items(lines: Sequence[str], start: int, end: int) -> Iterator[tuple[int, int]]:
    """The outermost items. Headings, paragraphs and comments between them are not rules."""
    first, last, indent, in_comment = -1, -1, 0, False
    unfenced = set(_unfenced(lines, start, end))
    for at in range(start, end):
        line = lines[at].expandtabs(4).replace("\xa0", " ")
        if not (body := line.lstrip()):
            continue
        depth, block = len(line) - len(body), _BLOCK.match(body)
        opens = at in unfenced and not block and BULLET.match(body)
        runs_on = at == last + 1 and not (opens or block)
        if in_comment:
            in_comment = "-->" not in body
        elif first >= 0 and (depth >= indent + 2 or runs_on) and not _SPACER.fullmatch(line):
            last = at
        else:
            if first >= 0:
                yield first, last + 1
            first, last, indent = (at, at, depth) if opens else (-1, -1, 0)
            in_comment = at in unfenced and body.startswith("<!--") and "-->" not in body
    if first >= 0:
        yield first, last + 1

"""One rule of the shared section, and the list item that says it."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from pi_memory.model.guard import Guard, Level
from pi_memory.model.record import Statement
from pi_memory.text.normalise import text_key
from pi_memory.text.wrapper import inert

BULLET = re.compile(r"(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)")
ID_COMMENT = re.compile(r"(?<!\\)<!--\s*([0-9a-f]{6})\s*-->")

_GUARD = "guard"
# The label of a bullet under a rule, and the field that it fills.
_DETAILS = {"Only in": "paths", "When": "applies_when", "Not when": "exceptions"}
_FIELDS = {label.lower(): field for label, field in _DETAILS.items()} | {_GUARD: _GUARD}
_LABELS = "|".join(_FIELDS)
_DETAIL = re.compile(rf"(?ia)[ \t]+[-*+][ \t]+({_LABELS}):[ \t]*(.*)")
_CODE = r"(?<!`)(?P<ticks>`{1,9})(?!`)(?P<code>.{1,4000}?)(?<!`)(?P=ticks)(?!`)"
_MARKUP = re.compile(rf"\\(?P<mark>[!-/:-@\[-`{{-~])|{_CODE}|(?P<comment><!--.*?(?:-->|$))")
# What Markdown or a host would act on: tags, images, imports, and whatever opens a block.
_ACTIVE = (
    r"[\\<`]|(?<=<)!|!(?=\[)|(?<=--)>|(?<![^\W_])@|\*(?=[*/.])|(?<=[*/])\*|&(?=#?\w+;)"
    r"|(?<![^\W_])_|_(?![^\W_])"
    rf"|^[-+*#>=|~\[]|(?<= )[-+*](?= (?i:{_LABELS}):)"
)
_NUMBERED = re.compile(r"^(\d{1,9})([.)])(?= |$)")
_GUARD_WORDS = re.compile(
    r"(?ia)(remind|ask|block)(?: before)? (running|editing|adding) \0(?: (without|to) \0)?\.?"
)
_TRIGGERS: dict[tuple[str, str], tuple[str, ...]] = {
    ("running", ""): ("command",),
    ("running", "without"): ("command", "unless"),
    ("editing", ""): ("edit",),
    ("adding", ""): ("adds",),
    ("adding", "to"): ("adds", "within"),
}


class SharedRule(Struct, frozen=True, kw_only=True, dict=True):
    id: str
    text: str
    paths: tuple[str, ...] = ()
    applies_when: tuple[str, ...] = ()
    exceptions: tuple[str, ...] = ()
    guards: tuple[Guard, ...] = ()
    # `Guard` lines that make no guard, as they were written.
    unread: tuple[str, ...] = ()

    @cached_property
    def words(self) -> str:
        """A digest of all but its guards, which no formatter changes."""
        lists = (self.paths, self.applies_when, self.exceptions)
        said = "\0".join((self.text, *("\1".join(sorted(it)) for it in lists)))
        return digest("".join(said.split()).replace("*", "_"))

    @property
    def version(self) -> tuple[str, frozenset[str]]:
        return self.words, frozenset(map(guard_digest, self.guards))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def guard_digest(guard: Guard) -> str:
    return digest(guard.wording)


def id_for(text: str, taken: Iterable[str] = ()) -> str:
    """The same for everyone who shares these words, unless another rule has it."""
    id_, taken = text_key(text)[:6], set(taken)
    while id_ in taken:
        id_ = digest(id_)[:6]
    return id_


def rule_of(statement: Statement, id_: str = "", guards: Sequence[Guard] = ()) -> SharedRule:
    """As the section would say it."""
    heading = f"{statement.heading}: " if statement.heading else ""
    exceptions = (*statement.does_not_apply_when, *statement.known_exceptions)
    return SharedRule(
        id=id_,
        text=inert(heading + statement.text),
        paths=tuple(map(inert, statement.scope.paths)),
        applies_when=tuple(map(inert, statement.applies_when)),
        exceptions=tuple(map(inert, exceptions)),
        guards=tuple(guards),
    )


def written(rule: SharedRule) -> list[str]:
    lines = [f"- {_escaped(rule.text)} <!-- {rule.id} -->"]
    for label, field in _DETAILS.items():
        spell = _as_code if field == "paths" else _escaped
        lines += [f"  - {label}: {spell(it)}" for it in getattr(rule, field)]
    return lines + [f"  - Guard: {it}" for it in (*map(_worded, rule.guards), *rule.unread)]


def read(lines: Sequence[str]) -> SharedRule | None:
    """The rule of a list item, however it has been wrapped. None if the item has no words."""
    lines = [line.replace("\xa0", " ") for line in lines]
    parts = [("text", [BULLET.sub("", lines[0].strip(), count=1)])]
    for line in lines[1:]:
        if detail := _DETAIL.fullmatch(line):
            parts.append((_FIELDS[detail[1].lower()], [detail[2].strip()]))
        else:
            parts[-1][1].append(line.strip())
    (_, body), *details = ((field, " ".join(filter(None, it))) for field, it in parts)
    if not (text := _plain(body)):
        return None
    comments = (found["comment"] or "" for found in _MARKUP.finditer(body))
    ids = [found[1] for it in comments if (found := ID_COMMENT.fullmatch(it))]
    lists: dict[str, list[Any]] = defaultdict(list)
    for field, value in details:
        new: Iterable[object] = filter(None, [_plain(value)])
        if field == _GUARD:
            guard = _guard(value)
            field, new = ("guards", [guard]) if guard else ("unread", [value])
        elif field == "paths":
            new = [*map(inert, _code_in(value))] or new
        lists[field] += new
    fields = {field: tuple(entries) for field, entries in lists.items()}
    return SharedRule(id=ids[-1] if ids else id_for(text), text=text, **fields)


def _escaped(text: str) -> str:
    """Code stays as it is, unless it could be misread or holds the signs of a comment."""
    plain_code = text.count("`") % 2 == 0 and not re.search("``|<!--|-->", text)
    code = r"`[^`]+`|" if plain_code else ""
    marked = re.sub(rf"{code}(?P<mark>{_ACTIVE})", lambda it: "\\" * bool(it["mark"]) + it[0], text)
    return _NUMBERED.sub(r"\1\\\2", marked)


def _plain(markdown: str) -> str:
    """A reviewer of the rendered file never saw a comment, so it is no part of the rule."""
    return inert(_MARKUP.sub(lambda it: "" if it["comment"] else it["mark"] or it[0], markdown))


def _as_code(value: str) -> str:
    ticks = "`" * (max(map(len, re.findall("`+", value)), default=0) + 1)
    pad = " " * (len(ticks) > 1 or value[0] == value[-1] == " ")
    return f"{ticks}{pad}{value}{pad}{ticks}"


def _code_in(markdown: str) -> Iterator[str]:
    for found in re.finditer(_CODE, markdown):
        code = found["code"]
        yield code[1:-1] if code[0] == code[-1] == " " and len(code) > 2 else code


def _worded(guard: Guard) -> str:
    given = tuple(it for it in Guard.__struct_fields__ if it != "level" and getattr(guard, it))
    joints = next(words for words, fields in _TRIGGERS.items() if fields == given)
    parts = (
        f"{word} {_as_code(getattr(guard, it))}" for word, it in zip(joints, given, strict=False)
    )
    return " ".join(("block" if guard.level is Level.BLOCK else f"{guard.level} before", *parts))


def _guard(markdown: str) -> Guard | None:
    found = _GUARD_WORDS.fullmatch(" ".join(re.sub(_CODE, "\0", markdown).split()))
    fields = found and _TRIGGERS.get((found[2].lower(), (found[3] or "").lower()))
    if not (found and fields):
        return None
    parts = dict(zip(fields, _code_in(markdown), strict=False))
    return Guard(**parts, level=Level(found[1].lower()))

"""Settles git's conflicts in the shared section, by keeping what each side did."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from pi_memory.model.errors import BadInput
from pi_memory.model.guard import with_guard
from pi_memory.text.shared.rule import SharedRule, id_for
from pi_memory.text.shared.section import CONFLICT, Conflicted, Document, markers


class _Hunk(NamedTuple):
    start: int
    end: int
    sides: tuple[list[str], list[str]]


def settled(document: Document, base: Mapping[str, SharedRule]) -> Document:
    """`base` are the rules that both sides started from. A conflict elsewhere stays as it is."""
    found = markers(document.bare)
    hunks = [it for it in _hunks(document) if it.start <= found[-1][0] and it.end > found[0][0]]
    try:
        ours, theirs = (_side(document, hunks, side) for side in (0, 1))
        same_around = _around(ours) == _around(theirs)
    except Conflicted:
        same_around = False
    if not same_around:
        raise BadInput(
            f"{document.name} has a git conflict that reaches past the rules of its shared "
            "section. Settle that by hand, and keep the section's two markers."
        )
    changes: dict[str, SharedRule | None] = {}
    added = []
    for id_ in {**ours.rules, **theirs.rules}:
        kept = _merged(base.get(id_), ours.rules.get(id_), theirs.rules.get(id_))
        if id_ in ours.rules:
            changes[id_] = kept.pop(0) if kept else None
            kept = [replace(it, id=id_for(it.text, {*ours.rules, *theirs.rules})) for it in kept]
        added += kept
    return ours.changed(changes, {ours.items[-1].end if ours.items else ours.open_places[0]: added})


def _merged(
    base: SharedRule | None, ours: SharedRule | None, theirs: SharedRule | None
) -> list[SharedRule]:
    """Both wordings stay if both sides reworded it, and so does a rule that one side changed."""
    if not (ours and theirs):
        return [it for it in (ours, theirs) if it and not (base and it.version == base.version)]
    worded = theirs if base and ours.words == base.words else ours
    if ours.words != theirs.words and not (base and base.words in (ours.words, theirs.words)):
        return [ours, theirs]
    had = base.guards if base else ()
    guards = tuple(it for it in ours.guards if it in theirs.guards or it not in had)
    for guard in (it for it in theirs.guards if it not in had):
        guards = with_guard(guards, guard)
    return [replace(worded, guards=guards)]


def _hunks(document: Document) -> Iterator[_Hunk]:
    start, part, parts = -1, "", dict[str, list[str]]()
    for at, line in enumerate(document.bare):
        sign = line[0] if CONFLICT.fullmatch(line) else ""
        if sign == "<":
            start, part, parts = at, sign, {"<": [], "|": [], "=": []}
        elif part == "=" and sign == ">":
            yield _Hunk(start, at + 1, (parts["<"], parts["="]))
            part = ""
        elif part in ("<", "|") and sign in ("|", "="):
            part = sign
        elif part:
            parts[part].append(document.lines[at])


def _side(document: Document, hunks: list[_Hunk], side: int) -> Document:
    lines = list(document.lines)
    for hunk in reversed(hunks):
        lines[hunk.start : hunk.end] = hunk.sides[side]
    return document.holding(lines)


def _around(document: Document) -> object:
    """All that is not a rule. A side without the section equals no other."""
    taken = {at for item in document.items for at in range(item.start, item.end)}
    kept = [line for at, line in enumerate(document.bare) if at not in taken and line.strip()]
    return kept if document.span else object()

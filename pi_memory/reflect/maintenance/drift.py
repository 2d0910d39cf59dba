"""Records whose cited files, symbols and scripts have gone, moved or changed."""

import re
from collections.abc import Iterator
from typing import Any

from pi_memory.model.enums import OpKind
from pi_memory.model.evidence import Citation
from pi_memory.model.record import Record
from pi_memory.recall.dependencies import Fate
from pi_memory.reflect.maintenance.finding import Concern, Finding
from pi_memory.reflect.report import command
from pi_memory.reflect.survey import Survey
from pi_memory.workspace.citations import Freshness, exists
from pi_memory.workspace.git import ignored
from pi_memory.workspace.paths import relative


def drift(survey: Survey) -> Iterator[Finding]:
    dropped = []
    for record in survey.current:
        fates = [
            it for it in survey.dependencies.of(record) if not _is_unmerged(survey, record, it)
        ]
        gone = [it for it in fates if it.state is Freshness.GONE]
        if source := next((it for it in gone if it.is_source), None):
            dropped.append((record, source.was))
        elif gone:
            yield Finding(
                concern=Concern.CITATION_GONE,
                record=record,
                reason=f"It cites {_names(gone)}, now gone, so recall leaves it out.",
                command=command("deprecate", record.id),
                op=OpKind.DEPRECATE if _is_deleted(survey, gone) else None,
            )
        else:
            yield from _moved(record, fates)
            yield from _changed(record, fates)
    if dropped:
        from pi_memory.reflect.maintenance.dropped_rules import dropped_rules

        yield from dropped_rules(survey, dropped)


def _is_deleted(survey: Survey, gone: list[Fate]) -> bool:
    """A symbol may have moved to another file, and an ignored file may be in another checkout."""
    root = survey.place.root
    missing = [it.now.path for it in gone if not exists(root / it.now.path)]
    return not ignored(root, missing).issuperset(missing)


def _is_unmerged(survey: Survey, record: Record, fate: Fate) -> bool:
    root = survey.place.root
    if fate.state is not Freshness.GONE or exists(root / fate.now.path):
        return False
    return survey.dependencies.renames(record).is_on_another_branch(relative(fate.was.path, root))


def _moved(record: Record, fates: list[Fate]) -> Iterator[Finding]:
    # A rule that has moved and changed must be read before it is cited anew.
    moves = [
        it for it in fates if it.moved and not (it.is_source and it.state is Freshness.CHANGED)
    ]
    if not moves:
        return
    now = {it.was: it.now for it in moves}
    changes: dict[str, Any] = {"cites": [now.get(it, it) for it in record.cites]}
    renamed = {it.was.path: it.now.path for it in moves if not it.is_source}
    if renamed and (text := _with_new_paths(record.text, renamed)) != record.text:
        changes["text"] = text
    reasons = [f"{old} was renamed to {new}." for old, new in renamed.items()]
    reasons += [f"It moved from {it.was.path} to {it.now.path}." for it in moves if it.is_source]
    yield Finding(
        concern=Concern.CITATION_MOVED,
        record=record,
        reason=" ".join(reasons),
        op=OpKind.UPDATE,
        changes=changes,
    )


def _changed(record: Record, fates: list[Fate]) -> Iterator[Finding]:
    if not (changed := [it for it in fates if it.state is Freshness.CHANGED]):
        return
    reason = f"It cites {_names(changed)}, changed since."
    settle = command("edit", record.id, "--reviewed")
    if changed[0].outlived:
        reason = f"{changed[0].name} no longer says this. It is still recalled, as your own."
        settle = command("edit", record.id, "--clear", "cites")
    elif changed[0].is_source:
        settle = command("reinforce", record.id)
    yield Finding(concern=Concern.CITATION_CHANGED, record=record, reason=reason, command=settle)


def _with_new_paths(text: str, moves: dict[str, str]) -> str:
    """Only whole paths: `src/app.py` is not in `web/src/app.py` or `src/app.pyi`."""
    paths = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
    whole = re.compile(rf"(?<![\w./-])(\./)?({paths})(?![\w-]|\.\w)", re.ASCII)
    return whole.sub(lambda found: (found[1] or "") + moves[found[2]], text)


def _names(fates: list[Fate]) -> str:
    return " and ".join(_name(fate.now) for fate in fates)


def _name(citation: Citation) -> str:
    part = citation.symbol or (citation.line and f"line {citation.line}")
    return f"{part} in {citation.path}" if part else citation.path

"""Records whose cited files, symbols and scripts have gone, moved or changed."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pi_memory.model.enums import OpKind
from pi_memory.model.evidence import Citation
from pi_memory.model.record import Record
from pi_memory.reflect.maintenance.finding import Concern, Finding
from pi_memory.reflect.maintenance.renames import Renames, exists
from pi_memory.reflect.report import command
from pi_memory.reflect.survey import Survey
from pi_memory.workspace.citations import Freshness, freshness
from pi_memory.workspace.paths import relative


def drift(survey: Survey) -> Iterator[Finding]:
    root, branch = survey.place.root, survey.place.branch
    citing = [it for it in survey.current if it.cites and it.scope.branch in (None, branch)]
    cited = {citation for record in citing for citation in record.cites}
    missing = {relative(it.path, root) for it in cited if not exists(root / it.path)}
    renames = Renames(root, {path for path in missing if _is_inside(path)})
    # In order of path, so that each file is read once.
    fates = {it: _fate(it, root, renames) for it in sorted(cited, key=lambda it: it.path)}
    for record in citing:
        yield from _findings(record, [(citation, *fates[citation]) for citation in record.cites])


def _fate(citation: Citation, root: Path, renames: Renames) -> tuple[Citation, Freshness]:
    """Where the cited thing is now, and its state there."""
    if not exists(root / citation.path):
        path = relative(citation.path, root)
        if moved := renames.destination(path):
            absolute = Path(citation.path).is_absolute()
            citation = replace(citation, path=(root / moved).as_posix() if absolute else moved)
        elif renames.is_on_another_branch(path):
            return citation, Freshness.PRESENT
    return citation, freshness(citation, root)


def _findings(
    record: Record, fates: list[tuple[Citation, Citation, Freshness]]
) -> Iterator[Finding]:
    if gone := [now for _, now, state in fates if state is Freshness.GONE]:
        yield Finding(
            concern=Concern.CITATION_GONE,
            record=record,
            reason=f"It cites {_names(gone)}, now gone, so recall leaves it out.",
            command=command("deprecate", record.id),
            op=OpKind.DEPRECATE,
        )
        return
    if moves := {was.path: now.path for was, now, _ in fates if was != now}:
        changes: dict[str, Any] = {"cites": [now for _, now, _ in fates]}
        if (text := _with_new_paths(record.text, moves)) != record.text:
            changes["text"] = text
        yield Finding(
            concern=Concern.CITATION_MOVED,
            record=record,
            reason=" ".join(f"{old} was renamed to {new}." for old, new in moves.items()),
            op=OpKind.UPDATE,
            changes=changes,
        )
    if changed := [now for _, now, state in fates if state is Freshness.CHANGED]:
        yield Finding(
            concern=Concern.CITATION_CHANGED,
            record=record,
            reason=f"It cites {_names(changed)}, changed since.",
            command=command("edit", record.id, "--reviewed"),
        )


def _with_new_paths(text: str, moves: dict[str, str]) -> str:
    """Only whole paths: `src/app.py` is not in `web/src/app.py` or `src/app.pyi`."""
    paths = "|".join(map(re.escape, sorted(moves, key=len, reverse=True)))
    whole = re.compile(rf"(?<![\w./-])(\./)?({paths})(?![\w-]|\.\w)", re.ASCII)
    return whole.sub(lambda found: (found[1] or "") + moves[found[2]], text)


def _names(citations: list[Citation]) -> str:
    return " and ".join(map(_name, citations))


def _name(citation: Citation) -> str:
    part = citation.symbol or (citation.line and f"line {citation.line}")
    return f"{part} in {citation.path}" if part else citation.path


def _is_inside(path: str) -> bool:
    return not Path(path).is_absolute() and not path.startswith("../")

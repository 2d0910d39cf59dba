"""import transcript."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import (
    Line,
    Table,
    faint,
    good,
    name,
    next_step,
    problem_lines,
    strong,
)
from pi_memory.exchange.transcripts.importer import FileImport, Imported, import_transcripts
from pi_memory.model.errors import BadUsage
from pi_memory.model.limits import TURN_CHARS
from pi_memory.model.wording import count

# A person is shown this many candidates. The JSON has them all.
_SHOWN = 20


def _imported(result: Imported) -> Iterator[Line]:
    yield from problem_lines([f"Skipped {it.path}: {it.reason}" for it in result.skipped])
    if not result.files:
        yield "No transcript of this project was found. Name a file, or a folder that holds some."
        return
    yield from problem_lines([problem for file in result.files for problem in _problems(file)])
    yield (
        f"Read {count(result.turns, 'turn')} ({count(result.prompts, 'prompt')}) of "
        f"{count(result.conversations, 'conversation')} in {count(len(result.files), 'file')}."
    )
    outcome = f"{count(result.added, 'turn')} and {count(result.candidates, 'candidate')}."
    yield good(f"Added {outcome}") if result.applied else strong(f"Would add {outcome}")
    if result.statements:
        rows = [(name(it.id) if it.id else "-", it.text) for it in result.statements[:_SHOWN]]
        yield Table(rows, indent=2)
    asides = {
        "Stored before, or repeated": result.known,
        "Left out as recalled, purged or said off the record": result.left_out,
        f"Cut to {TURN_CHARS:,} characters": result.shortened,
    }
    yield from (faint(f"{why}: {count(n, 'turn')}.") for why, n in asides.items() if n)
    if not result.applied:
        yield faint("This was a dry run. Add --apply to store it.")
        return
    if result.candidates:
        yield next_step("To review the candidates", "review")
    if result.added:
        yield next_step("To have your agent's model find what you keep telling it", "learn")
    if result.vectors_pending:
        waiting = count(result.vectors_pending, "turn")
        yield next_step(f"Search finds {waiting} by keyword only. To make their vectors", "reindex")


def _problems(file: FileImport) -> Iterator[str]:
    for bad in file.problems:
        yield f"{file.path}: line {bad.line} was left out, as {bad.reason}."
    if file.torn:
        yield f"{file.path}: its last line is not whole, and was left out."
    if file.mined_in_part:
        yield f"{file.path}: mining stopped early, as it has too many statements to review."


@command("import transcript", view=_imported)
def import_transcript(
    call: Call,
    path: Annotated[Path | None, Arg("A transcript, or a folder of them.", "PATH")] = None,
    *,
    project: Annotated[bool, "Find this project's transcripts in every host."] = False,
    all_leaves: Annotated[bool, "Also take the branches that were abandoned."] = False,
    apply: Annotated[bool, "Store it. Without this, nothing changes."] = False,
) -> Imported:
    """Import past conversations, and mine them for candidates.

    It reads pi, Claude Code and Codex transcripts, and the plain chat format.
    Running it again adds only what is new.
    """
    if project == (path is not None):
        raise BadUsage("Name a file or a folder, or give --project.")
    return import_transcripts(call.engine, path, apply=apply, all_leaves=all_leaves)

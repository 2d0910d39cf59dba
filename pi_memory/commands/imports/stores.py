"""import instructions, pi and bundle."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated

from msgspec.structs import astuple

from pi_memory.commands.diff import reach
from pi_memory.commands.framework import Arg, Call, command, group
from pi_memory.commands.lines import (
    Cell,
    Line,
    Table,
    caution,
    faint,
    good,
    name,
    next_step,
    problem_lines,
    strong,
)
from pi_memory.exchange.instructions import importer as rule_files
from pi_memory.exchange.instructions.importer import InstructionsImport, Offered
from pi_memory.exchange.stores import importer as importing
from pi_memory.exchange.stores.arming import GuardChange
from pi_memory.exchange.stores.report import ImportReport
from pi_memory.model.errors import BadUsage
from pi_memory.model.wording import count
from pi_memory.text.secrets.scan import redact
from pi_memory.text.wrapper import printable

Apply = Annotated[bool, "Store it. Without this, nothing changes."]
AsMine = Annotated[bool, "Your word that it is your own: keep its trust, and apply L1."]
Projects = Annotated[
    Sequence[str], Arg("Put its project NAME in the one at FOLDER.", "NAME=FOLDER", "--map")
]

_DRY_RUN = "This was a dry run. Add --apply to import."

imports = group("import", "Bring in rules, conversations or another store.", slash="memory-import")


def _offered(result: InstructionsImport) -> Iterator[Line]:
    if result.shared:
        yield caution(result.shared.line() or "")
        if not result.found and not result.problems:
            return
    if not result.files and not result.problems:
        yield "There is no AGENTS.md, CLAUDE.md or rule file there. Name a file to import it."
        return
    for (file, paths), offers in groupby(result.candidates, lambda it: (it.file, it.paths)):
        yield (strong(file), faint(f"  for {', '.join(paths)}" if paths else ""))
        yield Table([_offer(it) for it in offers], indent=2)
    yield from problem_lines(result.problems)
    verb = "Would add" if result.dry_run else "Added"
    rest = (
        f"{n:,} {what}" for n, what in ((result.known, "known"), (result.refused, "refused")) if n
    )
    added = f"{verb} {count(result.added, 'candidate')} from {count(len(result.files), 'file')}"
    yield good(f"{', '.join((added, *rest))}.")
    if result.copies:
        yield f"Kept once, with each file that says it as a source: {count(result.copies, 'rule')}."
    if result.guarded:
        verb = "would wait" if result.dry_run else "wait"
        yield f"The guards of {count(result.guarded, 'known rule')} differ, and {verb} for you."
    if result.dry_run and (result.added or result.guarded or result.copies):
        yield faint(_DRY_RUN)
    elif result.added:
        yield next_step("To go through them", "review")
    if result.waiting_patch_id:
        yield next_step("To see the guards", f"patch show {result.waiting_patch_id}")


def _offer(offer: Offered) -> list[Cell]:
    verb = offer.match.verb
    text = (offer.text, caution(f" ({verb} {offer.match.record_id})" if verb else ""))
    return [*([name(offer.id)] if offer.id else []), faint(f"line {offer.line}"), text]


def _reported(report: ImportReport) -> Iterator[Line]:
    added = "to add" if report.dry_run else "added"
    rows = [
        [kind, *(f"{n:,}" if n else faint("-") for n in astuple(tally))]
        for kind, tally in sorted(report.counts.items(), key=lambda pair: pair[0] != "records")
        if tally.found
    ]
    yield (
        Table(rows, ("", "found", added, "waiting", "known", "refused")) if rows else "It is empty."
    )
    for placement in report.projects:
        yield (
            f"Project {placement.source} goes to {placement.name} ",
            name(placement.project),
            faint(f" ({placement.reason})"),
        )
    if new := next((placement for placement in report.projects if placement.reason == "new"), None):
        if report.dry_run:
            yield faint(f"To name the checkout of a new project, add --map {new.source}=FOLDER.")
        else:
            yield next_step(
                "If its checkout does not find it, run there", f"project link {new.project}"
            )
    yield from problem_lines(report.problems)
    if report.dry_run:
        yield faint(_DRY_RUN)
    if report.patch_id:
        yield (good("Imported as "), name(report.patch_id), ".")
    if report.waiting_patch_id:
        yield next_step("To see what waits for you", f"patch show {report.waiting_patch_id}")


def _options(call: Call, as_mine: bool, pairs: Sequence[str]) -> importing.Options:
    parts = [pair.partition("=") for pair in pairs]
    if not all(project and folder for project, _, folder in parts):
        raise BadUsage("--map takes a project's name and its folder, as in --map shop=~/code/shop.")
    folders = {project: call.path(Path(folder)) for project, _, folder in parts}
    return {"by": call.channel, "as_mine": as_mine, "projects": folders}


@command("import instructions", view=_offered)
def import_instructions(
    call: Call,
    path: Annotated[Path | None, "A file, or a folder to search. Default: this project."] = None,
    *,
    apply: Apply = False,
) -> InstructionsImport:
    """Make candidates of AGENTS.md, CLAUDE.md and Cursor rules.

    It also reads Claude Code's memory folder, Cline's memory bank and a Markdown export. Nothing is
    recalled until you approve it.
    """
    engine = call.engine
    return rule_files.import_instructions(engine, path or engine.checkout.root, apply=apply)


@command("import pi", view=_reported)
def import_pi(
    call: Call,
    path: Annotated[Path, "Its data folder, usually ~/.pi/agent/pi-memory."],
    *,
    apply: Apply = False,
    as_mine: AsMine = False,
    projects: Projects = (),
) -> ImportReport:
    """Import the store of pi-persistent-intelligence.

    Records arrive at low trust. L1, and whatever the policy does not allow, waits in a patch.
    """
    return importing.import_pi(call.engine, path, apply=apply, **_options(call, as_mine, projects))


@command("import bundle", view=_reported)
def import_bundle(
    call: Call,
    path: Annotated[Path, "The file."],
    *,
    apply: Apply = False,
    as_mine: AsMine = False,
    projects: Projects = (),
    yes: Annotated[bool, "Do not ask before --as-mine arms or disarms guards."] = False,
) -> ImportReport:
    """Import a JSON export or a pi-governance bundle.

    With --as-mine, a JSON export is restored whole: L1, trust, history and conversations.
    """

    def confirm(changes: list[GuardChange]) -> None:
        lines = ["This changes which calls are stopped:", *map(_guard_line, changes), "Import?"]
        call.confirm(printable(redact("\n".join(lines))), yes=yes)

    options = _options(call, as_mine, projects)
    options["confirm"] = confirm
    return importing.import_bundle(call.engine, path, apply=apply, **options)


def _guard_line(change: GuardChange) -> str:
    verb, text = "arms" if change.armed else "disarms", " ".join(change.text.split())
    return (
        f"  {verb}: {change.guard.wording} ({reach(change.scope)}), of {change.record_id}: {text}"
    )

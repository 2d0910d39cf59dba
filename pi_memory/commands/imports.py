"""import instructions, pi and bundle."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated

from pi_memory.commands.call import Call
from pi_memory.commands.declare import command, group
from pi_memory.commands.lines import (
    Cell,
    Line,
    Table,
    caution,
    faint,
    good,
    name,
    next_step,
    strong,
)
from pi_memory.exchange import instructions as rule_files
from pi_memory.exchange.instructions import InstructionsImport, Offered
from pi_memory.model.enums import MatchKind
from pi_memory.model.wording import count

Apply = Annotated[bool, "Store it. Without this, nothing changes."]

_DRY_RUN = "This was a dry run. Add --apply to import."
_MOST_PROBLEMS = 20

imports = group("import", "Bring in rules, conversations or another store.", slash="memory-import")


def _offered(result: InstructionsImport) -> Iterator[Line]:
    if not result.files and not result.problems:
        yield "There is no AGENTS.md, CLAUDE.md or rule file there. Name a file to import it."
        return
    for (file, paths), offers in groupby(result.candidates, lambda it: (it.file, it.paths)):
        yield (strong(file), faint(f"  for {', '.join(paths)}" if paths else ""))
        yield Table([_offer(it) for it in offers], indent=2)
    yield from _problems(result.problems)
    verb = "Would add" if result.dry_run else "Added"
    rest = (
        f"{n:,} {what}" for n, what in ((result.known, "known"), (result.refused, "refused")) if n
    )
    added = f"{verb} {count(result.added, 'candidate')} from {count(len(result.files), 'file')}"
    yield good(f"{', '.join((added, *rest))}.")
    if result.added:
        yield faint(_DRY_RUN) if result.dry_run else next_step("To go through them", "review")


def _offer(offer: Offered) -> list[Cell]:
    verb = {MatchKind.CONFLICT: "contradict", MatchKind.DUPLICATE: "repeat"}.get(offer.match.kind)
    text = (offer.text, caution(f" (may {verb} {offer.match.record_id})" if verb else ""))
    return [*([name(offer.id)] if offer.id else []), faint(f"line {offer.line}"), text]


def _problems(problems: Sequence[str]) -> Iterator[Line]:
    yield from map(caution, problems[:_MOST_PROBLEMS])
    if more := problems[_MOST_PROBLEMS:]:
        yield caution(f"And {len(more):,} more. --json lists them all.")


@command("import instructions", view=_offered)
def import_instructions(
    call: Call,
    path: Annotated[Path | None, "A file, or a folder to search. Default: this project."] = None,
    *,
    apply: Apply = False,
) -> InstructionsImport:
    """Make candidates of AGENTS.md, CLAUDE.md and Cursor rules.

    It also reads a Markdown export. Nothing is recalled until you approve it.
    """
    engine = call.engine
    return rule_files.import_instructions(engine, path or engine.checkout.root, apply=apply)

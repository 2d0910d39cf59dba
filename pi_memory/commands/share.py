"""share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import (
    Line,
    Table,
    bad,
    caution,
    faint,
    good,
    name,
    next_step,
    problem_lines,
)
from pi_memory.model.wording import count
from pi_memory.operations import share as sharing
from pi_memory.operations.records import get_record
from pi_memory.operations.share import LeftOut, Reason, Shared
from pi_memory.reflect.report import shorten

# These are many, and nobody expects them in the section, so they are only counted.
_COUNTED = {Reason.GLOBAL: "global record", Reason.IMPORTED: "imported record"}
_OVERRULED = (Reason.PERSONAL, Reason.MARKED, Reason.REMOVED, Reason.CHANGED_TOO)
_NAMED = 10
_TEXT_CHARS = 80


def _shown(result: Shared) -> Iterator[Line]:
    styles = {"+": good, "-": bad, "@": faint}
    for line in result.diff.split("\n") if result.diff else ():
        yield styles[line[0]](line) if line[0] in styles else line
    yield from [""] * bool(result.diff)
    yield from _left_out(result.left_out)
    if result.unreviewed:
        yield faint(f"Left out until approved: {count(result.unreviewed, 'candidate')}.")
    yield from problem_lines(result.arrived.problems)
    if news := result.arrived.line():
        yield caution(news)
    elif result.waiting:
        yield next_step(f"To review {count(result.waiting, 'change')} from the file", "review")
    yield from _outcome(result)


def _outcome(result: Shared) -> Iterator[Line]:
    rules = count(result.rules, "shared rule")
    counts = {"added": result.added, "changed": result.changed, "removed": result.removed}
    what = ", ".join(f"{number:,} {word}" for word, number in counts.items() if number)
    what = what or "a repeated rule listed once"
    if not (result.diff or result.rules) and (result.left_out or result.unreviewed):
        yield f"That leaves nothing to write to {result.file}."
    elif not (result.diff or result.rules):
        yield next_step("There is nothing to share yet. To teach a rule", "remember TEXT")
    elif not result.diff:
        yield good(f"{result.file} is up to date, with {rules}.")
    elif result.dry_run:
        what = "both sides of its conflict kept" if result.settled else what
        yield good(f"{result.file} would have {rules}: {what}.")
        yield faint("Nothing was written. Add --apply to write it.")
    elif result.settled:
        yield good(f"Settled the conflict in the section. {result.file} has {rules}.")
        yield faint("Stage the file with `git add`, and go on with the merge or rebase.")
    else:
        yield good(f"{result.file} has {rules}: {what}.")
        if result.travels:
            yield faint("Commit and push the file. Your teammates get the change when they pull.")


def _left_out(records: Sequence[LeftOut]) -> Iterator[Line]:
    groups = defaultdict(list)
    for record in records:
        groups[record.reason].append(record)
    counted = [count(len(groups.pop(it)), noun) for it, noun in _COUNTED.items() if it in groups]
    for reason, group in groups.items():
        yield f"Left out, {'each ' * bool(group[1:])}because {group[0].why}:"
        yield Table(
            [(name(it.id), shorten(it.text, _TEXT_CHARS)) for it in group[:_NAMED]], indent=2
        )
        if group[_NAMED:]:
            yield faint(f"  And {len(group) - _NAMED:,} more. --json lists them all.")
        if reason in _OVERRULED:
            yield next_step(*_put_in(group))
    if counted:
        yield faint(f"Not taught for this project, so left out: {' and '.join(counted)}.")


def _put_in(group: Sequence[LeftOut]) -> tuple[str, str]:
    which, id_ = ("one", "ID") if group[1:] else ("it", group[0].id)
    return f"  To share {which} anyway", f"share --put-in {id_} --apply"


@command("share", slash="memory-share", view=_shown)
def share(
    call: Call,
    file: Annotated[
        Path | None, "Default: the file that has the section, or else the project's AGENTS.md."
    ] = None,
    *,
    apply: Annotated[bool, "Write the file. Without this, you only see the diff."] = False,
    put_in: Annotated[Sequence[str], Arg("Share this record, though it was left out.", "ID")] = (),
    leave_out: Annotated[Sequence[str], Arg("Keep this record to yourself.", "ID")] = (),
) -> Shared:
    """Keep this project's taught rules in a section of AGENTS.md, for git to carry.

    The rest of the file is never changed. What teammates changed comes to your inbox.
    """
    engine = call.engine
    return sharing.share(
        engine,
        file,
        apply=apply,
        by=call.channel,
        put_in=[get_record(engine, it) for it in put_in],
        leave_out=[get_record(engine, it) for it in leave_out],
    )

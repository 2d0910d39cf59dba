"""guard add, list, remove and check."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Struct

from pi_memory.calls.making import make_guard
from pi_memory.commands.arguments import RecordId
from pi_memory.commands.diff import reach
from pi_memory.commands.framework import Arg, Call, command, group
from pi_memory.commands.lines import Cell, Line, Table, caution, faint, good, name, next_step
from pi_memory.commands.patches import PatchResult, attempted, outcome
from pi_memory.model.guard import Level
from pi_memory.model.wording import count
from pi_memory.operations import guards, stopping
from pi_memory.operations.guards import ListedGuard
from pi_memory.operations.records import get_record
from pi_memory.operations.stopping import Checked

Words = Annotated[str | None, Arg("A command, such as 'git reset --hard'.", "WORDS", "--command")]
Unless = Annotated[str | None, Arg("Let the command pass if it has these words.", "WORDS")]
Edit = Annotated[str | None, Arg("A write or edit of a matching file.", "GLOB")]
Adds = Annotated[str | None, Arg("An edit that adds matching text.", "PATTERN")]
Within = Annotated[str | None, Arg("Only in these files, for --adds.", "GLOB", "--in")]


class Guards(Struct, frozen=True):
    guards: list[ListedGuard]


def _listed(result: Guards) -> Iterator[Line]:
    if not result.guards:
        yield next_step(
            "No record here has a guard. To add one", "guard add RECORD --command WORDS"
        )
        return
    rows: list[tuple[Cell, Cell]] = []
    for it in result.guards:
        if it.number == 1:
            facts = f" ({reach(it.scope)}, stopped {count(it.stopped, 'call')})"
            off = "" if it.armed else " Off while it is contested or outside its dates."
            rows.append((name(it.record_id), (it.text, faint(facts), caution(off))))
        rows.append(("", f"{it.number}. {it.wording}"))
    yield Table(rows)


def _checked(result: Checked) -> Iterator[Line]:
    yield caution(result.verdict) if result.fired else (good(result.verdict), ": no guard fires.")
    if result.fired:
        rows = [(name(it.record_id), (it.text, faint(f" ({it.wording})"))) for it in result.fired]
        yield Table(rows, indent=2)


guard = group("guard", "Stop a tool call before it runs.", slash="memory-guard", default="list")


@command("guard add", view=outcome)
def add(
    call: Call,
    record_id: RecordId,
    *,
    words: Words = None,
    unless: Unless = None,
    edit: Edit = None,
    adds: Adds = None,
    within: Within = None,
    level: Annotated[Level, "What happens to the call."] = Level.REMIND,
) -> PatchResult:
    """Give a record a guard.

    remind denies the first such call of a conversation, and lets the retry pass.
    ask leaves it to you, and block always denies it. The model is told the record.
    """
    made = make_guard(
        command=words, unless=unless, edit=edit, adds=adds, within=within, level=level
    )
    record = get_record(call.engine, record_id)
    return attempted(call.engine, guards.add_guard(call.engine, record, made, by=call.channel))


@command("guard list", view=_listed)
def list_(call: Call) -> Guards:
    """List the guards of this project, and the global ones."""
    return Guards(guards.list_guards(call.engine))


@command("guard check", view=_checked)
def check(
    call: Call, line: Annotated[str, Arg("A shell command. It is not run.", "COMMAND", text=True)]
) -> Checked:
    """Show what an agent's first such call would meet here."""
    return stopping.check(call.engine, line)


@command("guard remove", view=outcome)
def remove(
    call: Call,
    record_id: RecordId,
    *,
    number: Annotated[int | None, Arg("Only this one, as `guard list` counts them.", "N")] = None,
) -> PatchResult:
    """Take a record's guards off. The record stays."""
    record = get_record(call.engine, record_id)
    return attempted(call.engine, guards.remove_guard(call.engine, record, number, by=call.channel))

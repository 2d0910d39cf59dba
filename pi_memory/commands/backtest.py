"""guard test."""

from collections.abc import Iterator
from typing import Annotated

from pi_memory.calls.making import make_guard
from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.guard import Adds, Edit, Unless, Within, Words
from pi_memory.commands.lines import Line, Table, faint, name, next_step, strong
from pi_memory.commands.offers import hit_rows
from pi_memory.model.wording import sentence
from pi_memory.operations.backtest import Backtests, backtest
from pi_memory.operations.records import get_record

_HITS_SHOWN = 20


def _tested(result: Backtests) -> Iterator[Line]:
    if not result.guards:
        yield next_step("No record here has a guard. To try one", "guard test --command WORDS")
    for number, it in enumerate(result.guards):
        if it.record_id and not (number and it.record_id == result.guards[number - 1].record_id):
            yield from [""] * bool(number)
            yield (name(it.record_id), f"  {it.text}")
        yield (faint("Not added yet: " if it.add_command else "Guard: "), it.guard.wording)
        lead = "It " * bool(it.backtest.calls)
        yield strong(sentence(lead + it.backtest.wording))
        if rows := hit_rows(it.backtest.hits[:_HITS_SHOWN]):
            yield Table([(faint(time), text) for time, text in rows], indent=2)
        if (more := it.backtest.fired - _HITS_SHOWN) > 0:
            yield faint(f"  And {more:,} more, which --json lists.")
        if it.add_command:
            yield (faint("To add it: "), name(it.add_command))


@command("guard test", view=_tested)
def try_guards(
    call: Call,
    record_id: Annotated[str | None, Arg("The record. The default is all here.", "ID")] = None,
    *,
    words: Words = None,
    unless: Unless = None,
    edit: Edit = None,
    adds: Adds = None,
    within: Within = None,
) -> Backtests:
    """List the past calls of this project that a guard would have fired on.

    It reads the last 2,000 calls in the hosts' transcripts, and stores nothing. For a record with
    no guard it tests the one that is suggested. Give a trigger to try a guard before you add it.
    """
    guard = None
    if any(it is not None for it in (words, unless, edit, adds, within)):
        guard = make_guard(command=words, unless=unless, edit=edit, adds=adds, within=within)
    record = None if record_id is None else get_record(call.engine, record_id)
    return backtest(call.engine, record, guard)

"""remember, write and worth."""

from collections.abc import Iterator
from typing import Annotated

from pi_memory.commands import arguments as shared
from pi_memory.commands.diff import match_lines, reach
from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.inquiries import meanwhile
from pi_memory.commands.lines import Line, Table, caution, faint, good, name, next_step, strong
from pi_memory.commands.offers import guard_step
from pi_memory.model.enums import Decision, Layer, MatchKind, Target
from pi_memory.model.inbox import Receipt, Worth
from pi_memory.operations import agent
from pi_memory.operations import remember as remembering
from pi_memory.operations.remember import Remembered

Text = Annotated[str, Arg("The text, or - to read it from stdin.", text=True)]


def _remembered(result: Remembered) -> Iterator[Line]:
    record, match = result.record, result.match
    verb = "Known already as " if result.patch_id is None else "Remembered "
    yield (good(verb), name(record.id), faint(f" ({reach(record.scope)})"), f": {record.text}")
    if record.supersedes and result.patch_id:
        yield ("It supersedes ", name(record.supersedes[-1]), ".")
    yield from guard_step(result.guard_command)
    if match.record_id in (None, record.id, *record.supersedes) or match.kind is MatchKind.NEW:
        return
    yield from match_lines(match)
    yield next_step("If the new one replaces it", f"supersede {match.record_id} {record.id}")
    if result.inquiry_id:
        yield next_step("If both hold", f"inquiries withdraw {result.inquiry_id}")
        yield faint(meanwhile(conflict=match.sure))


def receipt_lines(receipt: Receipt) -> Iterator[Line]:
    if receipt.candidate_id:
        yield (good("In the inbox as "), name(receipt.candidate_id), ".")
    elif receipt.inquiry_id:
        yield ("Too vague to be a rule, so it is the inquiry ", name(receipt.inquiry_id), ".")
    elif receipt.decision is Decision.DAILY_ONLY:
        yield good("Noted in the daily log.")
    else:
        yield caution("Rejected. Nothing was stored.")
    yield from (faint(f"  {reason}") for reason in receipt.reasons)
    yield from match_lines(receipt.match)
    if receipt.candidate_id:
        yield next_step("To make it a record", f"approve {receipt.candidate_id}")


def _judged(worth: Worth) -> Iterator[Line]:
    yield (strong(worth.decision), faint(f"  score {worth.score:.2f}"))
    yield from (f"  {reason}" for reason in worth.reasons)
    if worth.decision is Decision.CANDIDATE:
        yield (faint("Statement: "), worth.statement)
    if signals := [(key, f"{value:.2f}") for key, value in worth.signals.items() if value]:
        yield from (faint("Signals:"), Table(signals, indent=2))
    yield from match_lines(worth.match)


@command("remember", slash="memory-remember", view=_remembered)
def remember(
    call: Call,
    text: Text,
    *,
    everywhere: shared.Everywhere = False,
    branch: shared.Branch = None,
    paths: shared.Paths = (),
    this_thread: shared.ThisThread = False,
    layer: Annotated[Layer, "L1 is for identity and standing principles."] = Layer.L2,
    pin: Annotated[bool, "Show it whatever the prompt."] = False,
    cites: shared.Cites = (),
    when: shared.When = (),
    not_when: shared.NotWhen = (),
    tags: shared.Tags = (),
    supersede: Annotated[str | None, Arg("The record that it replaces.", "ID")] = None,
    overrule: Annotated[bool, "Store it even though it was once forgotten."] = False,
) -> Remembered:
    """Make a record of your own statement, at once."""
    return remembering.remember(
        call.engine,
        text,
        by=call.channel,
        scope=call.engine.scope_for(everywhere, branch, paths, this_thread),
        cites=cites,
        supersede=supersede,
        overrule=overrule,
        layer=layer,
        pinned=pin,
        tags=tuple(tags),
        applies_when=tuple(when),
        does_not_apply_when=tuple(not_when),
    )


@command("write", view=receipt_lines)
def write(
    call: Call,
    text: Text,
    *,
    target: Annotated[Target, "The daily log, or the inbox."] = Target.LONG_TERM,
    everywhere: shared.Everywhere = False,
    branch: shared.Branch = None,
    paths: shared.Paths = (),
    this_thread: shared.ThisThread = False,
    cites: shared.Cites = (),
    when: shared.When = (),
    tags: shared.Tags = (),
    replaces: Annotated[str | None, Arg("The record that it would replace.", "ID")] = None,
) -> Receipt:
    """Offer a text at an agent's trust.

    Its worth decides where it goes: the inbox, an inquiry, the daily log or nowhere.
    It becomes a record only when a person approves it.
    """
    scope = call.engine.scope_for(everywhere, branch, paths, this_thread)
    return agent.write(
        call.engine,
        text,
        target,
        scope=scope,
        tags=tags,
        cites=cites,
        applies_when=when,
        replaces=replaces,
    )


@command("worth", slash="memory-worth", view=_judged)
def worth(call: Call, text: Text) -> Worth:
    """Say what `write` would decide, and why. Stores nothing."""
    return agent.assess(call.engine, text)

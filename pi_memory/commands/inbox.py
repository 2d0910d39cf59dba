"""inbox, approve, reject and curate."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Struct
from msgspec.structs import asdict, replace

from pi_memory.commands.arguments import Limit, Reason
from pi_memory.commands.diff import match_lines, traits
from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Cell, Line, Table, caution, faint, name, next_step
from pi_memory.commands.offers import backtest_lines, guard_step
from pi_memory.commands.patches import PatchResult, attempted, described, nothing_applied, outcome
from pi_memory.engine import Engine
from pi_memory.model.errors import BadUsage, NotFound
from pi_memory.model.inbox import (
    RESEMBLES_FORGOTTEN,
    RESEMBLES_REJECTED,
    TAKEN_BACK,
    Candidate,
    ShownCandidate,
)
from pi_memory.model.wording import count, how_often, sentence
from pi_memory.operations import inbox as decide
from pi_memory.operations import waiting
from pi_memory.operations.backtest import Offer, PastCalls
from pi_memory.operations.decided import Decided
from pi_memory.operations.edit import amended
from pi_memory.operations.offers import guard_command, offer_in_inbox
from pi_memory.operations.records import get_record
from pi_memory.operations.shared_changes import look_for_changes

CandidateIds = Annotated[Sequence[str], Arg("The candidates.", "ID")]
Every = Annotated[bool, Arg("Every candidate in this project's inbox.", flag="--all")]

_EMPTY = "The inbox is empty."


class Listed(ShownCandidate, frozen=True, kw_only=True):
    offer: Offer | None


class Approved(PatchResult, frozen=True, kw_only=True):
    # The `guard add` for an offer that was not taken up.
    guard_command: str | None = None


class Inbox(Struct, frozen=True):
    candidates: list[Listed]
    total: int


class Held(Struct, frozen=True):
    position: int
    reason: str


class Curated(PatchResult, frozen=True, kw_only=True):
    held: list[Held]


def _listed(result: Inbox) -> Iterator[Line]:
    if not result.total:
        yield _EMPTY
        return
    yield Table([row for candidate in result.candidates for row in _rows(candidate)])
    yield next_step(count(result.total, "candidate"), "review")


def _rows(candidate: Listed) -> Iterator[tuple[Cell, Cell]]:
    heading = f"{candidate.heading}: " if candidate.heading else ""
    yield name(candidate.id), (faint(heading), candidate.text)
    often = (caution if candidate.times_said > 1 else faint)(how_often(candidate.times_said))
    yield (
        "",
        (often, faint(f"{', ' * bool(often.text)}{traits(candidate)}, from {candidate.source}")),
    )
    if candidate.before:
        yield "", faint(f"the agent: {candidate.before}")
    if candidate.quote and candidate.quote != candidate.text:
        yield "", (faint("you: "), " ".join(candidate.quote.split()))
    for sibling in candidate.siblings:
        yield "", (faint(f"also said as {sibling.id}: "), sibling.text)
    if candidate.replaces:
        verb = "retire" if candidate.retires else "replace"
        yield "", caution(f"would {verb} {candidate.replaces}: {candidate.replaced_text}")
        yield from (
            ("", caution(f"its guard would end: {it.wording}")) for it in candidate.ended_guards
        )
    if candidate.match.record_id != candidate.replaces:
        yield from (("", line) for line in match_lines(candidate.match))
    for concern in (RESEMBLES_FORGOTTEN, RESEMBLES_REJECTED, TAKEN_BACK):
        if concern in candidate.concerns:
            yield "", caution(sentence(concern))
    if paths := ", ".join(candidate.offered_paths):
        yield "", f"suggested scope: {paths}"
        yield "", next_step("  To approve it there only", f"approve {candidate.id} --narrow")
    if offer := candidate.offer:
        yield "", f"{'proposed' if offer.proposed else 'suggested'} guard: {offer.guard.wording}"
        yield from (("", faint(f"  {line}")) for line in backtest_lines(offer.backtest))
        yield "", next_step("  To accept both", f"approve {candidate.id} --guard")


def _approved(result: Approved) -> Iterator[Line]:
    yield from outcome(result)
    yield from guard_step(result.guard_command)


def _curated(result: Curated) -> Iterator[Line]:
    if result.patch_id is None:
        yield _EMPTY
        return
    yield from outcome(result)
    if held := [(f"op {it.position}", it.reason) for it in result.held]:
        yield from ("Left for you:", Table(held, indent=2))


@command("inbox", slash="memory-inbox", view=_listed)
def inbox(call: Call, *, limit: Limit = None) -> Inbox:
    """List the candidates that wait for review, the most repeated first."""
    look_for_changes(call.engine)
    candidates, total = waiting.shown_inbox(call.engine, limit)
    past, listed = PastCalls(call.engine), []
    for candidate in candidates:
        guard = offer_in_inbox(call.engine, candidate)
        shown = asdict(candidate)
        listed.append(Listed(**shown, offer=past.offer(candidate, guard) if guard else None))
    return Inbox(listed, total)


@command("approve", view=_approved, fails=nothing_applied)
def approve(
    call: Call,
    candidate_ids: CandidateIds = (),
    *,
    every: Every = False,
    text: Annotated[str | None, Arg("Approve it in these words.", text=True)] = None,
    everywhere: Annotated[bool, Arg("Make them hold in every project.", flag="--global")] = False,
    always: Annotated[bool, "Pin them, so that they lead every briefing."] = False,
    guard: Annotated[bool, "Also arm the guard that `inbox` offers with it."] = False,
    narrow: Annotated[bool, "Limit them to the folder that `inbox` offers with each."] = False,
    supersede: Annotated[str | None, Arg("The record that it replaces.", "ID")] = None,
    merge: Annotated[str | None, Arg("Add it to this record, as evidence.", "ID")] = None,
) -> Approved:
    """Make records of candidates, in one patch."""
    engine, by = call.engine, call.channel
    chosen = _chosen(engine, candidate_ids, every)
    if len(chosen) > 1 and (text or supersede or merge):
        raise BadUsage("--text, --supersede and --merge are for one candidate. Name just one.")
    if guard and (every or len(chosen) > 1):
        raise BadUsage("Guards are accepted one at a time. Give --guard one candidate's id.")
    if merge and (text or supersede or everywhere or always or narrow):
        raise BadUsage("--merge leaves the record as it is. Use it alone.")
    if narrow and everywhere:
        raise BadUsage("--narrow and --global ask for opposite scopes. Give one of them.")
    if merge:
        record = get_record(engine, merge)
        return _result(engine, decide.merge(engine, chosen[0], record, by=by, guard=guard))
    chosen = decide.without_principles(engine, chosen) if every else chosen
    if text is not None:
        chosen = [amended(engine, it, text=text) for it in chosen]
    if everywhere:
        chosen = [amended(engine, it, scope=replace(it.scope, project=None)) for it in chosen]
    old = get_record(engine, supersede) if supersede else None
    done = decide.approve(
        engine, chosen, by=by, supersede=old, always=always, guard=guard, narrow=narrow
    )
    return _result(engine, done)


def _result(engine: Engine, done: Decided) -> Approved:
    result = attempted(engine, done)
    alone = done.record_id if len(result.changes) == 1 else None
    return Approved(**asdict(result), guard_command=guard_command(engine, alone))


@command("reject", view=outcome)
def reject(
    call: Call, candidate_ids: CandidateIds = (), *, every: Every = False, reason: Reason = ""
) -> PatchResult:
    """Turn candidates down, in one patch."""
    chosen = _chosen(call.engine, candidate_ids, every)
    done = decide.reject(call.engine, chosen, by=call.channel, reason=reason)
    return described(call.engine, done.patch_id)


@command("curate", slash="curate-memory", view=_curated)
def curate(
    call: Call, *, auto: Annotated[bool, "Apply the ops that policy allows."] = False
) -> Curated:
    """Propose the whole inbox as one patch."""
    look_for_changes(call.engine)
    result = decide.curate(call.engine, auto=auto)
    made = described(call.engine, result.patch.id if result.patch else None)
    return Curated(**asdict(made), held=[Held(*each) for each in result.held.items()])


def _chosen(engine: Engine, candidate_ids: Sequence[str], every: bool) -> list[Candidate]:
    if every == bool(candidate_ids):
        raise BadUsage("Name the candidates, or give --all. `pi-memory inbox` lists them.")
    if not every:
        return decide.pending(engine, candidate_ids)
    # Where something waits, "all" is what the person was shown. Otherwise it is what they pulled.
    if not waiting.inbox(engine):
        look_for_changes(engine, announce=False)
    if candidates := waiting.inbox(engine):
        return candidates
    raise NotFound(f"{_EMPTY} `pi-memory write` and `pi-memory import` fill it.")

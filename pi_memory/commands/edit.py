"""edit, supersede, deprecate, contest, uncontest and reinforce."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.commands import arguments as shared
from pi_memory.commands.arguments import Reason, RecordId
from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Line, name
from pi_memory.commands.patches import PatchResult, described, outcome
from pi_memory.model.enums import Kind, Layer, OpKind, Outcome, Stability
from pi_memory.model.errors import BadUsage, Outdated
from pi_memory.model.evidence import Reinforcement
from pi_memory.operations import edit as change
from pi_memory.operations import records
from pi_memory.operations.records import get_record

Clearable = Literal["paths", "branch", "thread", "cites", "when", "not-when", "tags", "flag"]

_EMPTIED: dict[str, dict[str, Any]] = {
    "cites": {"cites": ()},
    "when": {"applies_when": ()},
    "not-when": {"does_not_apply_when": (), "known_exceptions": ()},
    "tags": {"tags": ()},
    "flag": {"flag": ""},
}


class Reinforced(Struct, frozen=True):
    reinforcement: Reinforcement
    # The record does not change.
    patch_id: None = None


def _reinforced(result: Reinforced) -> list[Line]:
    return [("Noted for ", name(result.reinforcement.record_id), ".")]


@command("edit", slash="memory-edit", view=outcome)
def edit(
    call: Call,
    record_id: RecordId,
    text: Annotated[str | None, Arg("Its new text, or - for stdin.", text=True)] = None,
    *,
    worded: Annotated[str | None, Arg("The same as TEXT.", "TEXT", "--text", text=True)] = None,
    layer: Annotated[Layer | None, "Its layer."] = None,
    kind: Annotated[Kind | None, "Its kind."] = None,
    stability: Annotated[Stability | None, "How settled it is."] = None,
    pin: Annotated[bool, "Show it whatever the prompt."] = False,
    unpin: Annotated[bool, "Show it only when it is relevant."] = False,
    everywhere: shared.Everywhere = False,
    here: Annotated[bool, Arg("It holds in this project only.", flag="--project")] = False,
    branch: shared.Branch = None,
    paths: shared.Paths = (),
    cites: shared.Cites = (),
    when: shared.When = (),
    not_when: shared.NotWhen = (),
    tags: shared.Tags = (),
    clear: Annotated[Sequence[Clearable], "Empty this field first."] = (),
    reviewed: Annotated[bool, "It still holds: put off its review, and accept cited code."] = False,
    expect_version: Annotated[int | None, Arg("Refuse if it has changed since.", "N")] = None,
    reason: Reason = "",
) -> PatchResult:
    """Change a record's text, scope or cues.

    --path, --cite, --when, --not-when and --tag add to what the record has.
    """
    engine = call.engine
    record = get_record(engine, record_id)
    if (pin and unpin) or (everywhere and here) or (text and worded):
        raise BadUsage("Two of these options say opposite things. Give one of them.")
    if expect_version not in (None, record.version):
        raise Outdated(f"{record.id} is at version {record.version}. Read it and try again.")
    start = replace(record, **{k: v for it in clear for k, v in _EMPTIED.get(it, {}).items()})
    scope, given = record.scope, engine.scope_for(branch=branch, paths=paths)
    wanted = replace(
        start,
        text=next(it for it in (text, worded, record.text) if it is not None),
        layer=layer or record.layer,
        kind=kind or record.kind,
        stability=stability or record.stability,
        pinned=pin or (record.pinned and not unpin),
        scope=replace(
            scope,
            project=None if everywhere else engine.place.project if here else scope.project,
            branch=given.branch or (None if "branch" in clear else scope.branch),
            thread=None if "thread" in clear else scope.thread,
            paths=_with(() if "paths" in clear else scope.paths, given.paths),
        ),
        applies_when=_with(start.applies_when, when),
        does_not_apply_when=_with(start.does_not_apply_when, not_when),
        tags=_with(start.tags, tags),
    )
    done = change.edit(
        engine, record, wanted, by=call.channel, cites=cites, reviewed=reviewed, reason=reason
    )
    return described(engine, done.patch_id)


@command("supersede", view=outcome)
def supersede(
    call: Call,
    old: Annotated[str, "The record that no longer holds."],
    new: Annotated[str, "The record that takes its place."],
) -> PatchResult:
    """Replace one record by another."""
    engine = call.engine
    done = change.supersede(
        engine, get_record(engine, old), get_record(engine, new), by=call.channel
    )
    return described(engine, done.patch_id)


@command("deprecate", view=outcome)
def deprecate(call: Call, record_id: RecordId, *, reason: Reason = "") -> PatchResult:
    """Retire a record. The same thing may be said again later."""
    return _set_status(call, record_id, OpKind.DEPRECATE, reason)


@command("contest", view=outcome)
def contest(call: Call, record_id: RecordId, *, reason: Reason = "") -> PatchResult:
    """Put a record in doubt, so that it is only a warning."""
    return _set_status(call, record_id, OpKind.CONTEST, reason)


@command("uncontest", view=outcome)
def uncontest(call: Call, record_id: RecordId, *, reason: Reason = "") -> PatchResult:
    """Make a contested record a rule again."""
    return _set_status(call, record_id, OpKind.UNCONTEST, reason)


@command("reinforce", view=_reinforced)
def reinforce(
    call: Call,
    record_id: RecordId,
    *,
    outcome: Annotated[Outcome, "What happened."] = Outcome.EXPLICIT_REINFORCEMENT,
    note: Annotated[str, Arg("A remark.", "TEXT")] = "",
) -> Reinforced:
    """Note that a record held true, or did not.

    The record does not change. `maintain` proposes a stability from these notes.
    """
    return Reinforced(records.reinforce(call.engine, record_id, outcome, note=note))


def _set_status(call: Call, record_id: str, kind: OpKind, reason: str) -> PatchResult:
    record = get_record(call.engine, record_id)
    done = change.set_status(call.engine, record, kind, by=call.channel, reason=reason)
    return described(call.engine, done.patch_id)


def _with(known: Sequence[str], more: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*known, *more)))

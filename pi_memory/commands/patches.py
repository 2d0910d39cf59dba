"""patch list, show, apply, reject and undo."""

from collections.abc import Collection, Iterator, Sequence
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.commands.arguments import Limit
from pi_memory.commands.diff import change_lines, risk
from pi_memory.commands.framework import Arg, Call, command, group
from pi_memory.commands.lines import Line, Table, caution, faint, good, name, next_step, strong
from pi_memory.engine import Engine
from pi_memory.model.enums import OpStatus, PatchStatus
from pi_memory.model.errors import Outdated, Refused
from pi_memory.model.patch import Patch
from pi_memory.model.times import shown
from pi_memory.model.wording import count
from pi_memory.operations import inbox, patches
from pi_memory.operations.decided import Decided
from pi_memory.operations.patches import Change, ListedPatch
from pi_memory.operations.shared_changes import look_for_changes

PatchId = Annotated[str, Arg("The patch, or the start of its id.", "ID")]

_REFUSED = (OpStatus.OUTDATED, OpStatus.BLOCKED)
# After a change, a longer patch is summed up. `patch show` prints all of it.
_OPS_ECHOED = 10

patch = group(
    "patch", "List, read, apply, reject and undo patches.", slash="memory-patches", default="list"
)


class PatchResult(Struct, frozen=True, omit_defaults=True):
    """The result of every command that makes or settles a patch."""

    patch_id: str | None
    status: PatchStatus | None
    patches: list[Patch]
    changes: list[Change]
    # If not one of the chosen ops could be applied.
    error: dict[str, str] | None = None


class Patches(Struct, frozen=True):
    patches: list[ListedPatch]


def described(engine: Engine, patch_id: str | None) -> PatchResult:
    if patch_id is None:
        return PatchResult(None, None, [], [])
    found = patches.get_patch(engine, patch_id)
    return PatchResult(found.id, found.status, [found], patches.changes_of(engine, found))


def attempted(engine: Engine, done: Decided, chosen: Collection[int] = ()) -> PatchResult:
    result = described(engine, done.patch_id)
    tried = [op for op in result.patches[0].ops if not chosen or op.position in chosen]
    if any(op.status is OpStatus.APPLIED for op in tried):
        return result
    first = next(op for op in tried if op.problem)
    code = Outdated.code if first.status is OpStatus.OUTDATED else Refused.code
    return replace(result, error={"code": code, "message": first.problem})


def nothing_applied(result: PatchResult) -> bool:
    return result.error is not None


def outcome(result: PatchResult) -> Iterator[Line]:
    patch = result.patches[0]
    state = good if patch.status is PatchStatus.APPLIED else caution
    yield (f"{patch.summary}: ", state(patch.status.replace("_", " ")), " as ", name(patch.id))
    brief = len(patch.ops) > _OPS_ECHOED
    for change in result.changes:
        if not brief or change.op.status in _REFUSED or change.op.conflicts_with:
            yield from change_lines(change)
    if brief:
        yield next_step("Read it", f"patch show {patch.id}")
    asking = [it for it in result.changes if it.inquiry_id and it.op.status is OpStatus.APPLIED]
    if any(change.warns for change in asking):
        yield next_step("Rules in conflict are only warnings until you settle it", "inquiries")
    elif asking:
        yield next_step("Both stay rules. To say whether one replaces the other", "inquiries")
    yield from _waiting(patch)


def _waiting(patch: Patch) -> Iterator[Line]:
    if pending := sum(op.status is OpStatus.PENDING for op in patch.ops):
        yield next_step(f"To apply {count(pending, 'pending op')}", f"patch apply {patch.id}")


def _listed(result: Patches) -> Iterator[Line]:
    rows = [
        (
            name(listed.id),
            faint(shown(listed.created_at)),
            listed.status if listed.status is not PatchStatus.PROPOSED else caution(listed.status),
            risk(listed.risk),
            listed.summary,
        )
        for listed in result.patches
    ]
    yield Table(rows) if rows else "No patches."


def _shown(result: PatchResult) -> Iterator[Line]:
    patch = result.patches[0]
    yield (name(patch.id), "  ", strong(patch.summary))
    approval = f", approved by {patch.approved_by}" if patch.approved_by else ""
    made = f", from {patch.source} on {shown(patch.created_at)}{approval}"
    yield (f"{patch.status}, ", risk(patch.risk), faint(made))
    for change in result.changes:
        yield from ("", *change_lines(change))
    if waiting := list(_waiting(patch)):
        yield from ("", *waiting)


@command("patch list", view=_listed)
def list_(
    call: Call, *, status: Annotated[PatchStatus | None, "Only these."] = None, limit: Limit = None
) -> Patches:
    """List the patches made in this project, newest first."""
    look_for_changes(call.engine)
    return Patches(patches.list_patches(call.engine, status)[:limit])


@command("patch show", view=_shown)
def show(call: Call, patch_id: PatchId) -> PatchResult:
    """Print a patch as a diff, with its risk and evidence."""
    return described(call.engine, patch_id)


@command("patch apply", slash="apply-memory-patch", view=outcome, fails=nothing_applied)
def apply(
    call: Call,
    patch_id: PatchId,
    *,
    only: Annotated[Sequence[int], Arg("Apply this op and leave the others.", "N")] = (),
) -> PatchResult:
    """Apply a patch, or some of its ops.

    An op whose record has changed since is marked outdated, and the rest are applied.
    """
    applied = patches.apply(call.engine, patch_id, only, by=call.channel)
    return attempted(call.engine, applied, only)


@command("patch reject", view=outcome)
def reject(call: Call, patch_id: PatchId) -> PatchResult:
    """Turn down the pending ops of a patch."""
    done = inbox.reject(call.engine, [patches.get_patch(call.engine, patch_id)], by=call.channel)
    return described(call.engine, done.patch_id)


@command("patch undo", view=outcome)
def undo(
    call: Call,
    patch_id: Annotated[str | None, Arg("The patch. The default is the latest here.", "ID")] = None,
) -> PatchResult:
    """Revert a patch by applying its inverse."""
    return described(call.engine, patches.undo(call.engine, patch_id, by=call.channel).patch_id)

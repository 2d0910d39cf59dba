"""patch list, show, apply, reject and undo."""

from collections.abc import Collection, Iterator, Sequence
from typing import Annotated, Any

import msgspec

from pi_memory.commands.arguments import Limit
from pi_memory.commands.diff import change_lines, changes_of, risk
from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import Arg, command, group
from pi_memory.commands.framework.lines import (
    Line,
    Table,
    caution,
    faint,
    good,
    name,
    next_step,
    strong,
)
from pi_memory.engine import Engine
from pi_memory.govern.patches.apply import apply_patch
from pi_memory.govern.patches.propose import reject_patch
from pi_memory.govern.patches.undo import undo as undo_patch
from pi_memory.model.enums import OpStatus, PatchStatus
from pi_memory.model.errors import Outdated, Refused
from pi_memory.model.patch import Patch
from pi_memory.model.wording import count

PatchId = Annotated[str, Arg("The patch, or the start of its id.", "ID")]

_REFUSED = (OpStatus.OUTDATED, OpStatus.BLOCKED)
# After a change, a longer patch is summed up. `patch show` prints all of it.
_OPS_ECHOED = 10

patch = group(
    "patch", "List, read, apply, reject and undo patches.", slash="memory-patches", default="list"
)


def described(engine: Engine, patch: Patch) -> dict[str, Any]:
    """The result of every command that makes or settles a patch."""
    changes = changes_of(engine, patch)
    return {
        "patch_id": patch.id,
        "status": patch.status,
        "patches": [patch],
        "changes": changes,
    }


def attempted(engine: Engine, patch: Patch, chosen: Collection[int] = ()) -> dict[str, Any]:
    """As `described`, with an error if not one of the chosen ops could be applied."""
    tried = [op for op in patch.ops if not chosen or op.position in chosen]
    if any(op.status is OpStatus.APPLIED for op in tried):
        return described(engine, patch)
    first = next(op for op in tried if op.problem)
    code = Outdated.code if first.status is OpStatus.OUTDATED else Refused.code
    return described(engine, patch) | {"error": {"code": code, "message": first.problem}}


def nothing_applied(result: dict[str, Any]) -> bool:
    return "error" in result


def outcome(result: dict[str, Any]) -> Iterator[Line]:
    patch: Patch = result["patches"][0]
    state = good if patch.status is PatchStatus.APPLIED else caution
    yield (f"{patch.summary}: ", state(patch.status.replace("_", " ")), " as ", name(patch.id))
    brief = len(patch.ops) > _OPS_ECHOED
    for change in result["changes"]:
        if not brief or change.op.status in _REFUSED or change.op.conflicts_with:
            yield from change_lines(change)
    if brief:
        yield next_step("Read it", f"patch show {patch.id}")
    if any(op.conflicts_with and op.status is OpStatus.APPLIED for op in patch.ops):
        yield next_step("A possible conflict is only a warning until you settle it", "inquiries")
    yield from _waiting(patch)


def _waiting(patch: Patch) -> Iterator[Line]:
    if pending := sum(op.status is OpStatus.PENDING for op in patch.ops):
        yield next_step(f"To apply {count(pending, 'pending op')}", f"patch apply {patch.id}")


def _listed(result: dict[str, Any]) -> Iterator[Line]:
    rows = [
        (
            name(it["id"]),
            faint(f"{it['created_at']:%Y-%m-%d}"),
            it["status"] if it["status"] is not PatchStatus.PROPOSED else caution(it["status"]),
            risk(it["risk"]),
            it["summary"],
        )
        for it in result["patches"]
    ]
    yield Table(rows) if rows else "No patches."


def _shown(result: dict[str, Any]) -> Iterator[Line]:
    patch: Patch = result["patches"][0]
    yield (name(patch.id), "  ", strong(patch.summary))
    approval = f", approved by {patch.approved_by}" if patch.approved_by else ""
    made = f", from {patch.source} on {patch.created_at:%Y-%m-%d}{approval}"
    yield (f"{patch.status}, ", risk(patch.risk), faint(made))
    for change in result["changes"]:
        yield from ("", *change_lines(change))
    if waiting := list(_waiting(patch)):
        yield from ("", *waiting)


@command("patch list", view=_listed)
def list_(
    call: Call, *, status: Annotated[PatchStatus | None, "Only these."] = None, limit: Limit = None
) -> dict[str, Any]:
    """List the patches made in this project, newest first."""
    patches = call.engine.store.patches
    found = [it for it in reversed(patches.all(call.engine.place)) if status in (None, it.status)]
    counts = patches.op_counts()
    fields = (
        msgspec.structs.asdict(it) | {"op_count": counts.get(it.id, 0)} for it in found[:limit]
    )
    return {"patches": [{key: it[key] for key in it if key != "ops"} for it in fields]}


@command("patch show", view=_shown)
def show(call: Call, patch_id: PatchId) -> dict[str, Any]:
    """Print a patch as a diff, with its risk and evidence."""
    patches = call.engine.store.patches
    return described(call.engine, patches.with_ops(patches.find(patch_id)))


@command("patch apply", slash="apply-memory-patch", view=outcome, fails=nothing_applied)
def apply(
    call: Call,
    patch_id: PatchId,
    *,
    only: Annotated[Sequence[int], Arg("Apply this op and leave the others.", "N")] = (),
) -> dict[str, Any]:
    """Apply a patch, or some of its ops.

    An op whose record has changed since is marked outdated, and the rest are applied.
    """
    applied = apply_patch(call.engine, patch_id, by=call.channel, only=only or None)
    return attempted(call.engine, applied, only)


@command("patch reject", view=outcome)
def reject(call: Call, patch_id: PatchId) -> dict[str, Any]:
    """Turn down the pending ops of a patch."""
    return described(call.engine, reject_patch(call.engine, patch_id))


@command("patch undo", view=outcome)
def undo(
    call: Call,
    patch_id: Annotated[str | None, Arg("The patch. The default is the latest here.", "ID")] = None,
) -> dict[str, Any]:
    """Revert a patch by applying its inverse."""
    return described(call.engine, undo_patch(call.engine, patch_id, by=call.channel))

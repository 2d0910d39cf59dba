"""forget and tombstones."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pi_memory.commands import erasure
from pi_memory.commands.arguments import Results, Yes
from pi_memory.commands.framework import Arg, Call, command, group
from pi_memory.commands.lines import Line, Table, faint, good, name, next_step
from pi_memory.model.enums import DeletionReason
from pi_memory.model.errors import BadUsage
from pi_memory.model.times import MINUTE, shown
from pi_memory.model.wording import count
from pi_memory.operations import forget as forgetting
from pi_memory.operations import tombstones as graves
from pi_memory.operations.forget import Forgetting
from pi_memory.operations.tombstones import Lifted, ShownTombstone

_BARS_PHRASE = (
    "From now on, in every project, no sentence is stored that holds this as a word, "
    "or as a part of an identifier or path:"
)
_BARS_WORDINGS = "From now on, in every project, this cannot be stored again:"


def _forgotten(result: Forgetting) -> Iterator[Line]:
    verb, ids = "Purged" if result.purged else "Deleted", erasure.ids
    if result.record_ids:
        yield (good(f"{verb} {count(len(result.record_ids), 'record')}"), ids(result.record_ids))
    else:
        yield good("Purged the text" if result.purged else "No record held it")
    if result.trimmed_ids:
        yield ("These records lost the part that held it:", ids(result.trimmed_ids))
    if result.rejected_ids:
        yield ("These candidates said it too, and were turned down:", ids(result.rejected_ids))
    if result.kept_words:
        yield erasure.longer_words(result.kept_words)
    yield from erasure.outcome(
        result, besides=["record"] * bool(result.record_ids or result.trimmed_ids)
    )
    if not result.purged:
        yield faint("History keeps the text. `forget --purge` erases it.")
        yield next_step("To bring it back", f"patch undo {result.patch_id}")


def _listed(result: Results[ShownTombstone]) -> Iterator[Line]:
    if not result.results:
        yield "No tombstone bars anything."
        return
    rows = [(name(it.id), shown(it.created_at, MINUTE), _barred_by(it)) for it in result.results]
    yield Table(rows, header=("Id", "Since", "Bars"))
    yield next_step("To let the text of one be stored again", "tombstones lift ID")


def _barred_by(tombstone: ShownTombstone) -> str:
    if tombstone.record_id:
        return f"the {'purged' if tombstone.purged else 'deleted'} record {tombstone.record_id}"
    longer = count(tombstone.longer_words, "longer word")
    return (
        f"a purged phrase, and {longer} that it was in"
        if tombstone.longer_words
        else "a purged phrase"
    )


def _lifted(result: Lifted) -> Iterator[Line]:
    what = "the longer words of " if result.longer_words else ""
    yield (good(f"Lifted {what}{count(len(result.ids), 'tombstone')}"), erasure.ids(result.ids))
    yield faint("Those words can be stored again. What was erased does not come back.")


@command("forget", slash="memory-forget", view=_forgotten)
def forget(
    call: Call,
    record_ids: Annotated[Sequence[str], Arg("The records.", "ID")] = (),
    *,
    matching: Annotated[str | None, Arg("The records that hold this.", "TEXT", text=True)] = None,
    purge: Annotated[bool, "Erase the text everywhere. This cannot be undone."] = False,
    yes: Yes = False,
    reason: Annotated[DeletionReason, "Why."] = DeletionReason.USER_REQUESTED,
) -> Forgetting:
    """Delete or purge records, and block their return.

    A deletion holds in the record's scope, keeps its history and can be undone.
    A purge holds in the whole store, and first shows all that it would take.
    --matching finds whole words, and the parts of an identifier or path. With
    --purge it takes each sentence that holds them, wherever it is.
    """
    if bool(record_ids) == (matching is not None):
        raise BadUsage("Name the records, or give --matching TEXT.")
    engine, phrase = call.engine, matching and matching.strip()
    named = (forgetting.record_to_forget(engine, record_id) for record_id in record_ids)
    records = list({record.id: record for record in named}.values())
    if purge:
        barred = _BARS_PHRASE if phrase else _BARS_WORDINGS
        lead = "This erases the following, and cannot be undone."
        confirm = erasure.asking(call, lead, "Purge?", yes=yes, barred=barred)
    else:
        lead = "This deletes these records, and turns down these candidates."
        confirm = erasure.asking(call, lead, "Delete?", yes=yes or not (phrase and call.person))
    return forgetting.forget(
        engine, records, by=call.channel, purge=purge, phrase=phrase, reason=reason, confirm=confirm
    )


tombstones = group(
    "tombstones",
    "See and lift what keeps forgotten text from coming back.",
    slash="memory-tombstones",
    default="list",
)


@command("tombstones list", view=_listed)
def list_(
    call: Call,
    *,
    barring: Annotated[str | None, Arg("Only those that bar this.", "TEXT", text=True)] = None,
) -> Results[ShownTombstone]:
    """List the tombstones that bar something.

    They hold no text, so give --barring to find the one that refuses yours.
    """
    return Results(graves.list_tombstones(call.engine, barring))


@command("tombstones lift", view=_lifted)
def lift(
    call: Call,
    ids: Annotated[Sequence[str], Arg("The tombstones.", "ID")],
    *,
    longer_words: Annotated[bool, "Keep barring the phrase, but not the words it was in."] = False,
    yes: Yes = False,
) -> Lifted:
    """Let forgotten text be stored again.

    Version 1.0 barred "never" and "every" when it purged "Eve". --longer-words lifts only those.
    """
    found = graves.find_tombstones(call.engine, ids, longer_words=longer_words)
    if not longer_words:
        barred = (
            f"What {count(len(found), 'tombstone')} kept out can then be captured and imported."
        )
        call.confirm(f"{barred} Lift?", yes=yes)
    return graves.lift(call.engine, found, longer_words=longer_words)

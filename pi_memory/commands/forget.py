"""forget."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pi_memory.commands.arguments import Yes
from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Line, Span, caution, faint, good, name, next_step
from pi_memory.model.enums import DeletionReason
from pi_memory.model.errors import BadUsage
from pi_memory.model.record import Record
from pi_memory.model.wording import count
from pi_memory.operations import forget as forgetting
from pi_memory.operations.forget import Forgetting
from pi_memory.text.secrets.scan import redact

_PREVIEWED = 10


def _forgotten(result: Forgetting) -> Iterator[Line]:
    verb = "Purged" if result.purged else "Deleted"
    yield (good(f"{verb} {count(len(result.record_ids), 'record')}"), _ids(result.record_ids))
    if result.trimmed_ids:
        yield ("These said it too, and lost that sentence:", _ids(result.trimmed_ids))
    if result.rejected_ids:
        yield ("These candidates said it too, and were turned down:", _ids(result.rejected_ids))
    if result.kept_ids:
        yield (caution("These say some of it, or much the same, and stay:"), _ids(result.kept_ids))
    if not result.purged:
        yield faint("History keeps the text. `forget --purge` erases it.")
        yield next_step("To bring it back", f"patch undo {result.patch_id}")
    elif result.finished:
        text = "Apart from those, the text" if result.kept_ids else "The text"
        yield faint(f"{text} is gone from the store, its backups and the saved reports.")
    else:
        yield caution("The text is gone, but its vector waits for a Python with sqlite-vec.")


def _ids(ids: Sequence[str]) -> Span:
    more = f" and {len(ids) - _PREVIEWED:,} more" if len(ids) > _PREVIEWED else ""
    return name("".join(f" {id_}" for id_ in ids[:_PREVIEWED]) + more)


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
    A purge holds in the whole store. With --matching it also takes each sentence
    that holds the text out of notes, turns, evidence and candidates.
    """
    if bool(record_ids) == (matching is not None):
        raise BadUsage("Name the records, or give --matching TEXT.")
    engine = call.engine
    if matching is None:
        named = (forgetting.record_to_forget(engine, record_id) for record_id in record_ids)
        records = list({record.id: record for record in named}.values())
    else:
        records = forgetting.records_holding(engine, matching := matching.strip(), purge)
    if purge or (matching and call.person):
        call.confirm(_question(records, purge, bool(matching)), yes=yes)
    return forgetting.forget(
        engine, records, by=call.channel, purge=purge, phrase=matching, reason=reason
    )


def _question(records: Sequence[Record], purge: bool, phrase: bool) -> str:
    lines = [f"  {record.id}  {redact(record.text)[:100]}" for record in records[:_PREVIEWED]]
    what = count(len(records), "record")
    if not purge:
        lead = f"This deletes {what}, and turns down the candidates that hold the text."
        return "\n".join((lead, *lines, "Delete?"))
    reach = f"that text from {what} and from all else" if phrase else what
    return "\n".join((f"This erases {reach}, and cannot be undone.", *lines, "Purge?"))

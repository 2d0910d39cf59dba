"""hindsight last-recall and recall-cleanup: what a recall has left behind."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from pi_memory.commands.framework import Arg, Call, command
from pi_memory.commands.lines import Line, Table, caution, faint, good, name, next_step
from pi_memory.hindsight import cleanup, snapshot
from pi_memory.hindsight.cleanup import Cleanup
from pi_memory.hindsight.settings.consent import configuration
from pi_memory.hindsight.snapshot import Snapshot
from pi_memory.model.conversation import LastRecall
from pi_memory.model.times import MINUTE, shown
from pi_memory.model.wording import count


class LastRemoteRecall(Struct, frozen=True):
    block: LastRecall | None
    snapshot: Snapshot | None
    storing: bool


def _last_recall(result: LastRemoteRecall) -> Iterator[Line]:
    if block := result.block:
        yield f"The block of {shown(block.at, MINUTE)} had {count(block.tokens, 'token')}."
        yield Table([(name(id_), reason) for id_, reason in block.reasons.items()], indent=2)
    if not (taken := result.snapshot):
        yield "There is no snapshot of what Hindsight returned."
        if not result.storing:
            yield next_step("To keep one", "hindsight config recall.storeLastRecall true")
        return
    yield (faint(f"Asked on {shown(taken.at, MINUTE)}: "), taken.query or faint("(not kept)"))
    for bank in taken.banks:
        found = f"{bank.returned} returned, {bank.usable} usable"
        yield (f"{bank.bank_id}: ", caution(bank.error) if bank.error else found)
    yield Table([(name(remote.id), remote.text) for remote in taken.memories], indent=2)


def _cleaned(result: Cleanup) -> Iterator[Line]:
    blocks = count(len(result.lines), "recall block")
    if result.pruned:
        yield (good(f"Took {blocks} out of {result.path}."), f" The original is {result.backup}.")
    elif result.lines:
        yield f"{result.path} holds {blocks}, at line {', '.join(map(str, result.lines[:50]))}."
        yield faint("Add --prune to take them out.")
    else:
        yield f"{result.path} holds no recall block."


@command("hindsight last-recall", slash="hindsight:last-recall", view=_last_recall)
def last_recall(call: Call) -> LastRemoteRecall:
    """Show the latest block, and the opt-in snapshot of its remote part."""
    engine = call.engine
    storing = configuration(engine).settings.store_last_recall
    return LastRemoteRecall(snapshot.last_block(engine), snapshot.load(engine), storing)


@command("hindsight recall-cleanup", slash="hindsight:recall-cleanup", view=_cleaned)
def recall_cleanup(
    call: Call,
    file: Annotated[Path | None, Arg("The transcript. The default is the current one.")] = None,
    *,
    prune: Annotated[bool, "Take them out, after making a backup."] = False,
) -> Cleanup:
    """Find recall blocks that were saved into a transcript."""
    return cleanup.clean_up(call.engine, file, prune=prune)

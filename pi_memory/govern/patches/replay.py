"""Applies again, in order, the patches that made a person's records in another store.

Their outcomes are taken as given, since an op that a purge emptied cannot be worked out again.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model.patch import Patch
from pi_memory.model.record import Record
from pi_memory.model.values import batches
from pi_memory.store.dump import Application


def replay(
    engine: Engine,
    patches: Sequence[Patch],
    history: Sequence[Application],
    records: Mapping[str, Record],
) -> None:
    """Call within a write. `records` are as the history leaves them; it holds only new versions."""
    store = engine.store
    known = store.patches.get_many(patch.id for patch in patches)
    store.patches.add(*(patch for patch in patches if patch.id not in known))
    for patch in (patch for patch in patches if patch.id in known):
        store.patches.replace(patch)
        store.patches.settle_ops(patch.id, patch.ops)
    first = store.records.get_many(records)
    with engine.progress("Restoring", sum(len(it.changes) for it in history)) as advance:
        for application in history:
            entry = store.ledger.open_entry(
                application.patch_id, application.at, application.approved_by
            )
            for batch in batches(application.changes):
                # The latest state stands in for an erased one, until its purge erases it again.
                versions = [
                    (
                        made.position,
                        made.record or replace(records[made.record_id], version=made.version),
                        made.erases,
                    )
                    for made in batch
                ]
                entry.add(versions)
                latest = {record.id: record for _, record, _ in versions}
                store.records.save(list(latest.values()), store.records.get_many(latest))
                advance(len(batch))
            entry.seal()
    store.sync.records_changed(list(records.values()), first, engine.now())

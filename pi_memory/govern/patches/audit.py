"""Checks the store against its ledger."""

from pi_memory.engine import Engine
from pi_memory.model.errors import StoreDamaged
from pi_memory.model.values import batches
from pi_memory.store.store import Store


def audit(engine: Engine) -> list[str]:
    return faults_of(engine.store)


def faults_of(store: Store) -> list[str]:
    """Every fault found, as a sentence. None means that each record is as its patches left it."""
    with store.read():
        faults = store.faults()
        try:
            faults += store.ledger.faults()
            for batch in batches(store.records.stream()):
                history = store.ledger.history(record.id for record in batch)
                latest = {version.record_id: version.record for version in history}
                faults += (
                    f"The record {record.id} was written without a patch."
                    for record in batch
                    if latest.get(record.id) != record
                )
        except StoreDamaged as error:
            faults.append(str(error))
    return faults

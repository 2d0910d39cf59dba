"""What `doctor` says of Hindsight. It opens no socket."""

from pi_memory.engine import Engine
from pi_memory.hindsight.presence import may_be_on
from pi_memory.model.check import Check
from pi_memory.model.errors import PiMemoryError


def hindsight_checks(engine: Engine) -> list[Check]:
    if not may_be_on(engine):
        return []
    from pi_memory.hindsight.status import status

    try:
        found = status(engine, probe=False)
    except PiMemoryError as error:
        return [Check("hindsight", False, str(error))]
    if found.queue is None:
        return [Check("hindsight", True, found.reason)]
    step = " See `pi-memory hindsight queue --jobs`." if found.queue.dead else ""
    return [Check("hindsight", not step, f"{found.url}: {found.queue}.{step}")]

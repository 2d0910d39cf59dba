"""What `doctor` says of Hindsight. It opens no socket."""

from pi_memory.engine import Engine
from pi_memory.hindsight.settings.paths import may_be_on
from pi_memory.model.check import Check
from pi_memory.model.errors import PiMemoryError


def hindsight_checks(engine: Engine) -> list[Check]:
    if not may_be_on(engine):
        return []
    try:
        return [_check(engine)]
    except PiMemoryError as error:
        return [Check("hindsight", False, str(error))]


def _check(engine: Engine) -> Check:
    from pi_memory.hindsight.settings.consent import configuration
    from pi_memory.hindsight.status import status

    found = status(engine, probe=False)
    if found.queue is None:
        # Unless it was switched off, someone meant it to be on.
        wanted = configuration(engine).settings.enabled
        return Check("hindsight", True, found.reason, warning=wanted)
    steps = {
        " See the dead letters with `pi-memory hindsight queue --jobs`.": found.queue.dead,
        " A setting was not understood: see `pi-memory hindsight config`.": found.problems,
    }
    advice = "".join(step for step, applies in steps.items() if applies)
    return Check("hindsight", True, f"{found.url}: {found.queue}.{advice}", warning=bool(advice))

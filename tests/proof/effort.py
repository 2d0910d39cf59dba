"""How hard the proofs try. `make test` is quick and seeded; `make proof` is long and is not."""

import os
import random

from hypothesis import HealthCheck, Phase, settings

LONG = os.environ.get("PROOF") == "long"
SEED = int(os.environ.get("PROOF_SEED") or (random.randrange(10**9) if LONG else 1))


def times(quick):
    return quick * 10 if LONG else quick


def examples(quick, **more):
    return settings(
        max_examples=times(quick),
        derandomize=not LONG,
        deadline=None,
        database=None,
        # A shrunk example is worth its minutes only in the long form.
        phases=list(Phase) if LONG else [Phase.generate],
        suppress_health_check=list(HealthCheck),
        **more,
    )

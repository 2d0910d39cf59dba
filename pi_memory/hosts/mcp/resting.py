"""What the server lets go of once the calls have stopped."""

import gc
import time
from typing import NoReturn

from pi_memory.engine.kept import KeptStore
from pi_memory.hosts.mcp.access import Access

_IDLE_SECONDS = 1.0


def rest_when_idle(kept: KeptStore, access: Access) -> NoReturn:
    while True:
        kept.used.wait()
        kept.used.clear()
        time.sleep(_IDLE_SECONDS)
        if kept.used.is_set():
            continue
        with access.alone(0) as is_alone:
            if is_alone:
                kept.rest()
                gc.collect()
            else:
                kept.used.set()

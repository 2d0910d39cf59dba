"""A hook that does its own work, or what is left of it after a server has died."""

import os
import sys
import threading
from contextlib import suppress
from typing import Any

from pi_memory.engine import hook_log
from pi_memory.hosts.hooks import wire
from pi_memory.hosts.hooks.client import Handover, show
from pi_memory.hosts.hooks.dialects import HookEvent
from pi_memory.hosts.hooks.hook_call import HookCall
from pi_memory.model.errors import BadUsage

_LOCK_SECONDS = 1.0


def main(argv: list[str], handover: Handover) -> None:
    hook = HookCall(os.getppid())
    is_answered = handover.output is not None

    def finish() -> None:
        if (output := hook.finish()) is not None:
            with suppress(Exception):
                sys.stderr.write(hook.complaints)
            show("" if is_answered else output)

    def give_up() -> None:
        try:
            hook.give_up()
            finish()
        finally:
            os._exit(0)

    watchdog = threading.Timer(wire.deadline(), give_up)
    watchdog.daemon = True
    try:
        watchdog.start()
        event = hook.read(argv, lambda: _input(handover.input))
        if event and not is_answered:
            hook.answer(event)
        elif event and handover.event:
            _make_sure_of(handover.event, event, hook)
    except (Exception, KeyboardInterrupt) as error:
        hook.complain(hook_log.cause_of(error))
    finally:
        watchdog.cancel()
    finish()


def _input(start: bytes) -> bytes:
    if sys.stdin is None or sys.stdin.isatty():
        raise BadUsage("A hook reads its event from the host. Run `pi-memory setup HOST`.")
    return start + sys.stdin.buffer.read(max(wire.INPUT_BYTES + 1 - len(start), 0))


def _make_sure_of(change: bytes, event: HookEvent, hook: HookCall) -> None:
    """What is put by is stored once, however much of it the server had stored."""
    from pi_memory.engine import deferred
    from pi_memory.engine.home import find_home

    deferred.put(find_home(), deferred.decoded(change))
    from pi_memory.operations.opening import open_engine

    options: dict[str, Any] = {
        "download": False,
        "lock_seconds": _LOCK_SECONDS,
        "notify": hook.complain,
    }
    open_engine(cwd=event.cwd, thread=event.conversation, **options, **hook.scope).close()

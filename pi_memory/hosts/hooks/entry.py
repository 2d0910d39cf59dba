"""`pi-memory hook HOST EVENT`. Whatever happens it exits 0, since 2 would block the prompt.

Most calls are about a tool call that no record speaks of. Those end here, without SQLAlchemy.
"""

import getopt
import json
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from pi_memory.engine import hook_log
from pi_memory.engine.home import find_home
from pi_memory.hosts.hooks import dialects
from pi_memory.hosts.hooks.dialects import PINNED, HookEvent, Moment, Reply
from pi_memory.model.errors import BadInput, BadUsage, StoreLocked, TooLarge

_MOST_SECONDS = 3600
# A tool's whole output comes along with its call.
_INPUT_BYTES = 64_000_000
_USAGE = "Call it as `pi-memory hook HOST EVENT`, or run `pi-memory setup HOST` again."


def main(argv: list[str]) -> int:
    run = _HookCall()
    watchdog = threading.Timer(_deadline(), run.give_up)
    watchdog.daemon = True
    try:
        watchdog.start()
        run.answer(argv)
    except (Exception, KeyboardInterrupt) as error:
        run.complain(hook_log.cause_of(error))
    finally:
        watchdog.cancel()
    run.finish()
    return 0


class _HookCall:
    """The reply is filled in step by step, so that a late failure does not cost the block."""

    def __init__(self) -> None:
        self._caller = "hook"
        self._event: HookEvent | None = None
        self._reply = Reply()
        self._unfinished = threading.Lock()
        self._put_by: Callable[[], None] | None = None

    def answer(self, argv: list[str]) -> None:
        host, name, scope = _arguments(argv)
        dialects.moment_of(host, name)
        self._caller = f"{host} {name}"
        payload = _payload()
        self._event = event = dialects.read_event(host, name, payload)
        if dialects.is_borrowed(host, payload) or not _matters(event):
            return
        # Any other host has the prompt in its transcript.
        unheard = partial(_put_by_unheard, event, scope)
        self._put_by = unheard if event.moment is Moment.PROMPT and host == "cursor" else None
        from pi_memory.hosts.hooks.steps import take_step

        try:
            take_step(event, self._reply, self.complain, self._if_cut_short, **scope)
        except Exception as error:
            if self._put_by is unheard and not isinstance(error, StoreLocked):
                self._put_by = None
            raise
        self._put_by = None

    def complain(self, cause: str) -> None:
        with suppress(Exception):
            hook_log.note(find_home(), self._caller, cause)
        with suppress(Exception):
            sys.stderr.write(f"pi-memory: {cause}\n")

    def _if_cut_short(self, put_by: Callable[[], None] | None) -> None:
        self._put_by = put_by

    def finish(self) -> None:
        if not (self._unfinished.acquire(blocking=False) and self._event):
            return
        if self._put_by:
            with suppress(Exception):
                self._put_by()
        if output := dialects.output(self._event, self._reply):
            try:
                sys.stdout.write(f"{json.dumps(output)}\n")
                sys.stdout.flush()
            except OSError:
                # The host has gone. This keeps Python from failing on the same pipe at exit.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def give_up(self) -> None:
        waited_for = "the work was not done" if self._event else "its input had not ended"
        self.complain(
            f"The hook stopped because {waited_for} in time. "
            "On a slow machine, set PI_MEMORY_TIMEOUT to more seconds."
        )
        try:
            self.finish()
        finally:
            os._exit(0)


def _put_by_unheard(event: HookEvent, scope: dict[str, str]) -> None:
    from pi_memory.engine.whereabouts import UNNAMED
    from pi_memory.operations.unheard import put_prompt_by

    put_prompt_by(event.text, event.host, event.conversation or UNNAMED, event.cwd, **scope)


def _deadline() -> float:
    with suppress(ValueError):
        if (seconds := float(os.environ.get("PI_MEMORY_TIMEOUT", ""))) > 0:
            return min(seconds, _MOST_SECONDS)
    return dialects.SECONDS


def _arguments(argv: list[str]) -> tuple[str, str, dict[str, str]]:
    try:
        options, words = getopt.gnu_getopt(argv, "", ["env=", "profile=", "resource=", "json"])
    except getopt.GetoptError:
        raise BadUsage(f"The hook got an option that it does not know. {_USAGE}") from None
    for flag, setting in options:
        name, _, value = setting.partition("=")
        if flag == "--env" and name in PINNED:
            os.environ[name] = value
    if len(words) != 2:
        raise BadUsage(f"The hook needs a host and an event. {_USAGE}")
    scope = {flag[2:]: value for flag, value in options if flag in ("--profile", "--resource")}
    return words[0], words[1], scope


def _payload() -> Any:
    if sys.stdin is None or sys.stdin.isatty():
        raise BadUsage("A hook reads its event from the host. Run `pi-memory setup HOST`.")
    data = sys.stdin.buffer.read(_INPUT_BYTES + 1)
    if len(data) > _INPUT_BYTES:
        raise TooLarge(f"The hook's input was over {_INPUT_BYTES:,} bytes, and was passed over.")
    try:
        return json.loads(data.decode(json.detect_encoding(data), "replace"), strict=False)
    except (ValueError, RecursionError):
        raise BadInput("The hook's input is not JSON. Check what calls the hook.") from None


def _matters(event: HookEvent) -> bool:
    if event.moment not in (Moment.CALL, Moment.ACTION):
        return event.moment is Moment.SUBAGENT or not event.subagent
    from pi_memory.calls.tool_call import read_call
    from pi_memory.operations.precheck import may_call_up, may_stop

    asker = (event.conversation or "", event.subagent)
    if event.moment is Moment.CALL:
        if may_stop(read_call(event.tool, event.tool_input, event.cwd), *asker):
            return True
        if not event.takes_block:
            return False
    return may_call_up(event.tool_input, *asker, event.cwd)

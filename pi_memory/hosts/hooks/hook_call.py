"""One call of a hook, answered in its own process or in a server.

Most calls are about a tool call that no record speaks of. Those end here, without SQLAlchemy.
"""

from __future__ import annotations

import getopt
import json
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pi_memory
from pi_memory.engine import hook_log
from pi_memory.engine.home import find_home
from pi_memory.hosts.hooks import dialects
from pi_memory.hosts.hooks.dialects import PINNED, HookEvent, Moment, Reply
from pi_memory.hosts.hooks.wire import INPUT_BYTES
from pi_memory.model.errors import BadInput, BadUsage, StoreLocked, TooLarge

if TYPE_CHECKING:
    from pi_memory.engine.deferred import Deferred
    from pi_memory.engine.kept import KeptStore

# With this as its input, a hook only says where it runs. `doctor` asks so.
PROBE = {"pi_memory_probe": True}

_USAGE = "Call it as `pi-memory hook HOST EVENT`, or run `pi-memory setup HOST` again."


class HookCall:
    """The reply is filled in step by step, so that a late failure does not cost the block."""

    # A server's own store, and what it says of itself to a probe.
    kept: KeptStore | None = None
    server: dict[str, Any] | None = None

    def __init__(self, parent_id: int) -> None:
        self.parent_id = parent_id
        self.caller = "hook"
        self.event: HookEvent | None = None
        self.scope: dict[str, Any] = {}
        self.reply = Reply()
        # For stderr.
        self.complaints = ""
        self._probed = False
        self._unfinished = threading.Lock()
        self._put_by: Callable[[], None] | None = None

    def read(self, argv: list[str], read_input: Callable[[], bytes]) -> HookEvent | None:
        """None for a call that is not this hook's to answer."""
        host, name, self.scope = _arguments(argv)
        dialects.moment_of(host, name)
        self.caller = f"{host} {name}"
        payload = _payload(read_input())
        self._probed = payload == PROBE
        if self._probed:
            return None
        self.event = dialects.read_event(host, name, payload)
        return None if dialects.is_borrowed(host, payload) else self.event

    def answer(self, event: HookEvent) -> None:
        if not _matters(event):
            return
        # Any other host has the prompt in its transcript.
        unheard = partial(_put_by_unheard, event, self.scope)
        self._put_by = unheard if event.moment is Moment.PROMPT and event.host == "cursor" else None
        if event.moment is Moment.PROMPT:
            from pi_memory.operations.precheck import get_ready_for_prompt

            get_ready_for_prompt()
        from pi_memory.hosts.hooks.steps import take_step

        try:
            take_step(event, self)
        except Exception as error:
            if self._put_by is unheard and not isinstance(error, StoreLocked):
                self._put_by = None
            raise
        self._put_by = None

    def if_cut_short(self, put_by: Callable[[], None] | None) -> None:
        self._put_by = put_by

    def before_storing(self, change: Deferred | None, reply: Reply | None = None) -> None:
        """In a server, this is where the hook that waits is told."""

    def complain(self, cause: str) -> None:
        self.complaints += f"pi-memory: {cause}\n"
        with suppress(Exception):
            hook_log.note(find_home(), self.caller, cause)

    def give_up(self) -> None:
        waited_for = "the work was not done" if self.event else "its input had not ended"
        self.complain(
            f"The hook stopped because {waited_for} in time. "
            "On a slow machine, set PI_MEMORY_TIMEOUT to more seconds."
        )

    def finish(self) -> str | None:
        """Puts by what was not stored, and returns the output. None if that has been done."""
        if not self._unfinished.acquire(blocking=False):
            return None
        if self._put_by:
            with suppress(Exception):
                self._put_by()
        return self.output(self.reply)

    def output(self, reply: Reply) -> str:
        if self._probed:
            places = {"home": str(find_home()), "package": str(Path(pi_memory.__file__).parent)}
            return json.dumps({"pi_memory": places | {"server": self.server}}) + "\n"
        return dialects.output(self.event, reply) if self.event else ""


def _put_by_unheard(event: HookEvent, scope: dict[str, str]) -> None:
    from pi_memory.engine.whereabouts import UNNAMED
    from pi_memory.operations.unheard import put_prompt_by

    put_prompt_by(event.text, event.host, event.conversation or UNNAMED, event.cwd, **scope)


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


def _payload(data: bytes) -> Any:
    if len(data) > INPUT_BYTES:
        raise TooLarge(f"The hook's input was over {INPUT_BYTES:,} bytes, and was passed over.")
    try:
        return json.loads(data.decode(json.detect_encoding(data), "replace"), strict=False)
    except (ValueError, RecursionError):
        raise BadInput("The hook's input is not JSON. Check what calls the hook.") from None


def _matters(event: HookEvent) -> bool:
    if event.moment not in (Moment.CALL, Moment.ACTION):
        return event.moment is Moment.SUBAGENT or not event.subagent
    from pi_memory.calls.tool_call import read_call
    from pi_memory.operations.precheck import is_retained, may_call_up, may_stop

    asker = (event.conversation or "", event.subagent)
    if event.moment is Moment.CALL:
        if may_stop(read_call(event.tool, event.tool_input, event.cwd), *asker):
            return True
        if not event.takes_block:
            return False
    if event.tool_output is not None and is_retained(asker[0]):
        return True
    return may_call_up(event.tool_input, *asker, event.cwd)

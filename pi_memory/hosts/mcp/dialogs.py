"""The review that a typed command asks for, through the call that the host's hook makes."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pi_memory.commands.framework.outcome import failure
from pi_memory.hosts import typed
from pi_memory.hosts.mcp import prompts

if TYPE_CHECKING:
    from pi_memory.engine import Engine
    from pi_memory.hosts.mcp.sitting import Sitting

# The hook's output for any other prompt, which then goes on to the model.
GO_ON = "{}"
IN_A_TERMINAL = "To review in a terminal, run `pi-memory review`."


class Asked(NamedTuple):
    host: str
    command: typed.Typed
    conversation: str
    folder: Path


def asked_for(arguments: object, meta: object) -> Asked | None:
    """Codex makes the call for every prompt, so this loads nothing and takes no lock."""
    given = arguments if isinstance(arguments, dict) else {}
    names = ("host", "prompt", "conversation", "folder")
    host, prompt, conversation, folder = (str(given.get(name) or "") for name in names)
    # A subagent's task, which a model wrote, comes from a thread of its own.
    if isinstance(meta, dict) and meta.get("threadId", conversation) != conversation:
        return None
    command = typed.command_in(host, prompt, Path(folder))
    return (
        Asked(host, command, conversation, Path(folder)) if command and command.is_dialog else None
    )


def closing(text: str) -> str:
    """The hook's output that shows the person a text, and sends the model nothing."""
    return json.dumps({"decision": "block", "reason": text})


class Dialogs:
    def __init__(
        self, opened: Callable[..., Engine], shared: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._opened = opened
        self._shared = shared
        # What was skipped in a review that the host cut short. The next one goes on after it.
        self._skipped: set[str] = set()

    def begin(self, asked: Asked, most_forms: float = math.inf) -> Sitting:
        from pi_memory.hosts.mcp.sitting import Sitting

        if asked.host == prompts.HOST:
            # The last form is for the closing words.
            return Sitting(asked.host, partial(self._in_forms, asked), self._shared, most_forms - 1)
        return Sitting(asked.host, partial(self._review, asked), self._shared, most_forms)

    def _in_forms(self, asked: Asked, sitting: Sitting) -> str:
        """Where the model gets what is returned."""
        try:
            text = self._review(asked, sitting) if asked.command.is_dialog else self._report(asked)
        except Exception as error:
            text = failure(error)["message"]
        if not sitting.is_unanswered:
            sitting.tell(text)
        return prompts.RESULT

    def _open(self, asked: Asked) -> Engine:
        """Not the server's kept store, which is closed whenever the calls stop."""
        return self._opened(cwd=asked.folder, kept=None, download=False)

    def _report(self, asked: Asked) -> str:
        with self._open(asked) as opened:
            from pi_memory.hosts.hooks.reports import report

            return report(opened.at(cwd=asked.folder), asked.host, asked.command, asked.folder)

    def _review(self, asked: Asked, sitting: Sitting) -> str:
        with self._open(asked) as opened:
            from pi_memory.hosts.review import Review
            from pi_memory.operations.delivery import is_typed
            from pi_memory.operations.host import Host
            from pi_memory.operations.live_state import LiveState
            from pi_memory.operations.waiting import open_inquiries

            engine = opened.at(cwd=asked.folder, thread=asked.conversation or None)
            host = Host(name=asked.host, transcript=None, tell=engine.notify)
            if not is_typed(host, LiveState(engine, host).state):
                return typed.UNATTENDED.format(command="review")
            lines: list[str] = []
            engine.notify = lines.append
            review = Review(engine, sitting, f"{asked.host} dialog", sitting.width, self._skipped)
            if review.walk(*asked.command):
                lines.insert(0, review.summary())
            elif asked.command.name != typed.REVIEW:
                lines.append("No patch waits for review.")
            elif open_inquiries(engine):
                lines.append(f"Only inquiries wait, and they have no dialog. {IN_A_TERMINAL}")
            else:
                lines.append("Nothing waits for review.")
        self._skipped = review.skipped if sitting.is_full else set()
        if sitting.passed_over:
            lines.append(f"What was too long for a dialog still waits. {IN_A_TERMINAL}")
        if sitting.is_full:
            again = typed.spelled(asked.host, *asked.command, asked.folder)
            how = f"type {again}" if again else "run it"
            lines.append(f"That is all that one command can show. To go on, {how} again.")
        elif sitting.is_unanswered:
            lines.append(f"The dialog was closed without an answer. {IN_A_TERMINAL}")
        return "\n".join(lines)

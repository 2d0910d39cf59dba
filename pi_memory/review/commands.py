"""The `review` command. Textual is imported only when it runs."""

import os
import sys
from collections.abc import Iterator

from msgspec import Struct

from pi_memory.commands.framework import Call, command
from pi_memory.commands.lines import Line, next_step
from pi_memory.model.errors import Refused
from pi_memory.model.wording import count

_NO_TERMINAL = (
    "`review` needs a terminal. Without one, use `pi-memory inbox` with `approve ID` and "
    "`reject ID`, `pi-memory patch list` with `patch apply ID`, and `pi-memory inquiries`."
)


class Reviewed(Struct, frozen=True):
    decisions: int
    waiting: int
    failed: int


def _failed(result: Reviewed) -> bool:
    return bool(result.failed)


def _view(result: Reviewed) -> Iterator[Line]:
    left = f"{count(result.waiting, 'item')} left" if result.waiting else "nothing is left"
    yield f"{count(result.decisions, 'decision')} made, and {left} to review."
    if result.decisions:
        yield next_step("To see the patches", "patch list")


@command("review", view=_view, in_hosts=False, fails=_failed)
def review(call: Call) -> Reviewed:
    """Review the inbox, pending patches and inquiries on one screen.

    Single keys approve, edit, reject, supersede, merge and undo; ? lists them all. A second tab
    browses the records and shows what a prompt would recall.
    """
    if call.person is None or not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
        raise Refused(_NO_TERMINAL)
    from pi_memory.operations.shared_changes import look_for_changes
    from pi_memory.review.app import ReviewApp
    from pi_memory.review.items import queue_items

    call.engine.embedding.load()  # a first download shows its progress before the screen opens
    look_for_changes(call.engine)
    app = ReviewApp(call.engine)
    app.run()
    return Reviewed(len(app.history), len(queue_items(call.engine)), app.return_code or 0)

"""What both tabs are made of: a list, the detail of its current row, a field and a row of keys.

Every key is a priority binding, which Textual finishes before it reads the next key. So keys typed
ahead keep their order, and text typed after `/` or `e` is never taken for commands.
"""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical, VerticalScroll
from textual.message import Message
from textual.widgets import Input, Static

from pi_memory.commands.framework.outcome import failure
from pi_memory.engine import Engine
from pi_memory.model.errors import PiMemoryError, StoreUnavailable
from pi_memory.operations.decided import Decided, take_back
from pi_memory.review.dialogs import Action, Confirm, caught_up
from pi_memory.review.listing import Listing
from pi_memory.review.palette import AMBER, FAINT, GREEN, RED, hints, plain

T = TypeVar("T", bound="Row")
R = TypeVar("R")

# Someone is watching: say that the store is locked rather than wait a minute for it.
LOCK_SECONDS = 2.0
CHANNEL = "review"
_SLOW_SECONDS = 0.3
_WORKING = "Working…"

# Each decision that can be undone, with the row to return to then.
History = list[tuple[Decided, str | None]]


class Row(Protocol):
    @property
    def id(self) -> str: ...


def keys(**actions: str) -> list[BindingType]:
    return [Binding(key, action, priority=True) for action, key in actions.items()]


class Pane(Vertical, Generic[T]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", priority=True),
        Binding("up,k", "move(-1)", priority=True),
        Binding("pagedown", "page(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("home,g", "jump(0)", priority=True),
        Binding("end,G", "jump(1)", priority=True),
        Binding("shift+down,J", "read(1)", priority=True),
        Binding("shift+up,K", "read(-1)", priority=True),
        *keys(find="slash", found="enter", clear="escape", undo="u", reload="ctrl+r"),
    ]
    PLACEHOLDER: ClassVar[str]
    # Named at the foot of the screen where there is room.
    MORE_KEYS: ClassVar[tuple[tuple[str, str], ...]] = ()

    class Changed(Message):
        """The store, or this pane's view of it, has changed."""

    def __init__(self, engine: Engine, history: History) -> None:
        super().__init__()
        self.engine = engine.at()
        self.engine.progress = self._progress
        # What operations have to say besides their results. stderr would not be seen.
        self._notices: list[str] = []
        self.engine.notify = self._notices.append
        self._doing = _WORKING
        self.listing = Listing(self.row)
        self.field = Input(placeholder=self.PLACEHOLDER, compact=True, select_on_focus=False)
        self._history = history
        self._detail = Static(markup=False)
        self._reader = VerticalScroll(self._detail, classes="detail", can_focus=False)
        self._status = Static(classes="status")
        self._keys = Static(classes="keys")
        self._offered: list[tuple[str, str]] = []

    def compose(self) -> ComposeResult:
        yield self.field
        yield Container(self.listing, self._reader, classes="split")
        yield self._status
        yield self._keys

    def row(self, value: T) -> Text:
        raise NotImplementedError

    def describe(self, value: T | None) -> tuple[RenderableType, list[tuple[str, str]]]:
        """The detail of a row, and the keys that apply to it."""
        raise NotImplementedError

    async def load(self, focus: str | None = None) -> None:
        """Read the store again, and put the cursor on the row with this id if there is one."""
        raise NotImplementedError

    async def narrow(self) -> None:
        """Show the rows that the field asks for."""
        raise NotImplementedError

    async def enter(self) -> None:
        self.screen.set_focus(self.listing)
        await self.action_reload()

    def show(self) -> None:
        try:
            detail, offered = self.describe(self.listing.current)
        except Exception as error:
            detail, offered = plain(failure(error)["message"], RED), []
        self._detail.update(detail)
        self._reader.scroll_home(animate=False, immediate=True)
        if self.typing:
            offered = [("enter", "back to the list"), ("↑↓", "move"), ("esc", "clear")]
        else:
            offered += [("u", "undo")] if self._history else []
            offered += self.MORE_KEYS if self.listing.rows else ()
        self._offered = offered
        self.on_resize()

    def on_resize(self) -> None:
        fitting = list(self._offered)
        while fitting and hints(*fitting).cell_len > self.app.size.width - 2:
            fitting.pop()
        self._keys.update(hints(*fitting))

    @property
    def typing(self) -> bool:
        return self.screen.focused is self.field

    def say(self, message: str, style: str = FAINT) -> None:
        self._status.update(plain(message, style))

    def fail(self, error: Exception) -> None:
        if os.environ.get("PI_MEMORY_DEBUG") and not isinstance(error, PiMemoryError):
            raise error
        self.say(failure(error)["message"], RED)

    async def work(self, job: Callable[..., R], *arguments: Any, **options: Any) -> R:
        """Call the core with the engine, off the thread that draws."""

        def run() -> R:
            with self.engine.lock_timeout(LOCK_SECONDS):
                return job(self.engine, *arguments, **options)

        running = asyncio.ensure_future(asyncio.to_thread(run))
        self._doing, slow = _WORKING, False
        while not (await asyncio.wait([running], timeout=_SLOW_SECONDS))[0]:
            self.say(self._doing)
            slow = True
        if slow:
            self.say("")
        return running.result()

    @contextmanager
    def _progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        """In place of the terminal's bar, which would draw over the screen."""
        done = 0

        def advance(steps: int) -> None:
            nonlocal done
            done += steps
            self._doing = f"{label} {done:,} of {total:,}…"

        yield advance

    async def decide(
        self, decision: Callable[..., Decided], *arguments: Any, **options: Any
    ) -> None:
        try:
            done = await self.work(decision, *arguments, by=CHANNEL, **options)
        except PiMemoryError as error:
            await self.action_reload()
            self.fail(error)
        else:
            await self.report(done)

    async def report(self, done: Decided, focus: str | None = None) -> None:
        if done.inverse:
            row = self.listing.current
            self._history.append((done, row.id if row else None))
        await self.action_reload(focus)
        troubled = done.partly or self._notices
        self.say(" ".join((done.message, *self._notices)), AMBER if troubled else GREEN)
        self._notices.clear()

    async def confirm(
        self, title: str, body: RenderableType, then: Action, *, grave: bool = True
    ) -> None:
        await self.app.push_screen(Confirm(title, body, then, grave=grave))

    def later(self, decision: Callable[..., Decided], *arguments: Any, **options: Any) -> Action:
        return partial(self.decide, decision, *arguments, **options)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self.typing and action == "jump")  # Home and End belong to the field

    def on_listing_clicked(self, event: Listing.Clicked) -> None:
        self.listing.move_to(event.position)
        self.show()

    def action_move(self, rows: int) -> None:
        self.listing.move_to(self.listing.cursor + rows)
        self.say("")
        self.show()

    def action_page(self, pages: int) -> None:
        self.action_move(pages * self.listing.size.height)

    def action_jump(self, to_end: int) -> None:
        self.action_move(to_end * len(self.listing.rows) - self.listing.cursor)

    def action_read(self, direction: int) -> None:
        lines = direction * max(1, self._reader.size.height - 2)
        self._reader.scroll_relative(y=lines, animate=False, immediate=True)

    def action_find(self) -> None:
        self.field.display = True
        self.screen.set_focus(self.field)
        self.show()

    async def action_found(self) -> None:
        if self.typing:
            await caught_up(self.field)
            self.screen.set_focus(self.listing)
            await self.narrow()

    async def action_clear(self) -> None:
        await caught_up(self.field)
        self.screen.set_focus(self.listing)
        with self.field.prevent(Input.Changed):
            self.field.clear()
        await self.narrow()

    async def action_reload(self, focus: str | None = None) -> None:
        try:
            await self.load(focus)
        except Exception as error:
            self.fail(error)
        self.post_message(self.Changed())

    async def action_undo(self) -> None:
        if not self._history:
            self.say(
                "Nothing was decided here yet. `pi-memory patch undo` reaches earlier patches."
            )
            return
        last = self._history.pop()
        try:
            await self.report(await self.work(take_back, last[0]), focus=last[1])
        except PiMemoryError as error:
            # What can never be undone must not stand in the way of the decisions before it.
            if isinstance(error, StoreUnavailable):
                self._history.append(last)
            self.fail(error)

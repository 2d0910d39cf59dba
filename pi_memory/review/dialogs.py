"""Small questions. Each acts before it closes, so an error leaves what was typed in place."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import ClassVar

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import SelectionList, Static, TextArea

from pi_memory.model.errors import PiMemoryError
from pi_memory.review.palette import BLUE, RED, hints, plain, safe

Action = Callable[[], Awaitable[None]]


class Dialog(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "close", priority=True)]
    KEYS: ClassVar[tuple[tuple[str, str], ...]] = (("esc", "close"),)

    def __init__(self, title: str, body: RenderableType = "", *, grave: bool = False) -> None:
        super().__init__(classes="grave" if grave else None)
        self._heading = title
        self._body = body

    def compose(self) -> ComposeResult:
        with Vertical(id="box"):
            yield Static(plain(self._heading, "bold"), id="heading")
            yield from self.content()
            yield Static(id="problem")
            yield Static(hints(*self.KEYS), id="hints")

    def content(self) -> Iterator[Widget]:
        yield VerticalScroll(Static(self._body, markup=False), id="body")

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss()

    async def finish(self, action: Action) -> None:
        """Close, then act: the action may open a dialog of its own."""
        if self.is_active:
            self.dismiss()
            await action()


class Confirm(Dialog):
    """Only `y` confirms, so that a key held down or pressed twice cannot."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "confirm", priority=True),
        Binding("n,q", "close", priority=True),
    ]
    KEYS = (("y", "yes"), ("n", "no"))

    def __init__(self, title: str, body: RenderableType, then: Action, *, grave: bool) -> None:
        super().__init__(title, body, grave=grave)
        self._then = then

    async def action_confirm(self) -> None:
        await self.finish(self._then)


class Choose(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, f"choose('{key}')", priority=True) for key in "123456789"
    ]
    KEYS = (("1-9", "choose"), ("esc", "cancel"))

    def __init__(self, title: str, choices: Sequence[tuple[Text, Action]]) -> None:
        table = Table.grid(padding=(0, 2))
        self._actions = {str(number): action for number, (_, action) in enumerate(choices, 1)}
        for key, (label, _) in zip(self._actions, choices, strict=True):
            table.add_row(Text(key, f"bold {BLUE}"), label)
        super().__init__(title, table)

    async def action_choose(self, key: str) -> None:
        if key in self._actions:
            await self.finish(self._actions[key])


class PickOps(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "accept", priority=True)]
    KEYS = (("space", "toggle"), ("enter", "apply those ticked"), ("esc", "cancel"))

    def __init__(
        self, ops: Mapping[int, Text], then: Callable[[set[int]], Awaitable[None]]
    ) -> None:
        super().__init__("Apply which ops? The rest stay pending.")
        self._list = SelectionList(*((label, position, True) for position, label in ops.items()))
        self._then = then

    def content(self) -> Iterator[Widget]:
        yield self._list

    async def action_accept(self) -> None:
        await self.finish(lambda: self._then(set(self._list.selected)))


class Ask(Dialog):
    """`accept` raises to refuse the text, or returns what to do once the dialog has closed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "accept", priority=True),
        Binding("ctrl+j", "new_line", priority=True),
    ]
    KEYS = (("enter", "accept"), ("ctrl+j", "new line"), ("esc", "cancel"))

    def __init__(self, title: str, text: str, accept: Callable[[str], Awaitable[Action]]) -> None:
        super().__init__(title)
        self._editor = TextArea(safe(text), compact=True, highlight_cursor_line=False)
        self._accept = accept

    def content(self) -> Iterator[Widget]:
        yield self._editor

    def on_mount(self) -> None:
        self._editor.move_cursor(self._editor.document.end)
        self.set_focus(self._editor)

    def action_new_line(self) -> None:
        self._editor.call_later(self._editor.insert, "\n")

    async def action_accept(self) -> None:
        await caught_up(self._editor)
        try:
            then = await self._accept(self._editor.text)
        except PiMemoryError as error:
            problem = self.query_one("#problem", Static)
            problem.update(plain(str(error), RED))
            problem.display = True
        else:
            await self.finish(then)


async def caught_up(field: Widget) -> None:
    """Wait until a field has taken in all that was typed: a priority key overtakes its queue."""
    reached = asyncio.Event()
    if field.call_later(reached.set):
        await reached.wait()

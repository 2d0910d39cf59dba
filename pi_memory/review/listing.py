"""A list with a cursor that draws only the rows in view, so its length costs nothing."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from rich.text import Text
from textual.events import Click
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from pi_memory.review.palette import BLUE, CURSOR

T = TypeVar("T")


class Listing(ScrollView, Generic[T], can_focus=True, inherit_bindings=False):
    ALLOW_SELECT = False

    class Clicked(Message):
        def __init__(self, position: int) -> None:
            super().__init__()
            self.position = position

    def __init__(self, draw: Callable[[T], Text]) -> None:
        super().__init__()
        self.rows: Sequence[T] = ()
        self.cursor = 0
        self._draw = draw

    @property
    def current(self) -> T | None:
        return self.rows[self.cursor] if self.rows else None

    def fill(self, rows: Sequence[T], cursor: int) -> None:
        self.rows = rows
        self.virtual_size = Size(0, len(rows))
        self.move_to(cursor)

    def move_to(self, position: int) -> None:
        self.cursor = max(0, min(position, len(self.rows) - 1))
        self.refresh()
        # After the refresh, the scroll range is that of the new rows.
        self.call_after_refresh(self._follow_cursor)

    def on_resize(self) -> None:
        self._follow_cursor()

    def on_click(self, event: Click) -> None:
        if offset := event.get_content_offset(self):
            self.post_message(self.Clicked(self.scroll_offset.y + offset.y))

    def render_line(self, y: int) -> Strip:
        position, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        if position >= len(self.rows):
            return Strip.blank(width, self.rich_style)
        chosen = position == self.cursor
        row = Text.assemble(("▌" if chosen else " ", BLUE), self._draw(self.rows[position]))
        row.truncate(max(1, width - 1), overflow="ellipsis")
        row.truncate(width, pad=True)
        if chosen:
            row.stylize(CURSOR)
        return Strip(row.render(self.app.console), width).apply_style(self.rich_style)

    def _follow_cursor(self) -> None:
        self.scroll_to_region(Region(0, self.cursor, 1, 1), animate=False, immediate=True)

"""The review screen: two tabs under one header."""

from collections.abc import Mapping
from typing import Any, ClassVar

from rich.table import Table
from rich.text import Text
from textual.actions import ActionParseResult
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.widgets import Static

from pi_memory.engine import Engine
from pi_memory.model.wording import count
from pi_memory.review.dialogs import Dialog
from pi_memory.review.palette import ANSI, BLUE, FAINT, PAPER, THEME, hints, line
from pi_memory.review.panes.pane import History, Pane, keys
from pi_memory.review.panes.queue import QueuePane
from pi_memory.review.panes.records import RecordsPane

HELP = {
    "a  r": "Approve or reject the item, or all that are marked",
    "e  c": "Edit a candidate's text, or change its scope",
    "s  m": "Supersede the record beside it, or merge into that record",
    "space": "Skip: the item moves to the end of the list",
    "p b n": "Approve it for always, with its guard, or for its folder only",
    "x X A": "Mark one item or all that are shown, or approve the low-risk",
    "u": "Undo the last decision; again for the one before",
    "/": "Filter the queue, or X-ray a prompt among the records",
    "j  k": "Move; also the arrows, page keys, g and G",
    "J  K": "Scroll the detail",
    "tab": "Switch between the queue and the records",
    "e  d": "Edit or delete a record",
    "ctrl+r": "Read the store again",
    "q": "Quit",
}


class ReviewApp(App[None]):
    TITLE = "pi-memory review"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "Listing, Dialog *"
    BINDINGS: ClassVar[list[BindingType]] = [
        *keys(switch="tab,shift+tab", help="question_mark", leave="q"),
        Binding("ctrl+c", "quit", priority=True),
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
        self.register_theme(THEME)
        self.theme = THEME.name
        self.ansi_theme_dark = ANSI
        self._project = engine.checkout.root.name
        self.history: History = []
        self.queue = QueuePane(engine, self.history)
        self.records = RecordsPane(engine, self.history)
        self.pane: Pane[Any] = self.queue
        self._header = Static(id="header")

    def compose(self) -> ComposeResult:
        yield self._header
        yield self.queue
        yield self.records

    async def on_mount(self) -> None:
        await self._open(self.queue)

    def on_pane_changed(self) -> None:
        tabs = {self.queue: f" Queue {len(self.queue.items):,} ", self.records: " Records "}
        styles = {True: f"bold {PAPER} on {BLUE}", False: FAINT}
        header = Table.grid(expand=True)
        header.add_column(no_wrap=True)
        header.add_column(justify="center", ratio=1, no_wrap=True)
        header.add_column(no_wrap=True)
        left = Text(" ").join(Text(name, styles[pane is self.pane]) for pane, name in tabs.items())
        project = line(f"pi-memory · {self._project}", FAINT)
        header.add_row(left, project, hints(("tab", "switch"), ("?", "help"), ("q", "quit")))
        self._header.update(header)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (action in ("switch", "help", "leave") and isinstance(self.screen, Dialog))

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """Whatever a key runs into is a message, and the screen stays up."""
        try:
            return await super().run_action(action, default_namespace, namespaces)
        except Exception as error:
            self.pane.fail(error)
            return True

    async def action_switch(self) -> None:
        await self._open(self.records if self.pane is self.queue else self.queue)

    async def action_help(self) -> None:
        table = Table.grid(padding=(0, 2))
        for key, meaning in HELP.items():
            table.add_row(Text(key, f"bold {BLUE}"), Text(meaning))
        await self.push_screen(Dialog("Keys", table))

    async def action_leave(self) -> None:
        if edits := self.queue.unapproved_edits:
            body = Text("An edit is stored only when you approve its candidate.")
            title = f"Quit and drop {count(edits, 'edit')}?"
            await self.pane.confirm(title, body, self.action_quit, grave=False)
        else:
            self.exit()

    async def _open(self, pane: Pane[Any]) -> None:
        self.pane = pane
        for each in (self.queue, self.records):
            each.display = each is pane
        await pane.enter()

"""The second tab: the records of this project, and what a prompt would recall of them."""

import asyncio
from functools import partial
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace
from rich.console import RenderableType
from rich.text import Text
from textual import work
from textual.binding import BindingType

from pi_memory.engine import Engine
from pi_memory.model.enums import Layer, Status
from pi_memory.model.recall import Request, Xray, XrayEntry
from pi_memory.model.record import Record
from pi_memory.model.wording import count
from pi_memory.operations.decided import Decided, inverse_of
from pi_memory.operations.edit import amended, edit
from pi_memory.operations.forget import forget
from pi_memory.operations.recall import xray
from pi_memory.operations.records import list_records, show_record
from pi_memory.review.dialogs import Action, Ask
from pi_memory.review.palette import AMBER, FAINT, plain
from pi_memory.review.panes.pane import CHANNEL, History, Pane, keys
from pi_memory.review.views import queue as views
from pi_memory.review.views import records as record_views

_PAUSE_SECONDS = 0.12


class Traced(Struct, frozen=True):
    """A line of an X-ray."""

    entry: XrayEntry
    included: bool

    @property
    def id(self) -> str:
        return self.entry.id


class RecordsPane(Pane[Record | Traced]):
    BINDINGS: ClassVar[list[BindingType]] = keys(edit="e", delete="d")
    PLACEHOLDER = "Press / and type a prompt, to see what it would recall and why"

    def __init__(self, engine: Engine, history: History) -> None:
        super().__init__(engine, history)
        self._query = ""
        self._xray: Xray | None = None
        self._record: Record | None = None

    def row(self, value: Record | Traced) -> Text:
        if isinstance(value, Traced):
            return record_views.entry_row(value.entry, value.included)
        return record_views.record_row(value)

    def describe(
        self, value: Record | Traced | None
    ) -> tuple[RenderableType, list[tuple[str, str]]]:
        # An X-ray also lists candidates.
        is_record = isinstance(value, Record) or (value and value.entry.status)
        shown = show_record(self.engine, value.id) if value and is_record else None
        self._record = record = shown.record if shown else None
        offered = [("/", "X-ray a prompt")]
        if value is None:
            return plain("No record is here. `pi-memory remember TEXT` makes one.", FAINT), offered
        if record and record.is_current:
            offered += [("e", "edit"), ("d", "delete")]
        parts = []
        if isinstance(value, Traced) and self._xray:
            parts = record_views.trace_facts(value.entry, value.included, self._xray)
        if shown:
            parts += record_views.record_facts(shown.record, shown.evidence, self.engine.now())
            parts += [("Caution", plain(it, AMBER)) for it in shown.cautions]
        text = record.text if record else value.entry.text if isinstance(value, Traced) else ""
        return views.sheet(text or "", parts), offered

    async def load(self, focus: str | None = None) -> None:
        query, current = self.field.value.strip(), self.listing.current

        def outrun() -> bool:
            return query != self.field.value.strip()

        # Searches wait their turn at the store, and by then more may have been typed.
        found, rows = await self.work(
            lambda engine: (None, []) if outrun() else _look(engine, query)
        )
        if outrun():
            return
        wanted, cursor = focus or (current and current.id), self.listing.cursor
        if query != self._query:
            wanted, cursor = None, 0
        self._query, self._xray = query, found
        positions = (position for position, row in enumerate(rows) if row.id == wanted)
        self.listing.fill(rows, next(positions, cursor))
        self.show()
        self.say(record_views.summary(found) if found else f"{count(len(rows), 'record')}.")

    async def narrow(self) -> None:
        self.workers.cancel_node(self)
        await self.action_reload()

    def on_input_changed(self) -> None:
        if self.typing:
            self._search()

    async def action_edit(self) -> None:
        if not (record := self._current()):
            return

        async def accept(text: str) -> Action:
            new = await self.work(amended, record, text=text)
            if new.text == record.text:
                return partial(self.report, Decided(message="The text is unchanged."))
            wanted = replace(record, text=text)
            if record.layer is Layer.L2:
                return partial(self.report, await self.work(edit, record, wanted, by=CHANNEL))
            then = self.later(edit, record, wanted)
            body = views.word_diff(record.text, new.text)
            return partial(self.confirm, "Make this change to L1?", body, then)

        await self.app.push_screen(Ask(f"Edit {record.id}", record.text, accept))

    async def action_delete(self) -> None:
        if record := self._current():
            note = "Its history is kept and its return is blocked. u brings it back."
            body = Text.assemble(plain(record.text), "\n\n", (note, FAINT))
            title = f"Delete this {record.layer} record?"
            await self.confirm(title, body, self.later(_delete, record))

    def _current(self) -> Record | None:
        if self._record and self._record.is_current:
            return self._record
        self.say("That key is for current records.")
        return None

    @work(exclusive=True)
    async def _search(self) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        await self.action_reload()


def _look(engine: Engine, query: str) -> tuple[Xray | None, list[Record | Traced]]:
    """Local recall only: half-typed prompts are not sent to a Hindsight server."""
    if not query:
        every = reversed(list_records(engine, retired=True))
        records = [record for record in every if record.status is not Status.DELETED]
        return None, [*sorted(records, key=lambda record: (not record.is_current, record.layer))]
    found = xray(engine, Request(query=query), remote=False)
    # An entry without text is forgotten or belongs elsewhere. The summary counts it.
    missed = [Traced(entry, False) for entry in found.excluded if entry.text is not None]
    return found, [*(Traced(entry, True) for entry in found.included), *missed]


def _delete(engine: Engine, record: Record, *, by: str) -> Decided:
    patch_id = forget(engine, [record], by=by).patch_id
    return Decided(message=f"Deleted {record.id}.", inverse=inverse_of(engine, patch_id, by))

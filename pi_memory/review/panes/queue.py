"""The first tab: candidates, pending patches and inquiries, and the keys that settle them."""

from collections.abc import Awaitable, Callable, Collection
from functools import partial
from typing import ClassVar

from msgspec.structs import replace
from rich.console import RenderableType
from rich.text import Text
from textual.binding import BindingType

from pi_memory.engine import Engine
from pi_memory.model.enums import Layer
from pi_memory.model.errors import BadInput
from pi_memory.model.inbox import Candidate, Inquiry
from pi_memory.model.patch import Patch
from pi_memory.model.record import Record, Statement
from pi_memory.model.scope import Scope
from pi_memory.model.wording import count
from pi_memory.operations import inbox
from pi_memory.operations.bulk import approve_bulk, gather
from pi_memory.operations.cases import Case, examine, is_grave, nearest
from pi_memory.operations.decided import Decided
from pi_memory.operations.edit import amended, supersede
from pi_memory.operations.inquiries import answer
from pi_memory.operations.offers import ended_by, narrowed
from pi_memory.operations.patches import apply
from pi_memory.review.backtests import Backtests
from pi_memory.review.dialogs import Action, Ask, Choose, PickOps
from pi_memory.review.items import WaitingItem, candidate_item, queue_items
from pi_memory.review.palette import AMBER, FAINT, line, plain
from pi_memory.review.panes.pane import CHANNEL, History, Pane, keys
from pi_memory.review.views import queue as views


class QueuePane(Pane[WaitingItem]):
    BINDINGS: ClassVar[list[BindingType]] = keys(
        approve="a",
        always="p",
        guard="b",
        narrow="n",
        reject="r",
        edit="e",
        supersede="s",
        merge="m",
        scope="c",
        skip="space",
        mark="x",
        mark_all="X",
        approve_low="A",
    )
    MORE_KEYS = (("space", "skip"), ("A", "approve low-risk"), ("/", "filter"), ("x", "mark"))
    PLACEHOLDER = "Filter by words, conflict, patch, risk:low, trust:user, source:import …"

    def __init__(self, engine: Engine, history: History) -> None:
        super().__init__(engine, history)
        self.items: list[WaitingItem] = []
        # Each candidate that was changed here: as it is stored, and as it would be approved.
        self._drafts: dict[str, tuple[Candidate, Candidate]] = {}
        self._marked: set[str] = set()
        # The order in which items were skipped: they wait at the end.
        self._skipped: dict[str, int] = {}
        self._filter = ""
        self._case: Case | None = None
        self._backtests = Backtests(self.engine)
        self._testing = False

    @property
    def unapproved_edits(self) -> int:
        return sum(item.id in self._drafts for item in self.items)

    def row(self, value: WaitingItem) -> Text:
        return views.item_row(value, value.id in self._marked, value.id in self._skipped)

    def describe(self, value: WaitingItem | None) -> tuple[RenderableType, list[tuple[str, str]]]:
        self._case = None
        if value is None:
            offered = [("esc", "clear the filter")] if self.items else []
            return views.empty_queue(len(self.items)), offered
        self._case = case = examine(self.engine, value.subject)
        offered = _offers(case)
        if marked := len(self._chosen()):
            offered = [("a", f"approve {marked:,}"), ("r", f"reject {marked:,}")]
            offered += [("X", "mark all"), ("esc", "unmark")]
        if case.guarded and not self._testing:
            self._testing = True
            self.run_worker(self._test_guards())
        return self._view(case), offered

    def _view(self, case: Case) -> RenderableType:
        stored = self._drafts[case.subject.id][0] if case.subject.id in self._drafts else None
        facts = [fact for it in self._backtests.of(case) for fact in views.offer_facts(*it)]
        return views.case_view(case, self.engine.now(), stored, facts)

    async def _test_guards(self) -> None:
        """Those of whatever item the cursor has reached. Nothing else of what is shown changes."""
        try:
            while (case := self._case) and not all(it for _, it in self._backtests.of(case)):
                await self._backtests.run(case)
                if self._case:
                    self._detail.update(self._view(self._case))
        except Exception as error:
            self.fail(error)
        finally:
            self._testing = False

    async def load(self, focus: str | None = None) -> None:
        self.items = [self._drafted(item) for item in await self.work(queue_items)]
        self._backtests.forget()
        self._marked &= {item.id for item in self.items}
        self._skipped.pop(focus or "", None)
        self._arrange(focus)

    async def narrow(self) -> None:
        if self.field.value != self._filter:
            self._filter = self.field.value
            self.listing.cursor = 0
            self.listing.rows = ()
        self._arrange()
        self.field.display = bool(self._filter) or self.typing
        self.say(
            f"{len(self.listing.rows):,} of {len(self.items):,} match." if self._filter else ""
        )

    async def on_input_changed(self) -> None:
        if self.field.value != self._filter:
            await self.narrow()

    async def action_clear(self) -> None:
        if self._chosen() and not self.typing:
            self._marked.clear()
            self._arrange()
        else:
            await super().action_clear()

    async def action_approve(self) -> None:
        if chosen := self._chosen():
            await self._approve_many(chosen, marked=True)
        elif case := self._case:
            match case.subject:
                case Candidate():
                    await self._approve(case, case.subject)
                case Patch():
                    await self._apply(case, case.subject, {op.position for op in case.ops})
                case Inquiry(is_choice=True):
                    await self.decide(answer, case.subject, "Both hold.")
                case Inquiry():
                    await self._ask("Your answer", "", answer, case.subject)

    async def action_always(self) -> None:
        await self._approve_one("Rules are pinned", always=True)

    async def action_guard(self) -> None:
        await self._approve_one("Guards are accepted", guard=True)

    async def action_narrow(self) -> None:
        await self._approve_one("Scopes are accepted", narrow=True)

    async def action_approve_low(self) -> None:
        await self._approve_many(list(self.listing.rows), marked=False)

    async def action_reject(self) -> None:
        if chosen := self._chosen():
            subjects = [item.subject for item in chosen]
            title = f"Reject {count(len(chosen), 'item')}?"
            body = views.texts([item.text for item in chosen])
            await self.confirm(title, body, self.later(inbox.reject, subjects), grave=False)
        elif case := self._case:
            if case.sides:
                await self._settle(case, *reversed(case.sides))
            else:
                await self.decide(inbox.reject, [case.subject])

    async def action_edit(self) -> None:
        if not (case := self._case):
            return
        match subject := case.subject:
            case Candidate():

                async def accept(text: str) -> Action:
                    return partial(self._draft, await self.work(amended, subject, text=text))

                await self.app.push_screen(Ask("Edit the candidate", subject.text, accept))
            case Patch():
                labels = {change.op.position: views.op_row(change) for change in case.changes}
                await self.app.push_screen(PickOps(labels, partial(self._apply, case, subject)))
            case Inquiry(is_choice=False):
                title = "Settle it with a statement to remember"
                await self._ask(title, subject.question, partial(answer, as_record=True), subject)

    async def action_supersede(self) -> None:
        if self._case and self._case.sides:
            await self._settle(self._case, *self._case.sides)
        else:
            await self._with_record("Supersede", _approve_in_place, retires=True)

    async def action_merge(self) -> None:
        await self._with_record("Merge into", inbox.merge)

    async def action_scope(self) -> None:
        if not (candidate := self._candidate()):
            return
        place = self.engine.place
        scopes = {"This project": place.scope, "Every project": place.global_scope}
        if place.branch:
            scopes[f"The branch {place.branch}"] = replace(place.scope, branch=place.branch)
        choices: list[tuple[Text, Action]] = [
            (line(label), partial(self._move, candidate, scope)) for label, scope in scopes.items()
        ]
        choices.insert(2, (line("Some paths of this project…"), partial(self._paths, candidate)))
        if self._case and (paths := self._case.offered_paths):
            offered = await self.work(narrowed, candidate)
            choices.insert(0, (line(f"Only {', '.join(paths)}"), partial(self._draft, offered)))
        await self.app.push_screen(Choose("Where does it hold?", choices))

    def action_skip(self) -> None:
        if item := self.listing.current:
            self._skipped[item.id] = max(self._skipped.values(), default=0) + 1
            self._arrange(leaving=item.id)
            self.say("Skipped. It waits at the end of the list.")

    def action_mark(self) -> None:
        if (item := self.listing.current) and item.risk:
            self._marked ^= {item.id}
            self.action_move(1)
        else:
            self.say("Inquiries are settled one at a time.")

    def action_mark_all(self) -> None:
        shown = {item.id for item in self.listing.rows if item.risk}
        self._marked = set() if shown <= self._marked else shown
        self._arrange()

    def _arrange(self, focus: str | None = None, leaving: str | None = None) -> None:
        """The cursor goes to `focus`, else stays on its item, else goes to the one after it."""
        words = self._filter.casefold().split()
        rows = [item for item in self.items if not words or item.matches(words)]
        rows.sort(key=lambda item: self._skipped.get(item.id, 0))
        positions = {item.id: position for position, item in enumerate(rows)}
        onward = (
            item.id for item in self.listing.rows[self.listing.cursor :] if item.id != leaving
        )
        wanted = (positions[id_] for id_ in (focus, *onward) if id_ in positions)
        self.listing.fill(rows, next(wanted, 0))
        self.show()

    def _chosen(self) -> list[WaitingItem]:
        """What the filter hides is never acted on."""
        return [item for item in self.listing.rows if item.id in self._marked]

    def _candidate(self) -> Candidate | None:
        if self._case and isinstance(self._case.subject, Candidate):
            return self._case.subject
        self.say("That key is for candidates.")
        return None

    def _drafted(self, item: WaitingItem) -> WaitingItem:
        if isinstance(now := item.subject, Candidate) and item.id in self._drafts:
            # Its match follows another record, and so may change while the candidate does not.
            stored, draft = (replace(it, match=now.match) for it in self._drafts[item.id])
            if stored == now:
                self._drafts[item.id] = stored, draft
                return candidate_item(self.engine, draft)
        # Another process has changed it, perhaps by a purge: the draft must not bring that back.
        self._drafts.pop(item.id, None)
        return item

    async def _draft(self, draft: Candidate) -> None:
        before = self._drafts[draft.id][0] if draft.id in self._drafts else self._candidate()
        if before is None or before == draft:
            self._drafts.pop(draft.id, None)
        else:
            self._drafts[draft.id] = (before, draft)
            self.say("Changed, but not stored yet. Press a to approve it so.", AMBER)
        await self.action_reload(draft.id)

    async def _move(self, candidate: Candidate, scope: Scope) -> None:
        await self._draft(await self.work(amended, candidate, scope=scope))

    async def _paths(self, candidate: Candidate) -> None:
        async def accept(text: str) -> Action:
            if not (paths := tuple(text.split())):
                raise BadInput("There is no glob here. Give one, such as src/api/**.")
            scope = replace(self.engine.place.scope, paths=paths)
            return partial(self._draft, await self.work(amended, candidate, scope=scope))

        title = "Path globs, separated by spaces"
        await self.app.push_screen(Ask(title, " ".join(candidate.scope.paths), accept))

    async def _ask(
        self, title: str, text: str, decision: Callable[..., Decided], inquiry: Inquiry
    ) -> None:
        async def accept(typed: str) -> Action:
            return partial(
                self.report, await self.work(decision, inquiry, typed.strip(), by=CHANNEL)
            )

        await self.app.push_screen(Ask(title, text, accept))

    async def _approve_one(self, what: str, **options: bool) -> None:
        if self._chosen():
            self.say(f"{what} one at a time. Press esc to unmark.")
        elif (candidate := self._candidate()) and self._case:
            await self._approve(self._case, candidate, **options)

    async def _approve(self, case: Case, candidate: Candidate, **options: bool) -> None:
        then = self.later(inbox.approve_shown, case, **options)
        body = _statement(candidate, case.rival if case.ops[0].record_id else None)
        title = f"This {_effect(case.rival if case.ended else None, candidate)}. Approve it?"
        grave = is_grave(case.ops[0], case.records)
        await self._check(grave, title, views.ending(body, case.ended), then)

    async def _check(self, grave: bool, title: str, body: RenderableType, then: Action) -> None:
        await (self.confirm(title, body, then) if grave else then())

    async def _apply(self, case: Case, patch: Patch, positions: Collection[int]) -> None:
        if not positions:
            self.say("No op was ticked, so nothing was applied.")
            return
        chosen = (change for change in case.changes if change.op.position in positions)
        grave = [change for change in chosen if is_grave(change.op, case.records)]
        title = "This deletes a record or changes L1. Apply it?"
        if any(ended_by(change.op, case.records) for change in grave):
            title = "This ends a guard. Apply it, with all that is shown?"
        body = views.changes_view(grave)
        await self._check(bool(grave), title, body, self.later(apply, patch.id, positions))

    async def _settle(self, case: Case, loser: Record, winner: Record) -> None:
        then = self.later(supersede, loser, winner)
        wider = not winner.scope.may_replace(loser.scope)
        effect = f"retires {loser.id} in every project" if wider else _effect(loser, winner)
        grave = wider or bool(loser.guards) or Layer.L1 in (loser.layer, winner.layer)
        body = views.ending(views.word_diff(loser.text, winner.text), loser.guards)
        await self._check(grave, f"This {effect}. Supersede it?", body, then)

    async def _with_record(
        self, verb: str, decision: Callable[..., Decided], *, retires: bool = False
    ) -> None:
        """Act on the record that is shown beside the candidate, or offer the closest ones."""
        if not (candidate := self._candidate()):
            return

        def act(record: Record) -> Awaitable[None]:
            ended = record.guards if retires else ()
            grave = bool(ended) or Layer.L1 in (record.layer, candidate.layer)
            body = views.ending(views.word_diff(record.text, candidate.text), ended)
            title = f"This {_effect(record if ended else None, candidate)}. {verb} {record.id}?"
            then = self.later(decision, candidate, record)
            return self._check(grave, title, body, then)

        if self._case and self._case.rival:
            await act(self._case.rival)
        elif records := await self.work(nearest, candidate):
            choices = [(plain(record.text), partial(act, record)) for record in records]
            await self.app.push_screen(Choose(f"{verb} which record?", choices))
        else:
            self.say("No record here is like it. Press a to approve it as a new one.")

    async def _approve_many(self, items: list[WaitingItem], *, marked: bool) -> None:
        batch = await self.work(gather, [item.subject for item in items], marked=marked)
        if not (ids := batch.ids):
            self.say(
                "High-risk items and guards are settled one at a time."
                if marked
                else "Nothing shown is low in risk and free of concerns. Press x to mark items."
            )
            return
        title = f"Approve {count(len(ids), 'marked item' if marked else 'low-risk item')}?"
        if left := len(items) - len(ids):
            title += f" {left:,} will stay in the queue."
        body = views.texts([item.text for item in items if item.id in ids])
        await self.confirm(title, body, self.later(approve_bulk, batch), grave=False)


def _approve_in_place(engine: Engine, candidate: Candidate, old: Record, *, by: str) -> Decided:
    return inbox.approve(engine, [candidate], by=by, supersede=old)


def _effect(retired: Record | None, new: Statement) -> str:
    """Of a decision that is known to need a confirmation."""
    if not (retired and retired.guards):
        return "changes L1"
    return "changes L1 and " * (Layer.L1 in (retired.layer, new.layer)) + "ends a guard"


def _statement(candidate: Candidate, old: Record | None) -> RenderableType:
    if old:
        return views.word_diff(old.text, candidate.text)
    note = "L1 is shown to the agent whatever the prompt."
    return Text.assemble(plain(candidate.text), "\n\n", (note, FAINT))


def _offers(case: Case) -> list[tuple[str, str]]:
    if isinstance(case.subject, Candidate):
        related = [("s", "supersede"), ("m", "merge")]
        approve = [("a", "approve"), *[("p", "always")] * (not case.subject.retires)]
        approve[1:1] = [("b", "with guard")] * bool(case.offer)
        approve[1:1] = [("n", "narrow")] * bool(case.offered_paths)
        return [*approve, ("r", "reject"), ("e", "edit"), *related, ("c", "scope")]
    if isinstance(case.subject, Patch):
        return [("a", "apply"), ("r", "reject"), ("e", "choose ops")]
    if case.sides:
        return [("s", "keep the newer"), ("r", "keep the older"), ("a", "both hold")]
    return [("a", "answer"), ("e", "make a record"), ("r", "withdraw")]

"""Review in a host's dialogs. A decision is refused if what the dialog showed has changed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from textwrap import shorten
from typing import Any, TypeVar

from msgspec.structs import replace

from pi_memory.commands.diff import change_lines, evidence_line, traits
from pi_memory.commands.framework.call import SKIP, Person
from pi_memory.commands.lines import Line, Table, plain
from pi_memory.commands.offers import backtest_lines
from pi_memory.engine import Engine
from pi_memory.hosts.typed import REVIEW, Typed
from pi_memory.model.enums import OpKind
from pi_memory.model.errors import PiMemoryError, StoreUnavailable
from pi_memory.model.inbox import HAS_LOW_TRUST, Candidate, Inquiry
from pi_memory.model.patch import Patch
from pi_memory.model.record import Record
from pi_memory.model.scope import Scope
from pi_memory.model.times import shown
from pi_memory.model.wording import count, ending, how_often
from pi_memory.operations import inbox, waiting
from pi_memory.operations.backtest import PastCalls
from pi_memory.operations.cases import Case, examine
from pi_memory.operations.decided import Decided
from pi_memory.operations.edit import amended, supersede
from pi_memory.operations.inquiries import answer
from pi_memory.operations.patches import apply, get_patch
from pi_memory.operations.shared_changes import look_for_changes
from pi_memory.text.secrets.scan import redact

T = TypeVar("T", Candidate, Patch, Inquiry)
Choice = Callable[[], None]
Choices = dict[str, Choice]

_INBOX = "memory-inbox"
_AGENT = "the agent: "
# A dialog cannot scroll, so a longer patch is shown a page at a time.
_PAGE = 5


class Stopped(Exception):
    """The person closed the dialog."""


class Review:
    """Each walk says whether there was anything to ask about."""

    def __init__(
        self,
        engine: Engine,
        person: Person,
        channel: str,
        width: int | None = None,
        skipped: Iterable[str] = (),
    ) -> None:
        """With a `width`, the dialogs have few lines that wide. What was `skipped` is left out."""
        self.skipped = set(skipped)
        self._width = width
        self._engine = engine
        self._person = person
        self._by = channel
        self._done: list[str] = []
        self._stopped = False
        self._past = PastCalls(engine)
        look_for_changes(engine, announce=False)

    def walk(self, name: str, line: str) -> bool:
        """Through what a slash command stands for, when it is typed alone or with a patch's id."""
        if not (Typed(name, line).is_dialog or (name, line) == (_INBOX, "")):
            return False
        walks = {
            REVIEW: (self.candidates, self.patches, self.conflicts),
            _INBOX: (self.candidates,),
        }
        walked = [each() for each in walks.get(name, [partial(self.patches, line or None)])]
        return any(walked)

    def candidates(self) -> bool:
        return self._walk(waiting.inbox(self._engine), self._waiting)

    def patches(self, prefix: str | None = None) -> bool:
        if self._done:  # a shared rule that was approved without its guard now has a patch for it
            look_for_changes(self._engine, announce=False)
        wanted = prefix and get_patch(self._engine, prefix).id
        found = [it for it in waiting.open_patches(self._engine) if wanted in (None, it.id)]
        return self._walk(found, self._patch)

    def conflicts(self) -> bool:
        inquiries = waiting.open_inquiries(self._engine)
        pairs = [it for it in inquiries if it.is_choice and len(it.record_ids) == 2]
        return self._walk(pairs, self._conflict)

    def summary(self) -> str:
        return "\n".join(self._done) or "Nothing was changed."

    def _walk(self, items: Sequence[T], visit: Callable[[T, str], None]) -> bool:
        left = [it for it in items if it.id not in self.skipped]
        for number, item in enumerate(left, 1):
            if self._stopped:
                break
            try:
                visit(item, f"{number} of {len(left)}")
                self.skipped.add(item.id)
            except Stopped:
                self._stopped = True
            except PiMemoryError as error:
                self._done.append(str(error))
                self._stopped = isinstance(error, StoreUnavailable)
        return bool(items)

    def _ask(self, lines: Iterable[Line], choices: Choices) -> None:
        chosen = self._person.choose(redact(plain(lines)), [*choices, SKIP])
        if chosen is None:
            raise Stopped
        if chosen != SKIP:
            choices[chosen]()

    def _waiting(self, listed: Candidate, place: str) -> None:
        """As it is now: it may have been settled or erased while an earlier dialog was open."""
        if candidate := waiting.if_waiting(self._engine, listed.id):
            self._candidate(candidate, place)

    def _candidate(self, candidate: Candidate, place: str, problem: str = "") -> None:
        case = examine(self._engine, candidate)
        choices = self._approvals(case, candidate)
        if not candidate.retires:
            choices["Edit"] = lambda: self._edit(candidate, place)
        if candidate.scope.project and not candidate.retires:
            wide = replace(candidate.scope, project=None)
            choices["Make it global"] = lambda: self._again(candidate, place, scope=wide)
        choices["Reject"] = self._deciding(inbox.reject, [candidate])
        facts = [*self._context(case, candidate), *_effects(case, candidate), *self._offers(case)]
        # The title names the trust class, and one more line could cost the person another page.
        facts += [it for it in case.concerns if not (self._width and it == HAS_LOW_TRUST)]
        facts += filter(None, [problem])
        rows = [[candidate.text], *([fact] for fact in facts)]
        about = ", ".join(
            filter(
                None,
                (how_often(case.times_said), traits(candidate), candidate.id * (not self._width)),
            )
        )
        self._ask([f"Candidate {place}: {about}", Table(rows, indent=2)], choices)

    def _context(self, case: Case, candidate: Candidate) -> Iterator[str]:
        """Where lines are few, each takes one. What an approval would change is never cut."""
        room = self._width and self._width - len(f"  {_AGENT}")
        if case.before:
            yield f"{_AGENT}{ending(case.before, room or len(case.before))}"
        if case.twin and case.twin != case.rival:
            yield f"also said as {case.twin.id}: {case.twin.text}"
        elif other := next((it.text for it in case.siblings if it.id not in case.records), ""):
            yield f"also said: {shorten(other, room or len(other), placeholder='…')}"
        if not self._width:
            yield from (f"evidence: {evidence_line(it)}" for it in case.evidence)
        elif not case.quote:
            yield f"from {candidate.source}"
        elif (quote := " ".join(case.quote.split())) != candidate.text:
            yield f"you: {shorten(quote, self._width - len('  you: '), placeholder='…')}"

    def _approvals(self, case: Case, candidate: Candidate) -> Choices:
        if case.ops[0].kind is OpKind.REJECT_CANDIDATE:
            return {}
        approve = partial(self._deciding, inbox.approve_shown, case)
        choices = {"Approve": approve()}
        if case.offered_paths:
            choices["Approve for that folder only"] = approve(narrow=True)
        if not (candidate.retires or candidate.is_standing):
            choices["Approve for always"] = approve(always=True)
        if case.offer:
            choices["Approve with the guard"] = approve(guard=True)
        if case.offer and case.offered_paths:
            choices["Approve with the guard, for that folder only"] = approve(
                guard=True, narrow=True
            )
        if case.twin:
            merge = self._deciding(inbox.merge, candidate, case.twin)
            choices[f"Add it to {case.twin.id}, as evidence"] = merge
        if rival := _replaceable(case, candidate):
            label = f"Approve in place of {rival.id}{_ending(rival)}"
            in_place = partial(self._deciding, inbox.approve, [candidate], supersede=rival)
            choices[label] = in_place()
            if case.offer:
                choices[f"{label}, with the new guard"] = in_place(guard=True)
        return choices

    def _offers(self, case: Case) -> Iterator[str]:
        for rule, guard in case.guarded:
            yield f"guard: {guard.wording}"
            yield from (
                f"  {line}" for line in backtest_lines(self._past.offer(rule, guard).backtest)
            )

    def _deciding(
        self, decision: Callable[..., Decided], *arguments: Any, **options: Any
    ) -> Choice:
        def decide() -> None:
            done = decision(self._engine, *arguments, by=self._by, **options)
            named = done.patch_id is None or done.patch_id in done.message
            self._done.append(done.message if named else f"{done.message} ({done.patch_id})")

        return decide

    def _applying(self, patch: Patch) -> Choice:
        return self._deciding(apply, patch.id, [op.position for op in patch.ops])

    def _edit(self, candidate: Candidate, place: str) -> None:
        self._again(candidate, place, text=self._person.ask("Reword it", candidate.text))

    def _again(
        self, candidate: Candidate, place: str, text: str | None = None, scope: Scope | None = None
    ) -> None:
        """Show it as changed, since it may now resemble another record. Nothing is stored yet."""
        try:
            changed, problem = amended(self._engine, candidate, text=text, scope=scope), ""
        except PiMemoryError as error:
            changed, problem = candidate, str(error)
        self._candidate(changed, place, problem)

    def _patch(self, patch: Patch, place: str) -> None:
        size = 1 if self._width else _PAGE
        for start in range(0, len(patch.ops), size):
            page = replace(patch, ops=patch.ops[start : start + size])
            choices: Choices = {"Apply": self._applying(page)}
            if len(page.ops) > 1:
                choices["Decide one by one"] = partial(self._each, page)
            choices["Reject what is left"] = self._deciding(inbox.reject, [patch])
            title = f"Patch {place}: {patch.id}, {patch.summary} ({count(len(patch.ops), 'op')})"
            self._ask([title, *self._lines(page)], choices)
            if all(it.id != patch.id for it in waiting.open_patches(self._engine)):
                return

    def _each(self, patch: Patch) -> None:
        for op in patch.ops:
            one = replace(patch, ops=(op,))
            self._ask(self._lines(one), {"Apply": self._applying(one)})

    def _lines(self, patch: Patch) -> list[Line]:
        case = examine(self._engine, patch)
        lines = [line for change in case.changes for line in change_lines(change)]
        return [*lines, *(f"   {line}" for line in self._offers(case))]

    def _conflict(self, inquiry: Inquiry, place: str) -> None:
        sides = examine(self._engine, inquiry).sides
        if not sides or not all(record.is_current for record in sides):
            return
        choices: Choices = {}
        for winner, loser in (sides, sides[::-1]):
            wider = (
                ""
                if winner.scope.may_replace(loser.scope)
                else f", and retire {loser.id} everywhere"
            )
            choices[f"Keep {winner.id}{wider}{_ending(loser)}"] = self._deciding(
                supersede, loser, winner
            )
        choices["Both hold"] = self._deciding(answer, inquiry, "Both hold.")
        rows = [(record.id, shown(record.updated_at), record.text) for record in sides]
        self._ask(
            [f"{'Conflict' if inquiry.conflict else 'Question'} {place}", Table(rows, indent=2)],
            choices,
        )


def _effects(case: Case, candidate: Candidate) -> Iterator[str]:
    if (rival := case.rival) and case.ops[0].kind in (OpKind.SUPERSEDE, OpKind.DEPRECATE):
        yield f"{'retires' if candidate.retires else 'replaces'} {rival.id}: {rival.text}"
        yield from (f"its guard ends: {it.wording}" for it in case.ended)
    elif rival and case.match.verb:
        yield f"{case.match.verb} {rival.id}: {rival.text}"
    if guarded := _replaceable(case, candidate):
        yield from (f"replacing it ends its guard: {it.wording}" for it in guarded.guards)
    if case.offered_paths:
        yield f"it may be meant for one folder: {', '.join(case.offered_paths)}"


def _replaceable(case: Case, candidate: Candidate) -> Record | None:
    rival = case.rival if case.match.verb and case.ops[0].kind is OpKind.ADD else None
    return rival if rival and candidate.scope.may_replace(rival.scope) else None


def _ending(retired: Record) -> str:
    return f", which ends the guard of {retired.id}" * bool(retired.guards)

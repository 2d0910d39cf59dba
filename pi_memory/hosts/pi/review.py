"""Review in a host's dialogs. What is applied is the very op that the dialog showed."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from pi_memory.commands.diff import change_lines, changes_of, evidence_line, traits
from pi_memory.commands.framework.call import Person
from pi_memory.commands.framework.lines import Line, Table, plain
from pi_memory.engine import Engine
from pi_memory.govern import curate, revise
from pi_memory.govern.inquiries import settle_inquiry
from pi_memory.govern.matching import match
from pi_memory.govern.patches.apply import apply_patch, commit
from pi_memory.govern.patches.propose import reject_patch
from pi_memory.model.enums import InquiryStatus, MatchKind, OpKind, OpStatus, PatchStatus
from pi_memory.model.errors import PiMemoryError, StoreUnavailable
from pi_memory.model.inbox import Candidate, Inquiry
from pi_memory.model.patch import Op, Patch
from pi_memory.model.record import Record
from pi_memory.model.scope import Scope
from pi_memory.model.wording import count
from pi_memory.retain.amend import amended
from pi_memory.text.secrets.scan import redact

T = TypeVar("T")
Choices = dict[str, Callable[[], str]]

SKIP = "Skip"
# A dialog cannot scroll, so a longer patch is shown a page at a time.
_PAGE = 5


class Stopped(Exception):
    """The person closed the dialog."""


def open_patches(engine: Engine) -> list[Patch]:
    """Each with the ops that are still to be decided."""
    store, found = engine.store, []
    for status in (PatchStatus.PROPOSED, PatchStatus.PARTIALLY_APPLIED):
        for patch in map(store.patches.with_ops, store.patches.all(engine.place, status=status)):
            # An op on a candidate that has been settled since has nothing left to do.
            live = {None, *(it.id for it in store.candidates.pending(engine.place))}
            ops = [it for it in patch.ops if it.status is OpStatus.PENDING]
            if ops := [it for it in ops if it.candidate_id in live]:
                found.append(replace(patch, ops=tuple(ops)))
    return found


class Review:
    """Each walk says whether there was anything to ask about."""

    def __init__(self, engine: Engine, person: Person, channel: str) -> None:
        self._engine = engine
        self._person = person
        self._by = channel
        self._done: list[str] = []
        self._stopped = False

    def everything(self) -> bool:
        walked = [self.candidates(), self.patches(), self.conflicts()]
        return any(walked)

    def candidates(self) -> bool:
        return self._walk(
            self._engine.store.candidates.pending(self._engine.place), self._candidate
        )

    def patches(self, prefix: str | None = None) -> bool:
        wanted = prefix and self._engine.store.patches.find(prefix).id
        found = [it for it in open_patches(self._engine) if wanted in (None, it.id)]
        return self._walk(found, self._patch)

    def conflicts(self) -> bool:
        inquiries = self._engine.store.inquiries.all(self._engine.place, status=InquiryStatus.OPEN)
        pairs = [it for it in inquiries if it.conflict and len(it.record_ids) == 2]
        return self._walk(pairs, self._conflict)

    def summary(self) -> str:
        return "\n".join(self._done) or "Nothing was changed."

    def _walk(self, items: Sequence[T], visit: Callable[[T, str], None]) -> bool:
        for number, item in enumerate(items, 1):
            if self._stopped:
                break
            try:
                visit(item, f"{number} of {len(items)}")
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
        if chosen != SKIP and (done := choices[chosen]()):
            self._done.append(done)

    def _candidate(self, candidate: Candidate, place: str, problem: str = "") -> None:
        engine = self._engine
        (op,), found = curate.promotions(engine, [candidate]), match(engine, candidate)
        rival = engine.store.records.get(op.record_id or found.record_id or "")
        evidence = engine.store.evidence.get_many(candidate.evidence_ids).values()
        facts = [traits(candidate), *(f"evidence: {evidence_line(it)}" for it in evidence)]
        choices: Choices = {}
        if op.kind is not OpKind.REJECT_CANDIDATE:
            choices["Approve"] = lambda: self._approve(op)
        if rival and op.kind is OpKind.SUPERSEDE:
            facts.append(f"replaces {rival.id}: {rival.text}")
        elif rival and found.kind is not MatchKind.NEW:
            verb = "contradict" if found.kind is MatchKind.CONFLICT else "repeat"
            facts.append(f"may {verb} {rival.id}: {rival.text}")
            if op.kind is OpKind.ADD and candidate.scope.covers(rival.scope):
                (swap,) = curate.promotions(engine, [replace(candidate, replaces=rival.id)])
                choices[f"Approve in place of {rival.id}"] = lambda: self._approve(swap)
        choices["Edit"] = lambda: self._edit(candidate, place)
        if candidate.scope.project:
            wide = replace(candidate.scope, project=None)
            choices["Make it global"] = lambda: self._again(candidate, place, scope=wide)
        choices["Reject"] = lambda: self._reject(candidate)
        facts += [*candidate.concerns, *filter(None, [problem])]
        rows = [[candidate.text], *([fact] for fact in facts)]
        self._ask([f"Candidate {place}: {candidate.id}", Table(rows, indent=2)], choices)

    def _edit(self, candidate: Candidate, place: str) -> str:
        return self._again(candidate, place, text=self._person.ask("Reword it", candidate.text))

    def _again(
        self, candidate: Candidate, place: str, text: str | None = None, scope: Scope | None = None
    ) -> str:
        """Show it as changed, since it may now resemble another record. Nothing is stored yet."""
        try:
            changed, problem = amended(self._engine, candidate, text=text, scope=scope), ""
        except PiMemoryError as error:
            changed, problem = candidate, str(error)
        self._candidate(changed, place, problem)
        return ""

    def _approve(self, op: Op) -> str:
        patch = commit(self._engine, "approve", "Approve 1 candidate", [op], by=self._by)
        made = op.record.id if op.record else op.replacement_id or op.record_id
        warning = " Both are only warnings until you settle their conflict."
        return f"Approved as {made}, by {patch.id}.{warning if op.conflicts_with else ''}"

    def _reject(self, candidate: Candidate) -> str:
        patch = curate.reject(self._engine, [candidate], by=self._by)
        return f"Rejected {candidate.id}, by {patch.id}."

    def _patch(self, patch: Patch, place: str) -> None:
        for start in range(0, len(patch.ops), _PAGE):
            page = replace(patch, ops=patch.ops[start : start + _PAGE])
            choices: Choices = {"Apply": partial(self._apply, page)}
            if len(page.ops) > 1:
                choices["Decide one by one"] = partial(self._each, page)
            choices["Reject what is left"] = lambda: self._drop(patch)
            title = f"Patch {place}: {patch.id}, {patch.summary} ({count(len(patch.ops), 'op')})"
            self._ask([title, *self._lines(page)], choices)
            if all(it.id != patch.id for it in open_patches(self._engine)):
                return

    def _each(self, patch: Patch) -> str:
        for op in patch.ops:
            one = replace(patch, ops=(op,))
            self._ask(self._lines(one), {"Apply": partial(self._apply, one)})
        return ""

    def _lines(self, patch: Patch) -> list[Line]:
        return [line for change in changes_of(self._engine, patch) for line in change_lines(change)]

    def _apply(self, patch: Patch) -> str:
        chosen = {op.position for op in patch.ops}
        result = apply_patch(self._engine, patch.id, by=self._by, only=chosen)
        problems = [op.problem for op in result.ops if op.position in chosen and op.problem]
        applied = f"Applied {count(len(chosen) - len(problems), 'op')} of {patch.id}."
        return " ".join((applied, *problems))

    def _drop(self, patch: Patch) -> str:
        return f"Rejected {reject_patch(self._engine, patch.id).id}."

    def _conflict(self, inquiry: Inquiry, place: str) -> None:
        engine = self._engine
        sides = [it for it in map(engine.store.records.get, inquiry.record_ids) if it]
        if len(sides) != 2 or not all(it.is_current for it in sides):
            return

        def keep(winner: Record, loser: Record) -> str:
            patch = revise.supersede(engine, loser, winner, by=self._by)
            return f"{winner.id} supersedes {loser.id}, by {patch.id}."

        def keep_both() -> str:
            settle_inquiry(engine, inquiry.id, InquiryStatus.WITHDRAWN)
            return f"{sides[0].id} and {sides[1].id} both hold."

        choices: Choices = {
            f"Keep {winner.id}": partial(keep, winner, loser)
            for winner, loser in (sides, sides[::-1])
            # One project's record cannot retire a global one everywhere.
            if loser.scope.project or not winner.scope.project
        }
        rows = [(it.id, f"{it.updated_at:%Y-%m-%d}", it.text) for it in sides]
        self._ask([f"Conflict {place}", Table(rows, indent=2)], choices | {"Both hold": keep_both})

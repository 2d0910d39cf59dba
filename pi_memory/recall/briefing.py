"""What a conversation starts with: the standing records, and then the taught ones."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from pi_memory.engine import Engine
from pi_memory.model.enums import BlockMode
from pi_memory.model.recall import Block, Request, Scores, Tier
from pi_memory.model.record import Record
from pi_memory.model.values import batches
from pi_memory.recall.block import Layout
from pi_memory.recall.filters import STALE, Drop
from pi_memory.recall.pipeline import IN_CONTEXT, OVER_BUDGET, Run
from pi_memory.recall.sayings import sayings_of
from pi_memory.store.taught import reasserted, taught_seqs
from pi_memory.text.terms import terms

# Once this many have not fitted, the rest are counted without being read.
_MISFITS = 50
_READ_AT_ONCE = 100

NOT_TAUGHT = Drop("briefing", "not_taught", "It was imported, so it waits for a prompt about it.")
_CONTESTED = Drop(
    "briefing", "contested", "It is contested, so only a prompt gets it, as a warning."
)


class Briefing(Run):
    """No prompt and no clock plays a part in its words, and it loads no model."""

    threshold = 0.0
    semantic = False

    def __init__(self, engine: Engine, request: Request) -> None:
        super().__init__(engine, request)
        self.occasion = "conversation"
        if request.budget is None:
            self.budget = engine.policy.recall.briefing_budget
        self._unread = 0

    def block(self) -> Block:
        if self.mode is not BlockMode.SCOPED:
            return Block()
        layout = Layout(self.budget)
        for record in self._standing():
            self._add(layout, record, Tier.STANDING)
        for read, record in enumerate(self._taught(), 1):
            self._add(layout, record, Tier.TAUGHT)
            if layout.left_out >= _MISFITS:
                self._unread = len(self._order) - read
                break
        block = layout.block(self._unread)
        return block if block.entries or not self.request.in_context else Block()

    def score(self, _record: Record) -> Scores | None:
        return None

    def passed_over(self, record: Record, _scores: Scores | None) -> Drop:
        [seq] = self.engine.store.records.seqs([record.id]).values()
        unread = OVER_BUDGET if seq in self._order else NOT_TAUGHT
        return self._held_back(record) or unread

    def unseen(self, number: int) -> Counter[str]:
        explained = (it for it in self.items.values() if it.drop is OVER_BUDGET and not it.tier)
        unread = self._unread - sum(1 for _ in explained)
        return Counter({OVER_BUDGET.reason: unread, NOT_TAUGHT.reason: number - unread})

    def _add(self, layout: Layout, record: Record, tier: Tier) -> None:
        if not self._passes(record):
            return
        item = self.items[record.id]
        if drop := self._held_back(record) or self._repeated(record):
            item.drop = drop
            return
        cautions = [it for it in self.filters.remarks(record, self._given) if it != STALE]
        # Nobody has disowned either side of a conflict, and no prompt may ever bring them.
        tier = Tier.WARNING if self.filters.rivals(record) else tier
        self._place(layout, item, tier, record.worded([*_occasion(record), *cautions]))
        if record.id in self.request.in_context:
            layout.withdraw(record.id)
            item.drop = IN_CONTEXT

    def _held_back(self, record: Record) -> Drop | None:
        if self.filters.disowned(record) or self.filters.contested_twins(record):
            return _CONTESTED
        if self.filters.on_its_paths(record.scope):
            return None
        paths = ", ".join(record.scope.paths)
        return Drop("briefing", "waits_for_path", f"It comes when the work reaches {paths}.")

    def _taught(self) -> Iterator[Record]:
        for seqs in batches(self._order, _READ_AT_ONCE):
            found = self.engine.store.records.at(seqs)
            self.filters.prepare(found.values())
            yield from (found[seq] for seq in seqs)

    @cached_property
    def _order(self) -> list[int]:
        """The seqs of the taught records, the most repeated first."""
        store = self.engine.store
        seqs, records = taught_seqs(store, self.place), reasserted(store, self.place)
        sayings = sayings_of(self.engine, records.values())
        said = {seq: sayings[it.id] for seq, it in records.items() if not it.is_standing}
        # What was imported is taught once the person has said it too.
        seqs += sorted({seq for seq in said if said[seq].restated}.difference(seqs), reverse=True)
        again = {seq: it.again for seq, it in said.items() if it.again}
        return sorted(seqs, key=lambda seq: -again.get(seq, 0)) if again else seqs


def _occasion(record: Record) -> list[str]:
    """Away from its cue, "Run the smoke test first" would read as an order for every task."""
    cues = record.applies_when
    if not cues or any(set(terms(cue)) <= set(terms(record.text)) for cue in cues):
        return []
    return [f"when {', '.join(cues)}"]


def run_of(engine: Engine, request: Request) -> Run:
    return (Briefing if request.briefing else Run)(engine, request)

"""The one pipeline: filter, rank, choose. Blocks, X-ray and search are views of a run of it."""

from collections import Counter
from collections.abc import Container
from functools import cached_property

from msgspec import Struct
from msgspec.structs import asdict, replace

from pi_memory.engine import Engine
from pi_memory.model.enums import BlockMode, Layer, MatchKind, Status
from pi_memory.model.errors import BadUsage
from pi_memory.model.inbox import Candidate
from pi_memory.model.limits import QUERY_CHARS, check_length
from pi_memory.model.recall import (
    WARNED,
    Block,
    BlockEntry,
    Hit,
    Remote,
    Request,
    Scores,
    Tier,
    Trace,
)
from pi_memory.model.record import Record
from pi_memory.recall.action import action_of
from pi_memory.recall.block import Layout, rendered
from pi_memory.recall.cue_matcher import CueMatcher
from pi_memory.recall.filters import Drop, Filters
from pi_memory.recall.ranking.ranker import Ranker
from pi_memory.text import wrapper
from pi_memory.text.normalise import normalise
from pi_memory.text.secrets.scan import redact

# These take the place of a record that is too long for the budget, and X-ray shows them.
_RUNNERS_UP = 7
_LIVE_CANDIDATES = 200
NEAR_MISSES = 25

_UNCUED = "It names neither the command nor the file, and none of its cues is met."
OVER_BUDGET = Drop("budget", "over_budget", "The token budget was used up.")
IN_CONTEXT = Drop("context", "already_in_context", "The model has it already.")
_UNREACHED = Drop("rank", "outranked", "Others matched the prompt better.")


class Considered(Struct):
    """Something that a run looked at, and what became of it."""

    subject: Record | Candidate | Remote
    scores: Scores | None = None
    tier: Tier | None = None
    drop: Drop | None = None


class Run:
    """Use within `store.read()`. It writes nothing."""

    def __init__(self, engine: Engine, request: Request) -> None:
        check_length(request.query, QUERY_CHARS, "query")
        self.engine = engine
        self.place = place = engine.place
        self._action = None
        if request.tool_inputs:
            self._action = action = action_of(request.tool_inputs, place.root, place.cwd)
            request = replace(request, query=action.text, paths=action.paths)
        self.request = request
        self.for_action = bool(request.tool_inputs)
        self.occasion = "action" if self.for_action else "prompt"
        self.mode = request.block_mode or engine.policy.recall.mode
        self.budget = engine.policy.recall.budget if request.budget is None else request.budget
        if self.budget < 0:
            raise BadUsage("A budget is a number of tokens, from 0 up. Give one.")
        self.filters = Filters(engine, self.place, request)
        self.items: dict[str, Considered] = {}
        self._first_to_say: dict[str, str] = {}
        # What the model has, with this block as far as it is laid out.
        self._given = set(request.in_context)

    @cached_property
    def ranker(self) -> Ranker | CueMatcher:
        if self._action:
            return CueMatcher(self.engine, self.place, self._action, self.request.in_context)
        return Ranker(self.engine, self.place, self.request)

    @property
    def threshold(self) -> float:
        return self.ranker.threshold

    @property
    def semantic(self) -> bool:
        return self.ranker.semantic

    def rank(self, wanted: int) -> list[tuple[Record, Scores]]:
        """The eligible records that match at all, best first."""
        if not self.request.query.strip():
            return []
        found = self.ranker.best(wanted, self._eligible_now)
        earlier = filter(self._passes, self._as_they_were())
        found += [(record, self.ranker.score_apart(record)) for record in earlier]
        for record, scores in found:
            self.items[record.id].scores = scores
        matching = (it for it in found if it[1].semantic is not None or it[1].total > 0)
        return sorted(matching, key=lambda it: -it[1].total)

    def block(self) -> Block:
        """What stands whatever is asked comes with prompts, so an action's block has none of it."""
        if self.mode is not BlockMode.SCOPED:
            return Block() if self.for_action else self._without_records()
        layout = Layout(self.budget)
        settled = set() if self.for_action else self._add_standing(layout)
        self._add_relevant(layout, settled)
        self._add_unreviewed(layout)
        self._add_remote(layout)
        block = layout.block()
        return Block() if self.for_action and not block.entries else block

    def below_threshold(self, scores: Scores) -> Drop | None:
        least = self.ranker.threshold + scores.margin
        if scores.total >= least:
            return None
        why = ", which an imported line needs to stand out from the rest" if scores.margin else ""
        detail = f"Its score, {scores.total:.2f}, is under {least:.2f}{why}."
        return Drop("threshold", "below_threshold", _UNCUED if self.for_action else detail)

    def drop(self, record: Record) -> Drop | None:
        return self.filters.drop(record) or self.filters.host_has(record)

    def score(self, record: Record) -> Scores | None:
        return self.ranker.score(record)

    def passed_over(self, _record: Record, scores: Scores | None) -> Drop:
        """Why a record that no filter drops was never reached."""
        return (scores and self.below_threshold(scores)) or _UNREACHED

    def unseen(self, number: int) -> Counter[str]:
        """The reasons for so many records that were never loaded. None beats the last that was."""
        ranked = [item.scores for item in self.items.values() if isinstance(item.subject, Record)]
        last = min(filter(None, ranked), key=lambda scores: scores.total, default=None)
        outranked = last and not self.below_threshold(last)
        return Counter({_UNREACHED.reason if outranked else "below_threshold": number})

    def trace(self) -> Trace:
        """Once `block` has run."""
        scores = {id_: round(it.scores.total, 4) for id_, it in self.items.items() if it.scores}
        drops = {id_: it.drop for id_, it in self.items.items() if it.drop}
        nearest = sorted(drops, key=lambda id_: -scores.get(id_, self.threshold))[:NEAR_MISSES]
        return Trace(
            mode=self.mode,
            threshold=round(self.threshold, 4),
            semantic=self.semantic,
            budget=self.budget,
            excluded={id_: (drops[id_].step, drops[id_].reason) for id_ in nearest},
            scores={id_: it for id_, it in scores.items() if id_ in nearest or id_ not in drops},
        )

    def _standing(self) -> list[Record]:
        """The prompt plays no part in their order."""
        standing = self.engine.store.records.standing(self.place)
        standing.sort(key=lambda it: (it.layer is Layer.L1, it.confidence, it.created_at))
        return standing[::-1]

    def _add_standing(self, layout: Layout) -> set[str]:
        """Returns the ids that need not compete."""
        settled = set()
        for record in self._standing():
            if not self._passes(record) or self.filters.contested(record):
                continue
            if self.filters.on_its_paths(record.scope):
                item = self.items[record.id]
                if drop := self._repeated(record):
                    item.drop = drop
                    continue
                if self._place(layout, item, Tier.STANDING, self._worded(record), share=0.5):
                    settled.add(record.id)
                if record.id in self.request.in_context:
                    layout.withdraw(record.id)
                    item.drop = IN_CONTEXT
        return settled

    def _add_relevant(self, layout: Layout, settled: set[str]) -> None:
        most, chosen = self.engine.policy.recall.max_records, 0
        ranked = self.rank(most + len(settled) + _RUNNERS_UP)
        relevant = {record.id for record, scores in ranked if not self.below_threshold(scores)}
        for record, scores in ranked:
            item = self.items[record.id]
            if record.id in settled:
                continue
            if drop := self.below_threshold(scores) or self._repeated(record, relevant):
                item.drop = item.drop or drop
            elif chosen >= most:
                item.drop = item.drop or _outranked(most)
            elif self._is_held(record):
                # A prompt is well served by what the model has. An action has its own records.
                item.drop, chosen = IN_CONTEXT, chosen + (not self.for_action)
            else:
                tier = Tier.WARNING if self.filters.contested(record) else Tier.RELEVANT
                chosen += self._place(layout, item, tier, self._worded(record))

    def _is_held(self, record: Record) -> bool:
        """What the model has as a rule is sent again once it is in doubt."""
        held = self.request.in_context
        in_doubt = not self.for_action and self.filters.contested(record)
        return record.id in held and (not in_doubt or WARNED + record.id in held)

    def _add_unreviewed(self, layout: Layout) -> None:
        most, chosen = self.engine.policy.recall.max_unreviewed, 0
        live = self.engine.store.candidates.live(self.place, _LIVE_CANDIDATES)
        # A candidate is found by all that it says, and shown in the user's words if need be.
        scored = [
            (it.as_recalled, self.ranker.score_apart(it, vector))
            for it, vector in live
            if not it.retires
        ]
        # Two candidates may rest on the same words.
        first: dict[str, str] = {}
        for candidate, scores in sorted(scored, key=lambda it: -it[1].total):
            item = self.items[candidate.id] = Considered(candidate, scores, Tier.UNREVIEWED)
            # A warning that a rule was taken back is of little use without the new one.
            old = self.items.get(candidate.replaces or "") if candidate.disputes else None
            weak = None if old and old.drop is None else self.below_threshold(scores)
            item.drop = (
                self.filters.out_of_scope(candidate.scope)
                # Most tool calls call up none, and need not pay for the other filters.
                or (weak if self.for_action else None)
                or self.filters.overtaken(candidate)
                or self.filters.excepted(candidate)
                or weak
                or self.filters.host_has(candidate)
                or _same_words(first.setdefault(normalise(candidate.text), candidate.id), candidate)
                or (_outranked(most) if chosen >= most else None)
                or (IN_CONTEXT if candidate.id in self.request.in_context else None)
            )
            if item.drop is None:
                disputes = candidate.match.kind is MatchKind.CONFLICT
                rival = candidate.replaces if candidate.disputes else candidate.match.record_id
                cautions = [f"may replace {rival}"] if disputes or candidate.disputes else []
                text = candidate.worded(cautions, candidate.created_at)
                chosen += self._place(layout, item, Tier.UNREVIEWED, text)

    def _add_remote(self, layout: Layout) -> None:
        said = {normalise(item.subject.text) for item in self.items.values() if item.drop is None}
        for remote in self.request.remote:
            item = self.items[remote.id] = Considered(remote, tier=Tier.REMOTE)
            item.drop = self._unfit(remote, said)
            if item.drop is None:
                said.add(normalise(remote.text))
                self._place(layout, item, Tier.REMOTE, remote.text)

    def _unfit(self, remote: Remote, said: set[str]) -> Drop | None:
        if not normalise(remote.text) or wrapper.strip_recalled(remote.text) != remote.text:
            return Drop("remote", "recall_artifact", "It is blank, or an earlier recall block.")
        if self.engine.tombstones.blocking(remote.text, self.place.scope):
            return Drop("tombstone", "tombstoned", "It was forgotten here.")
        known = self.engine.store.records.saying([remote.text])
        if normalise(remote.text) in said or any(it.scope.meets(self.place.scope) for it in known):
            return Drop("remote", "duplicate", "This store knows the same statement.")
        return IN_CONTEXT if remote.id in self.request.in_context else None

    def _without_records(self) -> Block:
        store, lines = self.engine.store, [wrapper.POLICY]
        if self.mode is BlockMode.WAKEUP:
            active = store.records.count(self.place, status=Status.ACTIVE)
            lines.append(wrapper.COUNTS.format(active, store.candidates.waiting(self.place)[0]))
        block = rendered((), lead=lines)
        return block if block.tokens <= self.budget else Block()

    def _place(
        self, layout: Layout, item: Considered, tier: Tier, text: str, share: float = 1.0
    ) -> bool:
        subject = item.subject
        entry = BlockEntry(
            id=subject.id,
            tier=tier,
            text=wrapper.inert(redact(text)),
            reason=item.scores.cues[0] if self.for_action and item.scores else tier.value,
            version=subject.version if isinstance(subject, Record) else 0,
        )
        fits = layout.add(entry, share)
        item.tier, item.drop = tier, None if fits else OVER_BUDGET
        if fits:
            self._given.add(subject.id)
        return fits

    def _repeated(self, record: Record, relevant: Container[str] = ()) -> Drop | None:
        """A project's record and a global one can differ in nothing but their ids and dates."""
        if twins := [id_ for id_ in self.filters.contested_twins(record) if id_ in relevant]:
            return Drop("rank", "duplicate", f"{twins[0]} says the same, and is contested.")
        said = wrapper.inert(record.worded(self.filters.cautions(record)))
        first = self._first_to_say.setdefault(said, record.id)
        return None if first == record.id else Drop("rank", "duplicate", f"{first} says the same.")

    def _worded(self, record: Record) -> str:
        return record.worded(self.filters.remarks(record, self._given), record.updated_at)

    def _passes(self, record: Record) -> bool:
        drop = self.drop(record)
        self.items.setdefault(record.id, Considered(record, drop=drop))
        return drop is None

    def _eligible_now(self, record: Record) -> bool:
        as_of = self.request.as_of
        return (not as_of or record.updated_at <= as_of) and self._passes(record)

    def _as_they_were(self) -> list[Record]:
        """The indexes know today's text, so what has changed since the date is scored apart."""
        store, as_of = self.engine.store, self.request.as_of
        if as_of is None:
            return []
        changed = (record.id for record in store.records.changed_since(self.place, as_of))
        then = store.ledger.as_of(changed, as_of)
        today = store.records.get_many(then)
        return [it for it in then.values() if it and today[it.id].status is not Status.DELETED]


def _same_words(first_id: str, candidate: Candidate) -> Drop | None:
    same = Drop("status", "duplicate", f"{first_id} says this already.")
    return None if first_id == candidate.id else same


def _outranked(most: int) -> Drop:
    return Drop("rank", "outranked", f"The block takes the best {most}, and others scored higher.")


def search(engine: Engine, request: Request, limit: int) -> list[Hit]:
    """The pipeline without its threshold and budget."""
    if limit < 0:
        raise BadUsage("A limit is a number of results, from 0 up. Give one.")
    with engine.store.read():
        run = Run(engine, request)
        found = run.rank(min(limit, 10**9))[:limit]
        ids = {record.id for record, _ in found}
        return [
            Hit(
                **asdict(record),
                score=round(scores.total, 4),
                cautions=run.filters.remarks(record, ids),
            )
            for record, scores in found
        ]

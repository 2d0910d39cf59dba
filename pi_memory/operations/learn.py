"""Has a model read the stored turns, and proposes what the user keeps telling their agent."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.files import locked
from pi_memory.learn import programs
from pi_memory.learn.findings import Taken, take
from pi_memory.learn.known import Topic
from pi_memory.learn.passages import Passage, batches, unread_turns
from pi_memory.learn.prompt import Prompt, prompt_for
from pi_memory.learn.reply import BadReply, findings_in
from pi_memory.model.enums import CandidateStatus
from pi_memory.model.errors import ModelUnavailable, NotFound
from pi_memory.model.evidence import Evidence
from pi_memory.model.wording import count
from pi_memory.operations.deferred import catch_up
from pi_memory.retain.repeats import times_said
from pi_memory.store.readings import Reading
from pi_memory.text.tokens import count_tokens

# Given instructions and a text, returns the model's answer.
Complete = Callable[[str, str], str]

BATCH_TOKENS = 16_000
# After so many batches in a row without an answer, more would only cost time and money.
_FAILURES = 3


@dataclass(frozen=True)
class Reader:
    name: str
    complete: Complete


class Quoted(Struct, frozen=True, kw_only=True):
    text: str
    conversation: str | None
    # The turn's id here, and in its source.
    turn: str | None
    turn_id: str | None
    time: datetime | None


class Lesson(Struct, frozen=True, kw_only=True):
    """A candidate or a record, and where the user said it."""

    id: str
    text: str
    conversations: int
    quotes: tuple[Quoted, ...]
    # This run proposed it.
    new: bool


class Learned(Struct, kw_only=True):
    applied: bool
    # Who reads the turns. None if no agent program is installed.
    reader: str | None
    # The user's turns that were read, or would be, and an estimate of all that is sent for them.
    turns: int = 0
    conversations: int = 0
    tokens: int = 0
    requests: int = 0
    # The most repeated first.
    candidates: list[Lesson] = []
    # The records that were said again.
    repeats: list[Lesson] = []
    false_quotes: int = 0
    # The turns that are left for the next run, and why.
    unread: int = 0
    problems: list[str] = []


def reader_for(
    engine: Engine, host: str | None, command: str | None, seconds: int
) -> Reader | None:
    """By default, the installed agent to which most of the unread turns were said."""
    if command:
        ask = programs.shell_command(command, engine.checkout.cwd, seconds)
        return Reader(f"the command `{command}`", ask)
    if host is None:
        sources = Counter(
            it.source for it in engine.store.readings.unread(engine.place, None, None)
        )
        host = programs.installed([*dict(sources.most_common()), *programs.PROGRAMS])
    if host is None:
        return None
    return Reader(f"{host} (`{programs.PROGRAMS[host]}`)", programs.Agent(host, seconds))


def learn(
    engine: Engine,
    reader: Reader | None,
    *,
    since: datetime | None = None,
    only: str | None = None,
    tokens: int = BATCH_TOKENS,
    apply: bool = False,
) -> Learned:
    """`only` keeps it to one conversation, and `tokens` is the size of a batch."""
    run = _Run(
        engine, Learned(applied=apply, reader=reader.name if reader else None), since, only, tokens
    )
    # A pause or a withdrawal that met a locked store has to hold before anything is sent.
    catch_up(engine)
    if not apply:
        return run.estimate()
    if reader is None:
        raise NotFound(
            "None of `claude`, `codex` and `pi` is on PATH. Install one, or give --command."
        )
    with locked(engine.home / f"learn-{engine.place.project}", 0, "learning from this project"):
        return run.read(reader)


@dataclass
class _Run:
    engine: Engine
    result: Learned
    since: datetime | None
    only: str | None
    tokens: int

    def __post_init__(self) -> None:
        self._conversations: set[str] = set()

    def estimate(self) -> Learned:
        unread = unread_turns(self.engine, self.since, self.only)
        with self.engine.progress("Counting", len(unread)) as advance:
            for batch in batches(self.engine, unread, self.tokens):
                self._prompt(batch)
                self._count(batch)
                advance(len(batch))
        return self.result

    def read(self, reader: Reader) -> Learned:
        engine, result, taken = self.engine, self.result, Taken()
        unread = unread_turns(engine, self.since, self.only)
        total = len(unread)
        failures: list[BadReply | ModelUnavailable] = []
        in_a_row = 0
        self._tell(total > 0, f"Sending {count(total, 'turn')} to {reader.name}.")
        with engine.progress("Learning", total) as advance:
            for batch in batches(engine, unread, self.tokens):
                try:
                    self._read_batch(reader, batch, taken)
                    in_a_row = 0
                except (BadReply, ModelUnavailable) as error:
                    failures.append(error)
                    if (in_a_row := in_a_row + 1) == _FAILURES:
                        break
                advance(len(batch))
                found = count(len(taken.added), "new candidate")
                self._tell(not in_a_row, f"Read {result.turns:,} of {total:,} turns: {found}.")
        if failures and not result.turns:
            step = "Nothing was stored, and the turns are still unread. Check it, then try again."
            raise type(failures[-1])(f"{failures[-1]} {step}")
        result.unread = total - result.turns if failures else 0
        result.problems = list(dict.fromkeys(map(str, failures)))
        return self._with_lessons(taken)

    def _read_batch(self, reader: Reader, batch: Sequence[Passage], taken: Taken) -> None:
        engine, prompt = self.engine, self._prompt(batch)
        try:
            findings = findings_in(reader.complete(prompt.instructions, prompt.material))
        except BadReply:
            # Halves next time, so that a turn which derails the model cannot hold up the others.
            half = (len(batch) + 1) // 2
            readings = (Reading(turn=it.turn.id, done=False, batch_turns=half) for it in batch)
            with engine.write():
                engine.store.readings.save(engine.place, readings)
            raise
        take(engine, prompt, batch, findings, taken)
        self._count(batch)

    def _prompt(self, batch: Sequence[Passage]) -> Prompt:
        prompt = prompt_for(self.engine, batch, self.tokens, self.since, alone=bool(self.only))
        self.result.requests += 1
        self.result.tokens += count_tokens(prompt.text)
        return prompt

    def _count(self, batch: Sequence[Passage]) -> None:
        self._conversations.update(passage.turn.conversation for passage in batch)
        self.result.turns += len(batch)
        self.result.conversations = len(self._conversations)

    def _tell(self, due: bool, line: str) -> None:
        # Within a conversation, notices go to the log of faults.
        if due and not self.only:
            self.engine.notify(line)

    def _with_lessons(self, taken: Taken) -> Learned:
        store, result = self.engine.store, self.result
        result.candidates = _ranked(
            self._lesson(
                it, filter(None, map(store.evidence.get, it.evidence_ids)), it.id in taken.added
            )
            for it in store.candidates.get_many(taken.candidates).values()
            if it.status is CandidateStatus.NEW
        )
        result.repeats = _ranked(
            self._lesson(it, taken.repeats[it.id], False)
            for it in store.records.get_many(taken.repeats).values()
            if it.is_current
        )
        result.false_quotes = taken.false_quotes
        return result

    def _lesson(self, topic: Topic, evidence: Iterable[Evidence], new: bool) -> Lesson:
        said = {item.turn: item for item in evidence if item.turn and item.excerpt}
        turns = {turn.id: turn for turn in self.engine.store.turns.with_ids(said)}
        quotes = [
            Quoted(
                text=item.excerpt,
                conversation=item.conversation,
                turn=id_,
                turn_id=turns[id_].turn_id if id_ in turns else None,
                time=turns[id_].time if id_ in turns else None,
            )
            for id_, item in said.items()
        ]
        quotes.sort(key=lambda quote: quote.time.timestamp() if quote.time else 0)
        conversations = times_said(self.engine, topic)
        return Lesson(
            id=topic.id, text=topic.text, conversations=conversations, quotes=tuple(quotes), new=new
        )


def _ranked(lessons: Iterable[Lesson]) -> list[Lesson]:
    return sorted(lessons, key=lambda it: (-it.conversations, -len(it.quotes), it.text))

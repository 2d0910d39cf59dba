"""Chooses what of the stored turns a model may read, and deals it out in batches."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from pi_memory.engine import Engine
from pi_memory.model import values
from pi_memory.model.turn import StoredTurn
from pi_memory.retain.capture.arrivals import LEFT_OUT
from pi_memory.retain.capture.statements import own_sentences
from pi_memory.retain.capture.turns import off_record
from pi_memory.store.readings import Unread
from pi_memory.text.secrets.turns import redact_turn
from pi_memory.text.tokens import count_tokens
from pi_memory.text.wrapper import inert

# A model that is given more at once overlooks more.
_BATCH_TURNS = 120
_SAID_CHARS = 4_000
_BEFORE_CHARS = 300
_NOTED_TURNS = 100


class Passage(Struct, frozen=True):
    """A user's turn, redacted, and what the model is shown of it."""

    turn: StoredTurn
    said: str
    before: str = ""

    @property
    def tokens(self) -> int:
        return count_tokens(f"{self.before}\n{self.said}")


def unread_turns(engine: Engine, since: datetime | None, only: str | None) -> list[Unread]:
    """Those that may be sent, and hold words of the user's own."""
    found = []
    for some in values.batches(engine.store.readings.unread(engine.place, since, only)):
        turns = on_record(engine, (it.turn for it in some))
        found += [it for it in some if it.turn in turns and own_sentences(turns[it.turn].text)]
    return found


def batches(engine: Engine, unread: Sequence[Unread], tokens: int) -> Iterator[list[Passage]]:
    """Each is read from the store when it is due, so what was erased meanwhile is not sent."""
    position = 0
    while position < len(unread):
        batch, position = _next_batch(engine, unread, position, tokens)
        if batch:
            yield batch


def noted(engine: Engine, since: datetime | None, tokens: int) -> list[Passage]:
    """The sentences that were put aside as possible habits. The latest get the room."""
    numbers = engine.store.readings.noted(engine.place, _NOTED_TURNS)
    turns, found = on_record(engine, numbers), []
    for turn in (redacted(engine, turns[id_]) for id_ in numbers if id_ in turns):
        own = enumerate(own_sentences(turn.text))
        said = _shown(
            turn.text, [sentence for number, sentence in own if number in numbers[turn.id]]
        )
        if said and not (since and (turn.time or turn.created_at) < since):
            found.append(Passage(turn, said))
            if (tokens := tokens - found[-1].tokens) < 0:
                return found[:-1]
    return found


def on_record(engine: Engine, ids: Iterable[str]) -> dict[str, StoredTurn]:
    """Those of these turns that are still kept, were typed, and lie in no pause."""
    store, shelf, kept_since = engine.store, engine.place.scope.shelf, engine.turns_kept_since()
    turns = [
        turn
        for turn in store.turns.with_ids(ids)
        if (turn.profile, turn.resource, turn.project) == shelf
        if turn.text and turn.typed and not (turn.live and turn.created_at < kept_since)
    ]
    controls = store.conversations.get_many({turn.conversation for turn in turns})
    return {it.id: it for it in turns if not off_record(it.time, controls.get(it.conversation), ())}


def redacted(engine: Engine, turn: StoredTurn) -> StoredTurn:
    """Again, since an earlier release may have stored it, with less left out."""
    return replace(turn, text=redact_turn(engine.screen.clean(turn.text)))


def _next_batch(
    engine: Engine, unread: Sequence[Unread], position: int, tokens: int
) -> tuple[list[Passage], int]:
    batch: list[Passage] = []
    most = _BATCH_TURNS
    while due := unread[position : position + _BATCH_TURNS]:
        turns = on_record(engine, (id_ for it in due for id_ in (it.turn, it.before) if id_))
        for each in due:
            if passage := _passage(engine, turns.get(each.turn), turns.get(each.before or "")):
                most, tokens = min(most, each.batch_turns or most), tokens - passage.tokens
                if batch and (tokens < 0 or len(batch) >= most):
                    return batch, position
                batch.append(passage)
            position += 1
    return batch, position


def _passage(engine: Engine, turn: StoredTurn | None, before: StoredTurn | None) -> Passage | None:
    if turn is None:
        return None
    turn = redacted(engine, turn)
    if not (said := _shown(turn.text, own_sentences(turn.text))):
        return None
    context = inert(redacted(engine, before).text) if before else ""
    if len(context) > _BEFORE_CHARS:
        context = f"{LEFT_OUT} {context[-_BEFORE_CHARS:].split(' ', 1)[-1]}"
    return Passage(turn, said, context)


def _shown(text: str, sentences: Sequence[str]) -> str:
    """These sentences of the text on one line, with a mark wherever it has other words."""
    if not sentences:
        return ""
    parts, end = [], 0
    for sentence in sentences:
        start = text.find(sentence, end)
        parts += [LEFT_OUT, sentence] if start > end and text[end:start].strip() else [sentence]
        end = start + len(sentence) if start >= 0 else end
    line = inert(" ".join([*parts, LEFT_OUT] if text[end:].strip() else parts))
    half = _SAID_CHARS // 2
    return line if len(line) <= _SAID_CHARS else f"{line[:half]} {LEFT_OUT} {line[-half:]}"

"""Checks a model's quotes against the turns that it was shown."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from pi_memory.judge.support import subject_of
from pi_memory.learn.reply import Quote
from pi_memory.model.limits import TURN_CHARS
from pi_memory.model.turn import StoredTurn
from pi_memory.retain.capture.arrivals import LEFT_OUT
from pi_memory.retain.capture.quote import quoted_in
from pi_memory.text.normalise import words

# Fewer words turn up by chance, so they count only in a turn that is named or alone has them.
_TELLING_WORDS = 4


class Said(Struct, frozen=True):
    """The whole sentences that were quoted from one turn."""

    turn: StoredTurn
    sentences: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join(self.sentences)


class Quotable:
    def __init__(self, turns: Mapping[int, StoredTurn]) -> None:
        """`turns` are by the number in their labels."""
        self._turns = turns
        self._words = {number: set(words(turn.text)) for number, turn in turns.items()}

    def find(self, quote: Quote) -> list[Said]:
        """In the turn that it names, or else wherever the user typed it."""
        text = quote.text.replace(LEFT_OUT, " ... ")
        sought = words(text.replace("...", " ").replace("…", " "))
        if not subject_of(text) or len(text) > TURN_CHARS:
            return []
        if quote.turn and quote.turn in self._turns and (named := self._among([quote.turn], text)):
            return named
        found = self._among((n for n, has in self._words.items() if has.issuperset(sought)), text)
        return found if len(found) == 1 or len(sought) >= _TELLING_WORDS else []

    def _among(self, numbers: Iterable[int], quote: str) -> list[Said]:
        turns = (self._turns[number] for number in numbers)
        return [Said(it, tuple(own)) for it in turns if (own := quoted_in(it.text, quote))]


def by_turn(found: Iterable[Said]) -> list[Said]:
    """One for each turn."""
    joined: dict[str, Said] = {}
    for said in found:
        earlier = joined.get(said.turn.id, said).sentences
        joined[said.turn.id] = Said(said.turn, tuple(dict.fromkeys((*earlier, *said.sentences))))
    return list(joined.values())

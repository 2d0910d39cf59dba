"""Finds an agent's quote among what the engine itself saw the user type."""

import re
from datetime import timedelta

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.govern.evidence import new_evidence
from pi_memory.judge.support import Parts, bearing_on, has, narrowed
from pi_memory.judge.worth.signals import has_signal
from pi_memory.model.enums import Polarity, SourceKind, TrustClass
from pi_memory.model.evidence import IN_FOLDER, Evidence
from pi_memory.model.limits import WRITE_CHARS, check_length
from pi_memory.model.turn import StoredTurn
from pi_memory.retain.capture.statements import objections_in, own_sentences
from pi_memory.text.normalise import sentences, words

_RECENT = timedelta(days=1)
_TURNS_SEARCHED = 500
_GAP = re.compile(r"\s(?:\[?\.\.\.\]?|\[?…\]?)\s")


class Witnessed(Struct, frozen=True):
    """What the user said, around an agent's quote."""

    sentences: list[str]
    # No more of them than the quote needs.
    words: str
    turn: StoredTurn

    @property
    def trust_class(self) -> TrustClass:
        corrects = objections_in(self.turn.text)
        return TrustClass.USER_CORRECTION if corrects else TrustClass.DIRECT_USER_INSTRUCTION

    @property
    def asks_to_keep(self) -> bool:
        return asks_to_keep(self.turn.text)

    def evidence(self, engine: Engine) -> Evidence:
        return said_in(engine, self.turn, " ".join(self.sentences), self.trust_class)


def asks_to_keep(prompt: str) -> bool:
    """Unlike "remember to push", which is an order."""
    asking = (it for it in own_sentences(prompt) if has_signal(it, "asks_to_keep"))
    return any(not has("reminds_to", it) or has("widens", it) for it in asking)


def said_in(
    engine: Engine,
    turn: StoredTurn,
    excerpt: str,
    trust: TrustClass,
    polarity: Polarity = Polarity.SUPPORTS,
) -> Evidence:
    source = f"{turn.source} conversation {turn.conversation}".lstrip()
    folder = _folder_of(engine, turn)
    return new_evidence(
        engine,
        excerpt,
        source_kind=SourceKind.CONVERSATION,
        trust_class=trust,
        source=f"{source}{IN_FOLDER}{folder}" if folder else source,
        polarity=polarity,
        turn=turn.id,
    )


def _folder_of(engine: Engine, turn: StoredTurn) -> str:
    """The prompt's hook knows best: the agent's tools stay in the folder where the host began."""
    place, evidence = engine.place, engine.store.evidence
    if earlier := list(evidence.among("turn", [turn.id])):
        return evidence.from_row(earlier[0]).folder
    is_there = turn.live and engine.thread == turn.conversation
    if is_there and place.root in place.cwd.parents:
        return place.cwd.relative_to(place.root).as_posix()
    return ""


def witness(engine: Engine, quote: str) -> Witnessed | None:
    """Where the user lately typed it, in the engine's conversation if it has one."""
    check_length(quote, WRITE_CHARS, "quote")
    typed = engine.store.turns.typed_live(engine.place, engine.now() - _RECENT, _TURNS_SEARCHED)
    for turn in typed if words(quote) else ():
        if engine.thread in (None, turn.conversation) and (said := quoted_in(turn.text, quote)):
            return Witnessed(said, narrowed(said, quote), turn)
    return None


def quoted_in(text: str, quote: str) -> list[str]:
    """The whole sentences of a person's own that a quote is from. Empty if any of it is not there.

    The whole sentence counts: "push to main" is a true quote of "never push to main". So do a
    heading above it and a next one that takes it back.
    """
    own = own_sentences(text)
    said, numbers = Parts(own), set[int]()
    # An agent may leave something out of the middle.
    for part in (it for piece in _GAP.split(quote) for it in sentences(piece)):
        if not (sought := words(part)):
            continue
        if not (found := said.holding(sought)):
            return []
        numbers.update(found)
    numbers |= {other for number in numbers for other in bearing_on(own, number)}
    return [own[number] for number in sorted(numbers)]

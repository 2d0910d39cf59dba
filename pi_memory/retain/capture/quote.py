"""Lends an agent's write the user's trust, if the engine saw the user type what it quotes."""

import re
from datetime import timedelta

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.judge.worth.signals import has_signal
from pi_memory.model.enums import TrustClass
from pi_memory.model.limits import WRITE_CHARS, check_length
from pi_memory.retain.capture.statements import objections_in, own_sentences
from pi_memory.text.normalise import fold, normalise, sentences, words
from pi_memory.text.terms import terms

_RECENT = timedelta(days=1)
_TURNS_SEARCHED = 500
# Of each sentence's terms, this share must be the user's.
_SUPPORTED_SHARE = 0.75
# Words that an agent adds in turning a remark into a rule, and that claim nothing.
_FRAMING = """always never use using prefer avoid must instead rather user want said says project
repo repository codebase rule here run"""
_NEGATION = re.compile(
    r"\b(?:no|not|never|don'?t|doesn'?t|mustn'?t|avoid|stop|without|instead of|rather than|over)\b"
    r"|不要|禁止|别",
    re.IGNORECASE,
)
_GAP = re.compile(r"\s(?:\[?\.\.\.\]?|\[?…\]?)\s")
_CLAUSE_END = re.compile(r"[,;:!?，；。\n]|\.(?:\s|$)| - |[–—]|\bbut\b")


class Witnessed(Struct, frozen=True):
    """The whole sentences that a quote was taken from, and their turn."""

    words: str
    turn: str
    trust_class: TrustClass


def witness(engine: Engine, text: str, quote: str) -> Witnessed | None:
    """Where the user typed `quote` live, if what they said there supports `text`."""
    check_length(quote, WRITE_CHARS, "quote")
    check_length(text, WRITE_CHARS, "text")
    sought = [normalise(part) for part in sentences(quote) if words(part)]
    if not sought:
        return None
    typed = engine.store.turns.typed_live(engine.place, engine.now() - _RECENT, _TURNS_SEARCHED)
    for turn in typed:
        if engine.thread not in (None, turn.conversation):
            continue
        # The whole sentence counts: "push to main" is a true quote of "never push to main".
        own = {f" {normalise(part)} ": part for part in own_sentences(turn.text)}
        held = [next((own[it] for it in own if f" {part} " in it), None) for part in sought]
        said = list(dict.fromkeys(filter(None, held)))
        if all(held) and _supports(said, text):
            corrects = bool(objections_in(turn.text))
            trust = TrustClass.USER_CORRECTION if corrects else TrustClass.DIRECT_USER_INSTRUCTION
            return Witnessed(" ".join(said), turn.id, trust)
    return None


def quoted_in(text: str, quote: str) -> list[str]:
    """The whole sentences of a person's own that a quote is from. Empty if any of it is not there.

    The whole sentence counts: "push to main" is a true quote of "never push to main".
    """
    own = own_sentences(text)
    runs = [words(sentence) for sentence in own]
    owner = [number for number, run in enumerate(runs) for _ in run]
    said, numbers = f" {' '.join(word for run in runs for word in run)} ", set[int]()
    # An agent may leave something out of the middle.
    for part in (it for piece in _GAP.split(quote) for it in sentences(piece)):
        if not (sought := words(part)):
            continue
        if (at := said.find(f" {' '.join(sought)} ")) < 0:
            return []
        start = said.count(" ", 0, at)
        numbers.update(owner[start : start + len(sought)])
    return [own[number] for number in sorted(numbers)]


def _supports(said: list[str], text: str) -> bool:
    """Nearly all of each sentence is the user's, and it asks for nothing that they ruled out."""
    statements = [part for part in said if not has_signal(part, "question")]
    wanted, refused = _stances("\n".join(statements))
    theirs = wanted | refused
    for sentence in sentences(text):
        ours, ruled_out = _stances(sentence)
        claimed = ours | ruled_out
        if not claimed or len(claimed & theirs) < _SUPPORTED_SHARE * len(claimed):
            return False
        # A command, path or number is the part that does harm, so none may be the agent's own.
        literal = (word for word in words(sentence) if has_signal(f" {word}", "names_code"))
        if any(word not in words(" ".join(statements)) for word in literal):
            return False
        if _reverses(ours, ruled_out, wanted, refused):
            return False
    return bool(statements)


def _reverses(ours: set[str], ruled_out: set[str], wanted: set[str], refused: set[str]) -> bool:
    """Where a phrase falls in a clause varies, so one side must have changed as a whole."""
    if ours & (refused - wanted) and not ruled_out & refused:
        return True
    return bool(ruled_out & (wanted - refused) and not ruled_out & refused) or bool(
        ours & (refused - wanted) and ruled_out & (wanted - refused)
    )


def _stances(text: str) -> tuple[set[str], set[str]]:
    """The terms that come before a negation in their clause, and those that come after one."""
    framing = set(terms(_FRAMING, stop_words=True))
    wanted: set[str] = set()
    refused: set[str] = set()
    for clause in _CLAUSE_END.split(fold(text)):
        before, *after = _NEGATION.split(clause)
        wanted |= _content(before) - framing
        refused |= _content(" ".join(after)) - framing
    return wanted, refused


def _content(text: str) -> set[str]:
    # `terms` falls back on stop words when a text has nothing else, which "use" prevents.
    return set(terms(f"use {text}"))

"""Finds the messages of erased turns in a conversation, from keyed hashes and times alone.

The same words may be said twice, so a mark stands for one message: the one nearest in time. The
turns that stay and could be mistaken for an erased one get marks too, and claim their own.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec import Struct

from pi_memory.engine.screen import sanitised
from pi_memory.exchange.transcripts.content import typed_words
from pi_memory.model.turn import Role, StoredTurn
from pi_memory.retain.capture.arrivals import LEFT_OUT
from pi_memory.text.marks import FORGOTTEN
from pi_memory.text.secrets.turns import redact_turn

Message = dict[str, Any]

# How far a hook's clock for a message may be from the time in the transcript.
_SKEW_SECONDS = 600
# With less than this around its gaps, a turn is known only by its very second.
_TELLING_CHARS = 20
# Where a stored turn may lack something that was sent.
_GAP = re.compile(rf"\[redacted[^\]\s]*\]|{re.escape(FORGOTTEN)}|{re.escape(LEFT_OUT)}")


class Ends(Struct, frozen=True, array_like=True):
    """The length and hash of what comes before a turn's first gap, and after its last."""

    head_chars: int
    head: int
    tail_chars: int
    tail: int
    # So long that an import may have sent it in pieces.
    cut: bool


class TurnMark(Struct, frozen=True, array_like=True):
    """Only numbers, which no scrubbing of the queue can alter."""

    erased: bool
    by_user: bool
    digest: int
    second: int | None
    # When a live turn was captured. It was sent with that time, if its transcript came later.
    heard: int | None
    ends: Ends | None


class Said(Struct, frozen=True):
    """A message, in each form that its turn may have."""

    by_user: bool
    second: int | None
    digests: tuple[int, ...]
    texts: tuple[str, ...]


class TurnMarker:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def marks(self, erased: Sequence[StoredTurn], every: Sequence[StoredTurn]) -> list[TurnMark]:
        """Those of the erased turns and of their likes, in the order of the conversation."""
        gone = {turn.id for turn in erased}
        turns = {turn.id: turn for turn in (*every, *erased)}.values()
        marks = [self._mark(turn, turn.id in gone) for turn in turns]
        digests = {mark.digest for mark in marks if mark.erased}
        gapped = [mark for mark in marks if mark.erased and mark.ends]

        def is_alike(turn: StoredTurn, mark: TurnMark) -> bool:
            said = Said(mark.by_user, mark.second, (), (_plain(turn.text),) if gapped else ())
            return mark.digest in digests or any(self._fits(it, said) for it in gapped)

        return [mark for turn, mark in zip(turns, marks, strict=True) if is_alike(turn, mark)]

    def said(self, message: Message) -> Said | None:
        """None for what is no turn, such as a tool call."""
        if not is_said(message):
            return None
        by_user, text = message["role"] == Role.USER, str(message.get("content", ""))
        # A raw import has what the host put around the typed words.
        texts = tuple(
            {_plain(text), _plain(typed_words(text) or text)} if by_user else [_plain(text)]
        )
        return Said(by_user, _second_in(message), tuple(map(self._hash, texts)), texts)

    def pair(
        self,
        marks: Sequence[TurnMark],
        messages: Sequence[Said | None],
        *,
        imported: bool,
        from_end: bool = False,
    ) -> dict[int, int]:
        """The index of each message's mark, by the index of the message.

        Equals are paired in order: `from_end`, if these are only the latest messages.
        """
        by_digest = defaultdict(list)
        for number, mark in enumerate(marks):
            by_digest[mark.by_user, mark.digest].append(number)
        gapped = [number for number, mark in enumerate(marks) if mark.ends]

        def candidates(said: Said) -> Iterator[tuple[bool, int]]:
            yield from ((False, n) for it in said.digests for n in by_digest[said.by_user, it])
            yield from ((True, n) for n in gapped if self._fits(marks[n], said))

        order = -1 if from_end else 1
        ranked = sorted(
            (inexact, distance, number * order, index * order)
            for index, said in enumerate(messages)
            if said
            for inexact, number in candidates(said)
            # An import and a turn that was not live both have the transcript's own time.
            if (distance := _distance(marks[number], said))
            <= (0 if imported and marks[number].heard is None else _SKEW_SECONDS)
        )
        pairs: dict[int, int] = {}
        taken = set()
        for _, distance, number, index in ranked:
            ends = marks[abs(number)].ends
            if abs(index) not in pairs and (
                number not in taken or (ends and ends.cut and not distance)
            ):
                pairs[abs(index)] = abs(number)
                taken.add(number)
        return pairs

    def _mark(self, turn: StoredTurn, erased: bool) -> TurnMark:
        text = _plain(turn.text)
        head, *rest = (part.strip() for part in _GAP.split(text))
        ends = None
        if rest:
            tail = rest[-1]
            ends = Ends(len(head), self._hash(head), len(tail), self._hash(tail), LEFT_OUT in text)
        return TurnMark(
            erased=erased,
            by_user=turn.role is Role.USER,
            digest=self._hash(text),
            second=int(turn.time.timestamp()) if turn.time else None,
            heard=int(turn.created_at.timestamp()) if turn.live else None,
            ends=ends,
        )

    def _fits(self, mark: TurnMark, said: Said) -> bool:
        """Whether it is the turn with its gaps filled in."""
        ends, distance = mark.ends, _distance(mark, said)
        if not ends or mark.by_user != said.by_user or distance > _SKEW_SECONDS:
            return False
        if distance >= 1 and ends.head_chars + ends.tail_chars < _TELLING_CHARS:
            return False
        if ends.cut and not distance:
            return True
        return any(
            self._hash(text[: ends.head_chars]) == ends.head
            and self._hash(text[len(text) - ends.tail_chars :]) == ends.tail
            for text in said.texts
        )

    def _hash(self, text: str) -> int:
        data = text.encode(errors="replace")
        return int.from_bytes(hashlib.blake2b(data, key=self._key, digest_size=7).digest())


def is_said(message: Message) -> bool:
    return message.get("role") in tuple(Role)


def _plain(text: str) -> str:
    return " ".join(redact_turn(sanitised(text)).split())


def _second_in(message: Message) -> int | None:
    with suppress(ValueError):
        return int(datetime.fromisoformat(str(message.get("timestamp"))).timestamp())
    return None


def _distance(mark: TurnMark, said: Said) -> float:
    if mark.second is None or said.second is None:
        return 0 if mark.second == said.second else _SKEW_SECONDS
    distance = abs(mark.second - said.second)
    return min(distance, 0.5) if said.second == mark.heard else distance

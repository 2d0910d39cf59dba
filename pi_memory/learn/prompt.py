"""Words one request to the model, and keeps what its labels stand for."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from msgspec import Struct

from pi_memory.engine import Engine
from pi_memory.learn.known import Topic, known
from pi_memory.learn.passages import Passage, noted
from pi_memory.model.times import shown
from pi_memory.text.word_lists import listed
from pi_memory.text.wrapper import CLOSE, inert

# What is inside the recall block's tag is never retained, by a hook or from a transcript. So a
# program that does record its prompt cannot turn it into the user's words.
_OPEN = "<pi-memory learn>"
# Beside a batch's own tokens, these shares of them go to what is known and to what was noted.
_KNOWN_SHARE = 0.3
_NOTED_SHARE = 0.15


class Prompt(Struct, frozen=True, kw_only=True):
    instructions: str
    material: str
    # By the number in their labels. Those that were noted earlier follow the batch.
    passages: dict[int, Passage]
    topics: dict[int, Topic]

    @property
    def text(self) -> str:
        return whole(self.instructions, self.material)


def whole(instructions: str, material: str) -> str:
    """For a program that takes a single text."""
    return f"{_OPEN}\n{instructions}\n{material}{CLOSE}\n"


def prompt_for(
    engine: Engine, batch: Sequence[Passage], tokens: int, since: datetime | None, *, alone: bool
) -> Prompt:
    """`alone` leaves out the words of other conversations."""
    topics = dict(enumerate(known(engine, batch, int(tokens * _KNOWN_SHARE)), 1))
    earlier = [] if alone else noted(engine, since, int(tokens * _NOTED_SHARE))
    fresh, aside = dict(enumerate(batch, 1)), dict(enumerate(earlier, len(batch) + 1))
    names = dict.fromkeys(passage.turn.conversation for passage in (*batch, *earlier))
    numbers = {name: number for number, name in enumerate(names, 1)}
    wording = listed("learn")
    sections = {
        "Known": [f"[K{number}] {inert(topic.text)}" for number, topic in topics.items()],
        "Noted earlier": list(_lines(aside, numbers)),
        "Messages": list(_lines(fresh, numbers)),
        "Your reply": [wording["reply"]],
    }
    return Prompt(
        instructions=wording["instructions"],
        material="\n\n".join("\n".join((f"# {k}", *(v or ["None."]))) for k, v in sections.items()),
        passages=fresh | aside,
        topics=topics,
    )


def _lines(passages: Mapping[int, Passage], conversations: Mapping[str, int]) -> Iterator[str]:
    current = None
    for number, passage in passages.items():
        turn = passage.turn
        if turn.conversation != current:
            current, day = turn.conversation, f", {shown(turn.time)}" if turn.time else ""
            yield f"\n## Conversation {conversations[current]}{day}"
        if passage.before:
            yield f"agent: {passage.before}"
        yield f"[T{number}] user: {passage.said}"

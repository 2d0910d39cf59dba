"""A trigger on a record, which stops a tool call before it runs."""

import re
from collections.abc import Callable, Iterable
from enum import StrEnum, auto

from msgspec import Struct

from pi_memory.model.errors import BadInput
from pi_memory.model.limits import LABEL_CHARS, check_text
from pi_memory.model.prose import Stated, texts_of

MOST_GUARDS = 20

_ESCAPE = re.compile(r"\\(?:[A-Za-z][*+?]?|(\W))")


class Level(StrEnum):
    """From the mildest to the strictest."""

    REMIND = auto()
    ASK = auto()
    BLOCK = auto()

    @property
    def strictness(self) -> int:
        return list(Level).index(self)


class Guard(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """`make_guard`, in `calls/making.py`, gives one that is sure to work."""

    command: Stated[str | None] = None
    unless: Stated[str | None] = None
    edit: Stated[str | None] = None
    adds: Stated[str | None] = None
    within: Stated[str | None] = None
    level: Level = Level.REMIND

    @property
    def trigger(self) -> str:
        """What it fires on, to follow the word "before"."""
        if self.command:
            return f"running `{self.command}`" + (f" without `{self.unless}`" * bool(self.unless))
        if self.edit:
            return f"editing `{self.edit}`"
        return f"adding `{self.adds}`" + (f" to `{self.within}`" * bool(self.within))

    @property
    def wording(self) -> str:
        verb = "block" if self.level is Level.BLOCK else f"{self.level} before"
        return f"{verb} {self.trigger}"

    @property
    def readings(self) -> set[str]:
        r"""Its words, also without a pattern's escapes, as `\bann\s+lee\b` names Ann Lee."""
        texts = texts_of(self, "stated")
        return {*texts, *(_ESCAPE.sub(lambda found: found[1] or " ", it).strip() for it in texts)}

    def holds(self, is_purged: Callable[[str], bool]) -> bool:
        """With fewer words it would fire on more, so one that holds purged words goes whole."""
        return any(map(is_purged, self.readings))

    def check(self) -> None:
        """Refuse parts that make no guard. Reading a stored guard never checks it."""
        triggers = {"--command": self.command, "--edit": self.edit, "--adds": self.adds}
        given = [name for name, words in triggers.items() if words is not None]
        if not given:
            raise BadInput("A guard needs a trigger. Give --command, --edit or --adds.")
        if len(given) > 1:
            raise BadInput(
                f"A guard has one trigger, and this has {' and '.join(given)}. Drop one."
            )
        if self.unless is not None and self.command is None:
            raise BadInput("--unless goes only with --command. Leave it out.")
        if self.within is not None and self.adds is None:
            raise BadInput("--in goes only with --adds. To guard a file, give --edit.")
        for name, words in {**triggers, "--unless": self.unless, "--in": self.within}.items():
            if words is not None:
                check_text(words, LABEL_CHARS, f"guard's {name}")
                if not words.isprintable():
                    raise BadInput(
                        f"The guard's {name} holds a line break or another control character. "
                        "Write it as one plain line."
                    )


def with_guard(guards: Iterable[Guard], new: Guard) -> tuple[Guard, ...]:
    """It takes the place of one with the same trigger."""
    return tuple({it.trigger: it for it in (*guards, new)}.values())

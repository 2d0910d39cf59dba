"""What a running command may use: the store, and the person if one is there."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pi_memory.engine.home import find_home
from pi_memory.model.errors import Refused

if TYPE_CHECKING:
    from pi_memory.engine import Engine

# The option of a review that leaves its item as it is.
SKIP = "Skip"


class Person(Protocol):
    """A terminal's prompts, or a host's dialogs. None is the answer of one who cancels."""

    def confirm(self, question: str) -> bool: ...

    def choose(self, question: str, options: Sequence[str]) -> str | None: ...

    def ask(self, question: str, default: str = "") -> str | None: ...


class Call:
    def __init__(
        self,
        open_engine: Callable[..., Engine],
        *,
        channel: str,
        notify: Callable[[str], None],
        person: Person | None = None,
        home: Path | None = None,
        cwd: Path | None = None,
    ) -> None:
        """`channel` is what the ledger names as the approver of a patch, such as `cli` or `pi`."""
        self.channel = channel
        self.notify = notify
        self.person = person
        self.home = find_home(home)
        self.opened: Engine | None = None
        self.open_engine = open_engine
        self._cwd = cwd or Path()

    @property
    def engine(self) -> Engine:
        """Opened on first use, as some commands must work when the store cannot be."""
        self.opened = self.opened or self.open_engine()
        return self.opened

    def in_conversation(self) -> Engine:
        """The engine in the conversation that the person means."""
        from pi_memory.operations.caller import addressed

        return addressed(self.engine, self.person.choose if self.person else None)

    def reopened(self) -> Engine:
        if self.opened:
            self.opened.close()
        self.opened = None
        return self.engine

    def path(self, given: Path) -> Path:
        """A path as the caller meant it. A host's folder is not this process's."""
        return self._cwd / given.expanduser()

    def confirm(self, question: str, *, yes: bool) -> None:
        """Go on only with the person's word, given now or as `--yes`."""
        if yes:
            return
        if self.person is None:
            raise Refused(f"{question} Nothing was changed. Add --yes to go ahead.")
        if not self.person.confirm(question):
            raise Refused("Nothing was changed.")

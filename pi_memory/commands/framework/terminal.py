"""The terminal: results on stdout; notices, progress and questions on stderr."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from pi_memory.commands.lines import Line, Table, plain, styled
from pi_memory.files import decode
from pi_memory.model.errors import TooLarge
from pi_memory.model.limits import QUERY_CHARS
from pi_memory.text.wrapper import printable

_STDIN_BYTES = 4 * QUERY_CHARS
# Laying out a longer table in colour takes seconds.
_STYLED_ROWS = 1_000
_QUIET_STEPS = 1_000


def show(lines: Sequence[Line]) -> None:
    rows = sum(len(line.rows) if isinstance(line, Table) else 1 for line in lines)
    if sys.stdout.isatty() and rows <= _STYLED_ROWS:
        from rich.console import Console

        console = Console(highlight=False)
        for line in lines:
            console.print(styled(line), soft_wrap=not isinstance(line, Table))
    elif lines:
        sys.stdout.write(f"{plain(lines)}\n")


def notify(message: str) -> None:
    sys.stderr.write(f"{printable(message)}\n")


def read_stdin() -> str:
    data = sys.stdin.buffer.read(_STDIN_BYTES + 1) if sys.stdin else b""
    if len(data) > _STDIN_BYTES:
        raise TooLarge(f"The input is over the limit of {QUERY_CHARS:,} characters. Shorten it.")
    return decode(data, "The input")


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal. In a log, one line for work that is long enough to need it."""
    if not sys.stderr.isatty():
        if total > _QUIET_STEPS:
            notify(f"{label}...")
        yield lambda _steps: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(label)), total=total or None)
        yield lambda steps: bar.advance(task, steps)


class Prompts:
    """The person at the keyboard."""

    def confirm(self, question: str) -> bool:
        return (self.ask(f"{question} [y/N]") or "").lower() in ("y", "yes")

    def choose(self, question: str, options: Sequence[str]) -> str | None:
        numbered = {str(number): option for number, option in enumerate(options, 1)}
        notify("\n".join((question, *(f"  {n}. {option}" for n, option in numbered.items()))))
        keyed = {option[1]: option for option in options if option[:1] + option[2:3] == "[]"}
        return (numbered | keyed).get(self.ask("Your choice, or Enter to leave:") or "")

    def ask(self, question: str, default: str = "") -> str | None:
        sys.stderr.write(printable(f"{question} [{default}] " if default else f"{question} "))
        sys.stderr.flush()
        answer = sys.stdin.readline()
        return (answer.strip() or default) if answer else None

"""JSON lines to and from the extension.

It sends `{id, method, params}` and gets `{id, result}` or `{id, error}`. The other way,
`{method, params}` tells it something, and with `ask` it replies `{answer, result}` or
`{answer, error}`.
"""

import json
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from typing import IO, Any

from pi_memory.model.errors import PiMemoryError
from pi_memory.text.wrapper import printable


class Wire:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._writing = threading.Lock()
        self._numbers = count(1)
        self._asked: dict[int, Future[Any]] = {}

    def requests(self) -> Iterator[dict[str, Any]]:
        """Until the input ends, which is also how a killed pi is noticed."""
        for line in self._incoming:
            message = json.loads(line)
            if "answer" not in message:
                yield message
            elif "error" in message:
                self._asked.pop(message["answer"]).set_exception(PiMemoryError(message["error"]))
            else:
                self._asked.pop(message["answer"]).set_result(message["result"])

    def send(self, **message: Any) -> None:
        with self._writing, suppress(OSError):
            self._outgoing.write(f"{json.dumps(message)}\n".encode())
            self._outgoing.flush()

    def tell(self, method: str, **params: Any) -> None:
        self.send(method=method, params=params)

    def ask(self, method: str, **params: Any) -> Any:
        number = next(self._numbers)
        answer = self._asked[number] = Future()
        self.send(ask=number, method=method, params=params)
        return answer.result()

    def show(self, text: str, level: str = "info") -> None:
        """For the person. The model never sees it."""
        if text:
            self.tell("show", text=printable(text), level=level)


class Dialogs:
    """The person, through pi's own dialogs."""

    def __init__(self, wire: Wire) -> None:
        self._wire = wire

    def confirm(self, question: str) -> bool:
        return self._wire.ask("confirm", title="pi-memory", message=printable(question)) is True

    def choose(self, question: str, options: Sequence[str]) -> str | None:
        shown = {printable(option): option for option in options}
        return shown.get(self._wire.ask("select", title=printable(question), options=list(shown)))

    def ask(self, question: str, default: str = "") -> str | None:
        text = self._wire.ask("edit", title=printable(question), text=printable(default))
        return (text.strip() or default) if isinstance(text, str) else None

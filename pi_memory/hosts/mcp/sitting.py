"""One review by dialog. It runs in a thread of its own, which waits for each of the answers.

The answers come from the host's forms and from nowhere else. While one is open, the thread holds
no lock on the store and leaves the process to the hooks.
"""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from queue import SimpleQueue

from pi_memory.commands.framework.call import SKIP
from pi_memory.commands.framework.outcome import failure
from pi_memory.hosts.mcp import forms
from pi_memory.hosts.mcp.forms import Form

STOP, READ_ON = "Stop", "Read on"

# An edit takes a form, and then the candidate is shown again.
_FORMS_FOR_AN_EDIT = 4


class Sitting:
    """The person, for the review that runs in it. For the server, a series of forms."""

    def __init__(
        self,
        host: str,
        job: Callable[["Sitting"], str],
        shared: Callable[[], AbstractContextManager[None]],
        most_forms: float = math.inf,
    ) -> None:
        self.width = forms.line_width()
        # The host would take no further form, or one of them came back without an answer.
        self.is_full = self.is_unanswered = False
        self.passed_over = 0
        self._host, self._shared = host, shared
        self._most = self._room = most_forms
        self._has_left = False
        self._held = ExitStack()
        self._answers = SimpleQueue[object]()
        self._steps = SimpleQueue[Form | str]()
        threading.Thread(target=self._run, args=(job,), daemon=True).start()

    def next_step(self) -> Form | str:
        """Waits for the next form, or for the closing words."""
        return self._steps.get()

    def answer(self, value: object) -> None:
        """None for a form that was declined or cancelled."""
        self._answers.put(value)

    def leave(self) -> None:
        """No more answers will come."""
        self._has_left = True
        self._answers.put(None)

    def confirm(self, question: str) -> bool:
        return self.choose(question, ["Yes"]) == "Yes"

    def choose(self, question: str, options: Sequence[str]) -> str | None:
        """The options come with the last page, so nothing is chosen before all has been shown."""
        *earlier, last = pages = forms.pages_of(question, self._host, self.width)
        if len(pages) > self._most:
            self.passed_over += 1
            return SKIP
        if not self._has_room(len(pages)):
            return None
        for page in earlier:
            if (chosen := self._chosen(page, [READ_ON, SKIP])) != READ_ON:
                return chosen
        return self._chosen(last, [SKIP, *(it for it in options if it != SKIP)])

    def ask(self, question: str, default: str = "") -> str | None:
        if not self._has_room(_FORMS_FOR_AN_EDIT):
            return None
        text = self._put(forms.text_entry(question, default))
        return (text.strip() or default) if isinstance(text, str) else None

    def tell(self, text: str) -> None:
        self._put(forms.notice(text))

    def _has_room(self, wanted: int) -> bool:
        self.is_full = self.is_full or wanted > self._room
        return not self.is_full

    def _chosen(self, page: forms.Page, options: list[str]) -> str | None:
        chosen = self._put(forms.choice(page, [*options, STOP]))
        self.is_unanswered = chosen not in (*options, STOP)
        return next((it for it in options if it == chosen), None)

    def _put(self, form: Form) -> object:
        if self._has_left:
            return None
        self._room -= 1
        self._held.close()
        self._steps.put(form)
        answer = self._answers.get()
        self._held.enter_context(self._shared())
        return answer

    def _run(self, job: Callable[["Sitting"], str]) -> None:
        with self._held:
            try:
                self._held.enter_context(self._shared())
                closing = job(self)
            except Exception as error:
                closing = failure(error)["message"]
        self._steps.put(closing)

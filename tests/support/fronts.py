"""Every front, driven as a person or a program drives it, behind the same few methods.

Each returns what the person was told. A decision that is turned down raises `TurnedDown`.
"""

import logging
import re
from contextlib import contextmanager

from pi_memory import PiMemoryError
from pi_memory.review.palette import RED

ID = r"cap_[0-9a-f]{12}"


class TurnedDown(Exception):
    pass


class CommandLine:
    channel = "cli"

    def __init__(self, cli):
        self._cli = cli

    def _run(self, *words):
        ran = self._cli(*words, code=None)
        if ran.code:
            raise TurnedDown(ran.err)
        return ran.out + ran.err

    async def waiting(self):
        return [candidate["id"] for candidate in self._cli.json("inbox")["candidates"]]

    async def approve(self, candidate_id):
        return self._run("approve", candidate_id)

    async def approve_in_place(self, candidate_id, record_id):
        return self._run("approve", candidate_id, "--supersede", record_id)

    async def approve_for_always(self, candidate_id):
        return self._run("approve", candidate_id, "--always")

    async def approve_with_guard(self, candidate_id):
        return self._run("approve", candidate_id, "--guard")

    async def approve_narrowed(self, candidate_id):
        return self._run("approve", candidate_id, "--narrow")

    async def first_shown(self):
        return self._run("inbox")

    async def reject(self, candidate_id):
        return self._run("reject", candidate_id)

    async def edit(self, record_id, text):
        return self._run("edit", record_id, text)

    async def supersede(self, old, new):
        return self._run("supersede", old.id, new.id)

    async def answer(self, inquiry_id, text):
        return self._run("inquiries", "answer", inquiry_id, text, "--remember")

    async def forget(self, record_id):
        return self._run("forget", record_id)

    async def undo(self):
        return self._run("patch", "undo")


class Python:
    channel = "python"

    def __init__(self, memory, caplog):
        self._memory = memory
        self._log = caplog

    @contextmanager
    def _listening(self):
        self._log.clear()
        try:
            with self._log.at_level(logging.WARNING, "pi_memory"):
                yield
        except PiMemoryError as error:
            raise TurnedDown(str(error)) from None

    def _run(self, method, *arguments, **options):
        with self._listening():
            result = getattr(self._memory, method)(*arguments, **options)
        return " ".join((getattr(result, "message", ""), *self._log.messages))

    async def waiting(self):
        return [candidate.id for candidate in self._memory.inbox()]

    async def approve(self, candidate_id):
        return self._run("approve", candidate_id)

    async def approve_in_place(self, candidate_id, record_id):
        return self._run("approve", candidate_id, supersede=record_id)

    async def approve_for_always(self, candidate_id):
        return self._run("approve", candidate_id, always=True)

    async def approve_with_guard(self, candidate_id):
        return self._run("approve", candidate_id, guard=True)

    async def approve_narrowed(self, candidate_id):
        return self._run("approve", candidate_id, narrow=True)

    async def first_shown(self):
        first = self._memory.inbox()[0]
        return f"{first.before} in {first.times_said} conversations {first.offered_paths}"

    async def reject(self, candidate_id):
        return self._run("reject", candidate_id)

    async def edit(self, record_id, text):
        return self._run("edit", record_id, text)

    async def supersede(self, old, new):
        return self._run("remember", new.text, supersede=old.id)

    async def forget(self, record_id):
        return self._run("forget", record_id)

    async def undo(self):
        return self._run("undo")


class Pi:
    """Its dialogs, and its slash commands for what no dialog offers."""

    channel = "pi"

    def __init__(self, extension):
        self._pi = extension

    def _choose(self, walk, start):
        """Take the first dialog's option that starts so. One that is not offered is turned down."""
        self._pi.run(walk, None)
        offered = [option for option in self._pi.asked[-1]["options"] if option.startswith(start)]
        if not offered:
            raise TurnedDown(f"The dialog does not offer it: {self._pi.asked[-1]['title']}")
        return self._pi.run(walk, offered[0])

    async def waiting(self):
        return list(dict.fromkeys(re.findall(ID, self._pi.run("memory-inbox", dialogs=False))))

    async def approve(self, _candidate_id):
        return self._choose("memory-inbox", "Approve")

    async def approve_in_place(self, _candidate_id, record_id):
        return self._choose("memory-inbox", f"Approve in place of {record_id}")

    async def approve_for_always(self, _candidate_id):
        return self._choose("memory-inbox", "Approve for always")

    async def approve_with_guard(self, _candidate_id):
        return self._choose("memory-inbox", "Approve with the guard")

    async def approve_narrowed(self, _candidate_id):
        return self._choose("memory-inbox", "Approve for that folder only")

    async def first_shown(self):
        self._pi.run("memory-inbox", None)
        return self._pi.asked[-1]["title"]

    async def reject(self, _candidate_id):
        return self._choose("memory-inbox", "Reject")

    async def edit(self, record_id, text):
        return self._slash(f"memory-edit {record_id} {text}")

    async def supersede(self, _old, new):
        return self._choose("memory-review", f"Keep {new.id}")

    async def answer(self, inquiry_id, text):
        return self._slash(f"memory-inquiries answer --remember {inquiry_id} {text}")

    async def forget(self, record_id):
        return self._slash(f"memory-forget {record_id}")

    async def undo(self):
        return self._slash("memory-patches undo")

    def _slash(self, typed):
        shown = self._pi.run(typed)
        if any(params.get("level") == "error" for _, params in self._pi.told):
            raise TurnedDown(shown)
        return shown


class Dialog:
    """The forms of Codex and Claude Code. They offer what pi's dialogs do."""

    channel = "codex dialog"

    def __init__(self, forms):
        self._forms = forms

    async def _choose(self, option):
        told = await self._forms.run("$memory-review", option)
        if option not in self._forms.options[0]:
            raise TurnedDown(told)
        return told

    async def waiting(self):
        return await CommandLine(self._forms.cli).waiting()

    async def approve_narrowed(self, _candidate_id):
        return await self._choose("Approve for that folder only")

    async def first_shown(self):
        await self._forms.run("$memory-review")
        return self._forms.shown[0]


class Screen:
    channel = "review"

    def __init__(self, driver):
        self._screen = driver

    async def _press(self, id_, *keys, text=None, tab=False):
        """Go to the row, press the keys, and say yes to any question that they bring up."""
        screen, app = self._screen, self._screen.app
        await screen.press("tab" if tab != (app.pane is app.records) else "ctrl+r")
        if id_:
            await screen.press("g", *"j" * [row.id for row in app.pane.listing.rows].index(id_))
        await screen.press(*keys)
        if text:
            await screen.rewrite(text)
            if len(app.screen_stack) > 1:
                raise TurnedDown(screen.text)
        elif len(app.screen_stack) > 1:
            await screen.press("y")
        status = app.pane.query_one(".status").content
        if status.style == RED:
            raise TurnedDown(status.plain)
        return status.plain

    async def waiting(self):
        await self._screen.press("ctrl+r")
        return [item.id for item in self._screen.app.queue.items if re.fullmatch(ID, item.id)]

    async def approve(self, candidate_id):
        return await self._press(candidate_id, "a")

    async def approve_in_place(self, candidate_id, _record_id):
        return await self._press(candidate_id, "s")

    async def approve_for_always(self, candidate_id):
        return await self._press(candidate_id, "p")

    async def approve_with_guard(self, candidate_id):
        return await self._press(candidate_id, "b")

    async def approve_narrowed(self, candidate_id):
        return await self._press(candidate_id, "n")

    async def first_shown(self):
        await self._screen.press("ctrl+r", "g")
        return self._screen.text

    async def reject(self, candidate_id):
        return await self._press(candidate_id, "r")

    async def edit(self, record_id, text):
        return await self._press(record_id, "e", text=text, tab=True)

    async def supersede(self, _old, _new):
        return await self._press(None, "s")

    async def answer(self, inquiry_id, text):
        return await self._press(inquiry_id, "e", text=text)

    async def forget(self, record_id):
        return await self._press(record_id, "d", tab=True)

    async def undo(self):
        return await self._press(None, "u")

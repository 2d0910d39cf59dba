"""The long-lived child that pi's extension talks to.

Events are handled in the order that they came. Tools and commands, which may wait for a person or
a server, then move to a thread of their own. Each opens the store afresh, so the child holds no
lock between them, and sees at once a changed policy or a restored store.
"""

import threading
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from queue import SimpleQueue
from typing import Any

import msgspec
from msgspec import Struct

from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.outcome import failure
from pi_memory.engine import Engine, hook_log
from pi_memory.engine.home import find_home
from pi_memory.exchange.transcripts.content import typed_words
from pi_memory.hindsight.live import deliver, status_line
from pi_memory.hosts import hearing, recalling
from pi_memory.hosts.pi import review, slash
from pi_memory.hosts.pi.consolidation import consolidate
from pi_memory.hosts.pi.wire import Dialogs, Wire
from pi_memory.hosts.recalling import Sent
from pi_memory.hosts.setup.plans import extension_is_outdated
from pi_memory.memory import open_engine
from pi_memory.model.conversation import Conversation, Mode
from pi_memory.model.errors import PiMemoryError, StoreUnavailable
from pi_memory.model.turn import Role, Turn
from pi_memory.model.wording import count
from pi_memory.retain import conversation
from pi_memory.retain.inbox import announcement
from pi_memory.text.secrets.scan import redact
from pi_memory.tools import memory as memory_tools
from pi_memory.tools.tool import Tool

HOST = "pi"

# The extension sends again the turns that a lock keeps out.
_EVENT_LOCK_SECONDS = 0.5
_ONLY_TRY_LOCK_SECONDS = 3.0
_PATIENT_LOCK_SECONDS = 10.0
_IDLE_VECTORS = 32


class Heard(Struct, frozen=True):
    id: str
    # A prompt, a steer (typed while the agent works), an answer, or idle.
    kind: str
    time: datetime
    text: str


class Anchor(Struct, frozen=True):
    """A message of the request: one that was sent with a block, or a new one that may get one."""

    key: str
    sent: Sent | None = None
    prompt: str | None = None
    calls: list[dict[str, Any]] = []


class Bridge:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._thread = ""
        self._whereabouts: dict[str, Any] = {}
        self._just_heard: set[str] = set()
        self._noticed: set[str] = set()

    def serve(self) -> None:
        jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        worker = threading.Thread(target=lambda: [job() for job in iter(jobs.get, None)])
        worker.start()
        if extension_is_outdated():
            self._notice("pi's extension is from another version. Run `pi-memory setup pi`.")
        try:
            for request in self._wire.requests():
                job = partial(self._answer, request)
                slow = request["method"] in ("tool", "command", "compact")
                jobs.put(partial(_apart, job) if slow else job)
        finally:
            jobs.put(None)
            worker.join()

    def on_start(
        self, thread: str, transcript: str | None, parent: str | None, again: bool
    ) -> None:
        """`again` says that this child takes the place of one that died."""
        self._thread, self._whereabouts = thread, {"host": HOST, "transcript": transcript}
        # The commands come first: /memory-doctor is needed most when the store does not open.
        self._offer(None)
        with self._open(_ONLY_TRY_LOCK_SECONDS) as engine:
            self._offer(engine)
            self._whereabouts["root"] = str(engine.checkout.root)
            if not again or not conversation.find(engine, thread):
                forked = engine.store.conversations.all(transcript=parent) if parent else []
                conversation.begin(engine, forked[-1] if forked else None, **self._whereabouts)
            if not again and conversation.current(engine).recalls:
                self._wire.tell("announce", text=announcement(engine, "/memory-review"))
            self._status(engine)
        _apart(partial(self._quietly, lambda engine: engine.embedding.usable))

    def on_hear(self, events: list[Any], last: bool = False) -> None:
        with self._open(_ONLY_TRY_LOCK_SECONDS if last else _EVENT_LOCK_SECONDS) as engine:
            for heard in msgspec.convert(events, list[Heard]):
                try:
                    self._hear(engine, heard)
                except StoreUnavailable:
                    raise
                except Exception as error:  # sent again, it would only fail again
                    self._log("hear", error)

    def on_recall(self, anchors: list[Any], due: float) -> dict[str, Any]:
        """The blocks that are new or have changed, by the key of their message."""
        found = msgspec.convert(anchors, list[Anchor])
        before = {it.key: it.sent for it in found if it.sent}
        with self._open() as engine:
            if conversation.current(engine).recalls:
                blocks = self._blocks(engine, before, [it for it in found if not it.sent], due)
            else:
                blocks = dict.fromkeys(before, Sent())
            if time.time() < due:
                recalling.note(engine, in_context=_holds(blocks))
            else:
                self._notice(
                    "A recall came too late for its request. "
                    "On a slow machine, set PI_MEMORY_TIMEOUT to more seconds.",
                    shown=False,
                )
        changed = {key: sent for key, sent in blocks.items() if sent != before.get(key, Sent())}
        return dict(msgspec.to_builtins(changed))

    def on_tool(self, name: str, arguments: dict[str, Any]) -> str:
        with self._open(_PATIENT_LOCK_SECONDS) as engine:
            tool = memory_tools.named(engine, name)
            text = tool.call(engine, arguments)
            if not tool.read_only:
                self._status(engine)
            return text

    def on_command(self, name: str, line: str, dialogs: bool) -> None:
        call = Call(
            partial(self._open, _PATIENT_LOCK_SECONDS, download=True),
            channel=HOST,
            # pi replaces one plain notice with the next, which here is the result.
            notify=partial(self._wire.show, level="warning"),
            person=Dialogs(self._wire) if dialogs else None,
        )
        try:
            slash.run(name, line, call, self._wire, self._complete)
        finally:
            if call.opened:
                call.opened.close()
            self._quietly(self._offer, self._status)

    def on_compact(self) -> None:
        with self._open(_PATIENT_LOCK_SECONDS) as engine:
            wanted = engine.policy.capture.consolidate_on_compaction
            if wanted and conversation.current(engine).captures:
                consolidate(engine, self._complete)
                self._status(engine)

    def on_end(self) -> None:
        with self._open() as engine:
            conversation.answered(engine, engine.now())
            conversation.update(engine, ended=True, in_context={})
            deliver(engine, hearing.DELIVERY_SECONDS)

    def _hear(self, engine: Engine, heard: Heard) -> None:
        if heard.kind == "idle":
            conversation.answered(engine, heard.time)
            self._status(engine)
            _apart(partial(self._quietly, _use_idle_time))
            return
        if heard.kind == "prompt":
            conversation.prompted(engine, heard.time, **self._whereabouts)
        typed = heard.kind != "answer"
        turn = Turn(
            conversation=self._thread,
            role=Role.USER if typed else Role.ASSISTANT,
            text=typed_words(heard.text) if typed else heard.text,
            turn_id=heard.id,
            time=heard.time,
        )
        if found := hearing.hear(engine, [turn]):
            self._just_heard.update(it.id for it in found if it.id)
            self._wire.tell("announce", text=hearing.notice_of(found))
            self._status(engine)

    def _blocks(
        self, engine: Engine, before: dict[str, Sent], new: list[Anchor], due: float
    ) -> dict[str, Sent]:
        blocks = {key: recalling.pruned(engine, sent) for key, sent in before.items()}
        for anchor in new:
            held = set(_holds(blocks))
            if anchor.prompt is None:
                blocks[anchor.key] = recalling.for_action(engine, anchor.calls, held)[0]
            else:
                # A prompt needs no reminder of itself.
                words, held = typed_words(anchor.prompt), held | self._just_heard
                blocks[anchor.key] = recalling.for_prompt(engine, words, held, due - time.time())
                self._just_heard.clear()
        return blocks

    def _offer(self, engine: Engine | None) -> None:
        offered = memory_tools.offered(engine) if engine else memory_tools.MEMORY_TOOLS
        self._wire.tell(
            "offer",
            tools=[_described(tool) for tool in offered],
            commands=slash.descriptions(),
        )

    def _status(self, engine: Engine) -> None:
        candidates = engine.store.candidates.waiting(engine.place)[0]
        patches = len(review.open_patches(engine))
        parts = (
            f"{count(candidates, 'candidate')} to review" if candidates else "",
            f"{count(patches, 'patch')} to review" if patches else "",
            _control_of(conversation.current(engine)),
            status_line(engine),
        )
        text = " · ".join(part for part in parts if part)
        self._wire.tell("status", text=text and f"memory: {text}")

    def _complete(self, instructions: str, text: str) -> str:
        return str(self._wire.ask("complete", instructions=instructions, text=text))

    def _open(self, lock_seconds: float = _EVENT_LOCK_SECONDS, *, download: bool = False) -> Engine:
        return open_engine(
            thread=self._thread, download=download, lock_seconds=lock_seconds, notify=self._notice
        )

    def _answer(self, request: dict[str, Any]) -> None:
        method = request["method"]
        try:
            result = getattr(self, f"on_{method}")(**request["params"])
        except Exception as error:
            # A tool's or a command's refusal reaches whoever asked.
            if method not in ("tool", "command") or not isinstance(error, PiMemoryError):
                self._log(method, error)
            self._wire.send(id=request["id"], error=failure(error)["message"])
        else:
            self._wire.send(id=request["id"], result=result)

    def _quietly(self, *steps: Callable[[Engine], object]) -> None:
        try:
            with self._open() as engine:
                for step in steps:
                    step(engine)
        except Exception as error:
            self._log("upkeep", error)

    def _notice(self, message: str, *, shown: bool = True) -> None:
        if message not in self._noticed:
            self._noticed.add(message)
            hook_log.note(find_home(), HOST, redact(message))
            if shown:
                self._wire.show(message, "warning")

    def _log(self, step: str, error: Exception) -> None:
        hook_log.note(find_home(), f"{HOST} {step}", hook_log.cause_of(error))


def _apart(job: Callable[[], None]) -> None:
    """The child's exit does not wait for it. Its transaction is then rolled back."""
    threading.Thread(target=job, daemon=True).start()


def _use_idle_time(engine: Engine) -> None:
    deliver(engine, hearing.DELIVERY_SECONDS)
    engine.embedding.catch_up(engine.store.turns, _IDLE_VECTORS)


def _holds(blocks: dict[str, Sent]) -> dict[str, int]:
    return {id_: version for sent in blocks.values() for id_, version in sent.holds.items()}


def _described(tool: Tool) -> dict[str, Any]:
    return {
        "name": tool.name,
        "label": tool.title,
        "description": tool.description,
        "parameters": tool.schema,
    }


def _control_of(now: Conversation) -> str:
    if now.mode is not Mode.NORMAL:
        return now.mode
    if not now.retain:
        return "retain off"
    return "" if now.captures else "skipping one exchange"

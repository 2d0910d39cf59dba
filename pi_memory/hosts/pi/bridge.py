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
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import msgspec
from msgspec import Struct

from pi_memory.calls.tool_call import read_call
from pi_memory.commands.framework import Call
from pi_memory.commands.framework.outcome import failure
from pi_memory.engine import Engine, hook_log
from pi_memory.engine.home import find_home
from pi_memory.exchange.transcripts.pi import time_of
from pi_memory.exchange.transcripts.tool_use import ToolUse, parts_in
from pi_memory.exchange.transcripts.transcript import Format
from pi_memory.hindsight.live import retains, status_line
from pi_memory.hosts.pi import slash
from pi_memory.hosts.pi.wire import Dialogs, Wire
from pi_memory.hosts.setup.extension import extension_is_outdated
from pi_memory.model.conversation import Conversation, Mode
from pi_memory.model.errors import PiMemoryError, StoreUnavailable
from pi_memory.model.recall import Block, Loaded
from pi_memory.model.wording import count
from pi_memory.operations.caller import is_nested
from pi_memory.operations.consolidation import consolidate
from pi_memory.operations.host import Host
from pi_memory.operations.in_context import held_by, pruned
from pi_memory.operations.live import LiveConversation
from pi_memory.operations.live_tools import hear_tool_use
from pi_memory.operations.opening import open_engine
from pi_memory.operations.precheck import may_stop
from pi_memory.operations.stopping import stop_for
from pi_memory.operations.waiting import backlog
from pi_memory.text.secrets.scan import redact
from pi_memory.tools import memory as memory_tools
from pi_memory.tools.tool import Effect, Tool

HOST = "pi"

# What a lock keeps out for longer is put by, and stored later.
_EVENT_LOCK_SECONDS = 0.5
_ONLY_TRY_LOCK_SECONDS = 3.0
_PATIENT_LOCK_SECONDS = 10.0
_SLOW = "On a slow machine, set PI_MEMORY_TIMEOUT to more seconds."


class Said(Struct, frozen=True):
    id: str
    # A prompt, a steer (typed while the agent works), an answer, tools, or idle.
    kind: str
    time: datetime
    text: str
    # For tools: pi's message that called them, and their results.
    messages: list[dict[str, Any]] = []


class Anchor(Struct, frozen=True):
    """A message of the request: one that was sent with a block, or a new one that may get one."""

    key: str
    sent: Block | None = None
    prompt: str | None = None
    # The prompt is pi's summary of what came before.
    summary: bool = False
    calls: list[dict[str, Any]] = []


class Bridge:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._thread = ""
        self._transcript: str | None = None
        self._parent: str | None = None
        self._attended = True
        self._files: tuple[Loaded, ...] | None = None
        self._just_captured: set[str] = set()
        self._noticed: set[str] = set()
        # An event may come again. The store knows a turn that it has, but keeps no tool call.
        self._heard: set[str] = set()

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
        self,
        thread: str,
        transcript: str | None,
        parent: str | None,
        again: bool,
        attended: bool = True,
    ) -> None:
        """`again` says that this child takes the place of one that died."""
        self._thread, self._transcript, self._parent = thread, transcript, parent
        self._attended = attended and not is_nested(HOST, thread)
        # The commands come first: /memory-doctor is needed most when the store does not open.
        self._offer(None)
        with self._open(_ONLY_TRY_LOCK_SECONDS) as engine:
            self._offer(engine)
            live = self._live(engine)
            if live.is_new or not again:
                live.start("compact" if again else "")
            self._status(engine)
        _apart(partial(self._quietly, lambda engine: engine.embedding.load()))

    def on_hear(self, events: list[Any], last: bool = False) -> None:
        with self._open(_ONLY_TRY_LOCK_SECONDS if last else _EVENT_LOCK_SECONDS) as engine:
            for said in msgspec.convert(events, list[Said]):
                try:
                    self._pass_on(engine, said)
                except StoreUnavailable:
                    raise
                except Exception as error:  # sent again, it would only fail again
                    self._log("hear", error)

    def on_brief(self, sent: Any, files: Any) -> Any:
        """The briefing that the model has, while all of it stands. It needs no embedding model."""
        self._files = msgspec.convert(files, tuple[Loaded, ...] | None)
        had = msgspec.convert(sent, Block | None)
        with self._open() as engine:
            live = self._live(engine)
            if not live.state.recalls:
                return msgspec.to_builtins(Block())
            stands = had and had.text and pruned(engine, had) == had
            return msgspec.to_builtins(had if stands else live.briefing())

    def on_recall(self, anchors: list[Any], due: float) -> dict[str, Any]:
        """The blocks that are new or have changed, by the key of their message."""
        found = msgspec.convert(anchors, list[Anchor])
        before = {anchor.key: anchor.sent for anchor in found if anchor.sent}
        with self._open() as engine:
            live = self._live(engine)
            recalls = live.state.recalls
            blocks = {key: pruned(engine, it) if recalls else Block() for key, it in before.items()}
            for anchor in (anchor for anchor in found if recalls and not anchor.sent):
                held = set(held_by(*blocks.values()))
                if anchor.prompt is not None:
                    # A prompt needs no reminder of itself.
                    held, self._just_captured = held | self._just_captured, set()
                seconds = due - time.time()
                blocks[anchor.key] = live.block_for(
                    anchor.prompt, anchor.calls, held, seconds, anchor.summary
                )
            if time.time() < due:
                live.in_context(held_by(*blocks.values()))
            else:
                self._notice(f"A recall came too late for its request. {_SLOW}", shown=False)
        changed = {key: block for key, block in blocks.items() if block != before.get(key, Block())}
        return dict(msgspec.to_builtins(changed))

    def on_guard(self, tool: str, arguments: Any, due: float) -> Any:
        """What stops a tool call that is about to run, if anything does."""
        call = read_call(tool, arguments, Path.cwd())
        if not may_stop(call, self._thread, ""):
            return None
        with self._open(_ONLY_TRY_LOCK_SECONDS) as engine:
            stop = stop_for(engine, call, can_ask=self._attended)
        if stop and time.time() > due:
            self._notice(f"A call ran unguarded, as its guard came too late. {_SLOW}")
        return msgspec.to_builtins(stop)

    def on_tool(self, name: str, arguments: dict[str, Any]) -> str:
        with self._open(_PATIENT_LOCK_SECONDS) as engine:
            tool = memory_tools.named(engine, name)
            text = tool.call(engine, arguments)
            if tool.effect is not Effect.READS:
                self._status(engine)
            return text

    def on_command(self, name: str, line: str, dialogs: bool) -> None:
        # pi replaces one plain notice with the next, which here is the result.
        warn = partial(self._wire.show, level="warning")
        call = Call(
            lambda: open_engine(
                thread=self._thread, lock_seconds=_PATIENT_LOCK_SECONDS, notify=warn
            ),
            channel=HOST,
            notify=warn,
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
            if wanted and self._live(engine).state.captures:
                consolidate(engine, self._complete)
                self._status(engine)

    def on_end(self) -> None:
        with self._open() as engine:
            self._live(engine).end()

    def _pass_on(self, engine: Engine, said: Said) -> None:
        live = self._live(engine)
        if said.kind == "answer":
            live.answer(said.text, said.time, said.id)
        elif said.kind == "tools":
            if said.id not in self._heard:
                self._heard.add(said.id)
                hear_tool_use(engine, live.state, _tool_use(said))
        elif said.kind == "idle":
            live.idle(said.time)
            self._status(engine)
            _apart(partial(self._quietly, lambda engine: self._live(engine).use_idle_time()))
        elif captured := live.prompt(said.text, said.time, said.id, steers=said.kind == "steer"):
            self._just_captured.update(captured)
            self._status(engine)

    def _live(self, engine: Engine) -> LiveConversation:
        files = self._files
        host = Host(
            name=HOST,
            transcript=self._transcript,
            parent=self._parent,
            attended=self._attended,
            instruction_files=None if files is None else tuple(it.path for it in files),
            loaded=files,
            tell=lambda text: self._wire.tell("announce", text=text),
            review_command="/memory-review",
        )
        return LiveConversation(engine, host)

    def _offer(self, engine: Engine | None) -> None:
        offered = memory_tools.offered(engine) if engine else memory_tools.MEMORY_TOOLS
        self._wire.tell(
            "offer",
            tools=[_described(tool) for tool in offered],
            commands=slash.descriptions(),
        )

    def _status(self, engine: Engine) -> None:
        parts = (
            *(f"{count(number, noun)} to review" for noun, number in backlog(engine)[0].items()),
            _control_of(self._live(engine).state),
            status_line(engine),
        )
        text = " · ".join(part for part in parts if part)
        self._wire.tell("status", text=text and f"memory: {text}")
        self._wire.tell("follow", tools=retains(engine))

    def _complete(self, instructions: str, text: str) -> str:
        return str(self._wire.ask("complete", instructions=instructions, text=text))

    def _open(self, lock_seconds: float = _EVENT_LOCK_SECONDS) -> Engine:
        return open_engine(
            thread=self._thread,
            upkeep=False,
            download=False,
            lock_seconds=lock_seconds,
            notify=self._notice,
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


def _tool_use(said: Said) -> list[ToolUse]:
    entries = ({"type": "message", "message": message} for message in said.messages)
    return [ToolUse(it, time_of(entry)) for entry in entries for it in parts_in(Format.PI, entry)]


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

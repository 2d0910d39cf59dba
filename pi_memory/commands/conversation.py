"""The controls of a running conversation. From a terminal they reach this project's latest one."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Struct

from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.declare import Arg, command, group
from pi_memory.commands.framework.lines import Line, Table, caution, faint, name, next_step
from pi_memory.model.conversation import Conversation, Mode
from pi_memory.model.enums import Status
from pi_memory.model.errors import NotFound
from pi_memory.model.wording import count
from pi_memory.retain import conversation as controls

_MODES = {
    Mode.NORMAL: "recall and capture are on",
    Mode.READ_ONLY: "recall is on, and nothing is stored",
    Mode.IGNORED: "nothing is recalled or stored",
}


class Controls(Struct, frozen=True, kw_only=True):
    id: str
    host: str
    # Whether a host has started it and not ended it.
    running: bool
    mode: Mode
    retain: bool
    next_opt_out: bool
    # Whether what is said now is kept.
    captures: bool
    tags: tuple[str, ...]


class Recalled(Struct, frozen=True):
    id: str
    reason: str
    # As it is now. None for what was forgotten since, or came from Hindsight.
    text: str | None


class LatestBlock(Struct, frozen=True, kw_only=True):
    at: datetime
    trigger: str
    tokens: int
    records: list[Recalled]


def _controls(now: Conversation) -> Controls:
    return Controls(
        id=now.id,
        host=now.host,
        running=bool(now.host) and not now.ended,
        mode=now.mode,
        retain=now.retain,
        next_opt_out=now.next_opt_out,
        captures=now.captures,
        tags=now.tags,
    )


def _shown(now: Controls) -> Iterator[Line]:
    yield ("Conversation ", name(now.id), faint(f" in {now.host}" if now.host else ""))
    rows = [
        ("mode", f"{now.mode}: {_MODES[now.mode]}" if now.retain else now.mode),
        ("retain", "on" if now.retain else "off: nothing is captured unless a tool is asked to"),
        ("next prompt", "skipped, with its answer" if now.next_opt_out else ""),
        ("tags", ", ".join(now.tags)),
    ]
    yield Table([(faint(label), value) for label, value in rows if value], indent=2)
    if not now.running:
        yield caution(
            "No agent is running it, and a new conversation has controls of its own. "
            "PI_MEMORY_MODE sets the mode that one starts in."
        )


def _snapshot(last: LatestBlock) -> Iterator[Line]:
    size = f"{count(len(last.records), 'record')}, {count(last.tokens, 'token')}"
    yield f"Recalled at {last.at:%Y-%m-%d %H:%M} UTC ({last.trigger}): {size}."
    if last.records:
        yield Table(
            [(name(it.id), faint(it.reason), it.text or "") for it in last.records], indent=2
        )
    yield next_step("To see what was left out", "xray PROMPT")


conversation = group(
    "conversation",
    "Control what a running conversation recalls and stores.",
    slash="memory-conversation",
    default="show",
)


@command("conversation show", view=_shown)
def show(call: Call) -> Controls:
    """Show the conversation's controls."""
    return _controls(controls.current(controls.addressed(call.engine)))


@command("conversation mode", slash="memory-mode", view=_shown)
def mode(call: Call, mode: Annotated[Mode, "The mode from now on."]) -> Controls:
    """Set the mode: normal, read-only or ignored.

    In read-only, recall works and nothing is stored. In ignored, neither happens.
    What is said in those modes is never captured later.
    """
    return _controls(controls.set_mode(call.engine, mode))


@command("conversation retain", slash="memory-retain", view=_shown)
def retain(call: Call, state: Annotated[Literal["on", "off"], "From now on."]) -> Controls:
    """Switch automatic capture on or off. The agent's tools still write."""
    return _controls(controls.set_retain(call.engine, state == "on"))


@command("conversation next-opt-out", slash="memory-next-opt-out", view=_shown)
def next_opt_out(call: Call) -> Controls:
    """Keep the next prompt and its answer out of memory."""
    return _controls(controls.opt_out_next(call.engine))


@command("conversation tag", slash="memory-tag", view=_shown)
def tag(
    call: Call,
    action: Annotated[Literal["add", "remove"], "What to do with it."],
    tag: Annotated[str, Arg("The tag.", text=True)],
) -> Controls:
    """Add or remove a tag for all that the conversation captures."""
    change = controls.add_tag if action == "add" else controls.remove_tag
    return _controls(change(call.engine, tag))


@command("conversation last-recall", slash="memory-last-recall", view=_snapshot)
def last_recall(call: Call) -> LatestBlock:
    """Show what the latest recall gave the model.

    It is kept only once you set capture.last_recall to true.
    """
    engine = controls.addressed(call.engine)
    if not engine.policy.capture.last_recall:
        raise NotFound(
            "No snapshot is kept. Turn it on with `pi-memory config set capture.last_recall true`."
        )
    last = controls.current(engine).last_recall
    if last is None:
        raise NotFound("This conversation has had no recall yet. Send a prompt first.")
    records = engine.store.records.get_many(last.reasons).values()
    texts = {it.id: it.text for it in records if it.status is not Status.DELETED}
    for candidate in engine.store.candidates.get_many(last.reasons).values():
        if not engine.tombstones.blocking(candidate.text, candidate.scope):
            texts[candidate.id] = candidate.text
    recalled = [Recalled(id_, why, texts.get(id_)) for id_, why in last.reasons.items()]
    return LatestBlock(at=last.at, trigger=last.trigger, tokens=last.tokens, records=recalled)

"""The controls of a running conversation. From a terminal they reach the one in this project."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pi_memory.commands.framework import Arg, Call, command, group
from pi_memory.commands.lines import Line, Table, caution, faint, name, next_step
from pi_memory.model.conversation import Mode
from pi_memory.model.times import MINUTE, shown
from pi_memory.model.wording import count
from pi_memory.operations.controls import (
    Controls,
    add_tag,
    controls,
    remove_tag,
)
from pi_memory.operations.last_recall import LatestBlock, latest_block

_MODES = {
    Mode.NORMAL: "recall and capture are on",
    Mode.READ_ONLY: "recall is on, and nothing is stored",
    Mode.IGNORED: "nothing is recalled or stored",
}


def control_lines(now: Controls) -> Iterator[Line]:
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
    yield f"Recalled at {shown(last.at, MINUTE)} ({last.trigger}): {size}."
    if last.records:
        yield Table(
            [(name(it.id), faint(it.reason), it.text or "") for it in last.records], indent=2
        )
    if last.earlier:
        yield ("It pointed to the conversation ", name(last.earlier), ".")
    yield next_step("To see what was left out", "xray")


conversation = group(
    "conversation",
    "Control what a running conversation recalls and stores.",
    slash="memory-conversation",
    default="show",
)


@command("conversation show", view=control_lines)
def show(call: Call) -> Controls:
    """Show the conversation's controls."""
    return controls(call.engine)


@command("conversation mode", slash="memory-mode", view=control_lines)
def mode(call: Call, mode: Annotated[Mode, "The mode from now on."]) -> Controls:
    """Set the mode: normal, read-only or ignored.

    In read-only, recall works and nothing is stored. In ignored, neither happens.
    What is said in those modes is never captured later.
    """
    return controls(call.in_conversation(), mode=mode)


@command("conversation retain", slash="memory-retain", view=control_lines)
def retain(call: Call, state: Annotated[Literal["on", "off"], "From now on."]) -> Controls:
    """Switch automatic capture on or off. The agent's tools still write."""
    return controls(call.in_conversation(), retain=state == "on")


@command("conversation next-opt-out", slash="memory-next-opt-out", view=control_lines)
def next_opt_out(call: Call) -> Controls:
    """Keep the next prompt and its answer out of memory."""
    return controls(call.in_conversation(), next_opt_out=True)


@command("conversation tag", slash="memory-tag", view=control_lines)
def tag(
    call: Call,
    action: Annotated[Literal["add", "remove"], "What to do with it."],
    tag: Annotated[str, Arg("The tag.", text=True)],
) -> Controls:
    """Add or remove a tag for all that the conversation captures."""
    return (add_tag if action == "add" else remove_tag)(call.in_conversation(), tag)


@command("conversation last-recall", slash="memory-last-recall", view=_snapshot)
def last_recall(call: Call) -> LatestBlock:
    """Show what the latest recall gave the model."""
    return latest_block(call.engine)

"""The conversation's controls, under the names that pi-hindsight gave them."""

from dataclasses import replace

from pi_memory.commands import conversation

ALIASES = tuple(
    replace(command, name=f"hindsight {name}", slash=f"hindsight:{slash}")
    for command, name, slash in (
        (conversation.show, "session", "session"),
        (conversation.mode, "mode", "mode"),
        # `hindsight retain` stores a text.
        (conversation.retain, "auto-retain", "retain"),
        (conversation.next_opt_out, "next-opt-out", "next-opt-out"),
        (conversation.tag, "tag", "tag"),
    )
)

"""What a block tells the agent besides its entries: how to save, and where else to look."""

import json
from collections.abc import Collection

from pi_memory.engine import Engine
from pi_memory.judge.reminder import needs_reminder
from pi_memory.model.enums import BlockMode
from pi_memory.model.recall import Block
from pi_memory.model.times import shown
from pi_memory.operations.in_context import GUIDANCE
from pi_memory.recall.block import rendered
from pi_memory.recall.turns.earlier import earlier_conversation
from pi_memory.retain.capture.statements import own_sentences
from pi_memory.text import wrapper
from pi_memory.text.secrets.scan import redact

# The start of a longer id finds its conversation too.
_ID_CHARS = 200
# One of these may take twelve characters to spell.
_ODD_ID_CHARS = 100


def guided(engine: Engine, block: Block, prompt: str, held: Collection[str]) -> Block:
    """For a conversation that is capturing. These lines come on top of the budget."""
    if engine.policy.recall.mode is not BlockMode.SCOPED or not engine.policy.capture.enabled:
        return block
    lead = [] if GUIDANCE in held else [wrapper.GUIDANCE]
    if (said := own_sentences(prompt)) and needs_reminder(said):
        lead.append(wrapper.REMINDER)
    return rendered(block.entries, block.left_out, [*lead, *block.lead]) if lead else block


def pointed(engine: Engine, block: Block, prompt: str) -> tuple[Block, str | None]:
    """With the earlier conversation that a prompt takes up. It quotes nothing from it."""
    if engine.policy.recall.mode is not BlockMode.SCOPED:
        return block, None
    with engine.store.read():
        earlier = earlier_conversation(engine, prompt)
    if earlier is None:
        return block, None
    name = redact(earlier.conversation)[:_ID_CHARS]
    line = wrapper.EARLIER.format(shown(earlier.time) if earlier.time else "undated", _quoted(name))
    return rendered(block.entries, block.left_out, [*block.lead, wrapper.inert(line)]), name


def _quoted(name: str) -> str:
    """As JSON, which is how a tool gets it, and with nothing left for `inert` to change."""
    plain = json.dumps(name, ensure_ascii=False)
    if wrapper.inert(plain) == plain:
        return plain
    return json.dumps(name[:_ODD_ID_CHARS]).replace("<", r"\u003c").replace(" ", r"\u0020")

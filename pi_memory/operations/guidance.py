"""Tells the agent how to save what the user says: once a conversation, and when it may be due."""

from collections.abc import Collection

from pi_memory.engine import Engine
from pi_memory.judge.reminder import needs_reminder
from pi_memory.model.enums import BlockMode
from pi_memory.model.recall import Block
from pi_memory.operations.in_context import GUIDANCE
from pi_memory.recall.block import rendered
from pi_memory.retain.capture.statements import own_sentences
from pi_memory.text import wrapper


def guided(engine: Engine, block: Block, prompt: str, held: Collection[str]) -> Block:
    """For a conversation that is capturing. These lines come on top of the budget."""
    if engine.policy.recall.mode is not BlockMode.SCOPED or not engine.policy.capture.enabled:
        return block
    lead = [] if GUIDANCE in held else [wrapper.GUIDANCE]
    if (said := own_sentences(prompt)) and needs_reminder(said):
        lead.append(wrapper.REMINDER)
    return rendered(block.entries, block.left_out, lead) if lead else block

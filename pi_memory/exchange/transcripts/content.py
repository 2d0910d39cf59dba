"""The parts of a message that hosts have in common, and what they add to a user's words."""

import re
from datetime import datetime

from pi_memory.exchange.transcripts.lines import text_at, word_at
from pi_memory.model.errors import BadInput
from pi_memory.model.times import parse_time

# A message that opens like this was written by the host, though its role says "user".
_HOST_OPENINGS = (
    "<command-",
    "<local-command-",
    "<bash-",
    "<task-notification",
    "<teammate-message",
    "<system-reminder",
    "<user-prompt-submit-hook",
    "<ide_",
    "<environment_context",
    "<user_instructions",
    "<user_shell_command",
    "<turn_aborted",
    "<subagent_notification",
    "[Request interrupted",
    "# AGENTS.md instructions for ",
    "This session is being continued from a previous conversation",
    "[Scheduled prompt #",
    "You have not yet marked the task as complete using the task_complete tool.",
    "Analyze this codebase and create a .github/copilot-instructions.md file",
)
# pi expands a skill or an @file argument in front of the words that came with it.
_EXPANSION = re.compile(r'\s*<(skill|file) name=["\'].*?(?:</\1>|\Z)', re.DOTALL)
# A host puts these in front of the person's words, or sends them alone.
_CONTEXT = re.compile(r"\s*<(ide_\w+|system-reminder|environment_context)>.*?</\1>", re.DOTALL)
_REMINDER = re.compile(r"\n<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)
_IDE_CONTEXT = ("# Context from my IDE setup", "# Files mentioned by the user")
_IDE_REQUEST = "## My request for Codex:"


def typed_words(text: str) -> str:
    """What the person typed, out of a message in their name. Empty if the host wrote it all."""
    start = 0
    while expansion := _EXPANSION.match(text, start):
        start = expansion.end()
    while context := _CONTEXT.match(text, start):
        start = context.end()
    text = text[start:].strip()
    if text.startswith(_IDE_CONTEXT):
        _, found, request = text.rpartition(_IDE_REQUEST)
        text = request if found else ""
    return "" if text.startswith(_HOST_OPENINGS) else _REMINDER.sub("", text).strip()


def texts_in(content: object) -> list[str]:
    """The text blocks of a message, without its thinking, images and tool calls."""
    if isinstance(content, str):
        return [content]
    blocks = content if isinstance(content, list) else []
    return [text_at(block, "text") for block in blocks if word_at(block, "type") == "text"]


def prompt_in(content: object) -> str:
    """A block that opens with context counts only alone, so that stored turns keep their ids."""
    blocks = [(text, words) for text in texts_in(content) if (words := typed_words(text))]
    plain = [words for text, words in blocks if not _CONTEXT.match(text)]
    return "\n\n".join(plain or [words for _, words in blocks])


def reply_in(content: object) -> str:
    return "\n\n".join(filter(None, map(str.strip, texts_in(content))))


def time_in(*values: object) -> datetime | None:
    """The first value that is a time. A host's turn is worth keeping without one."""
    for value in values:
        if isinstance(value, str | int | float):
            try:
                return parse_time(value)
            except BadInput:
                continue
    return None

"""Claude Code's transcripts, in which most `user` lines are not the user."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from pi_memory.exchange.transcripts.answers import claude_answers
from pi_memory.exchange.transcripts.content import (
    prompt_in,
    reply_in,
    texts_in,
    time_in,
    typed_words,
)
from pi_memory.exchange.transcripts.lines import Entry, Lines, text_at, value_at, word_at
from pi_memory.exchange.transcripts.tree import Tree
from pi_memory.model.turn import Role, Turn

# People do type through "sdk-ts" and "sdk-py", on which front ends are built.
HEADLESS = ("sdk-cli", "mcp", "claude-code-github-action")

_NOT_SPOKEN = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
_HUMAN_ORIGINS = ("", "human", "cli")
# Tool output can imitate the marker, so the fixed opening is required too.
_REJECTION = "The user doesn't want to proceed with this tool use."
_FEEDBACK = "the user said:"
# A hook answers these, so they get no line of their own that would say who sent them.
_OUR_COMMAND = re.compile(r"/(memory-[a-z-]+|maintain-memory|apply-memory-patch)(\s|$)")
# More than anyone types during one reply.
_QUEUE_LENGTH = 100


def turns(entries: Iterable[Entry], conversation: str, unspoken: bool = False) -> Iterator[Turn]:
    """`unspoken` adds the lines that the host wrote in the user's name, as untyped turns."""
    queue, other_calls = _Queue(), set[str]()
    for entry in entries:
        kind = word_at(entry, "type")
        if kind == "queue-operation":
            yield from queue.apply(entry, conversation)
        elif kind == "assistant":
            yield from queue.take_delivered()
            calls = (it for it in _blocks(entry) if text_at(it, "name") != "AskUserQuestion")
            other_calls.update(text_at(it, "id") for it in calls)
            if _is_spoken(entry) and (text := reply_in(value_at(entry, "message", "content"))):
                yield _turn(entry, conversation, Role.ASSISTANT, text)
        elif text := _words_in(entry) or _answers(entry, other_calls):
            queue.discard(text)
            typed = _is_spoken(entry) and text_at(entry, "entrypoint") not in HEADLESS
            if unspoken or _is_spoken(entry):
                yield replace(_turn(entry, conversation, Role.USER, text), typed=typed)
    yield from queue.take_delivered()
    yield from queue.waiting


def abandoned(lines: Lines) -> set[int]:
    """Prompts that a rewind replaced, and all that followed from them.

    Being off the active branch is not enough: parallel tool calls fork the tree too.
    """
    tree, prompts = Tree(), []
    for entry in lines:
        if (uuid := text_at(entry, "uuid")) and not entry.get("isSidechain"):
            parent = text_at(entry, "parentUuid") or text_at(entry, "logicalParentUuid")
            tree.add(lines.number, uuid, parent or None)
            if _is_spoken(entry) and word_at(entry, "type") == "user" and _prompt(entry):
                prompts.append(lines.number)
    active = tree.branch()
    forks = {tree.parents[line] for line in prompts if line in active} - {None}
    left = {line for line in prompts if line not in active and tree.parents[line] in forks}
    for line, parent_line in tree.parents.items():
        if parent_line in left:
            left.add(line)
    return left


class _Queue:
    """Messages typed during a run. Older versions record them here and nowhere else."""

    def __init__(self) -> None:
        self.waiting: list[Turn] = []
        self._delivered: list[Turn] = []

    def apply(self, entry: Entry, conversation: str) -> Iterator[Turn]:
        operation, text = entry.get("operation"), prompt_in(entry.get("content"))
        if operation == "enqueue" and text and not _OUR_COMMAND.match(text):
            self.waiting.append(_turn(entry, conversation, Role.USER, text))
        elif operation == "popAll":
            self.waiting.clear()
        if self.waiting and (operation == "remove" or len(self.waiting) > _QUEUE_LENGTH):
            self._delivered.append(self.waiting.pop(0))
        if len(self._delivered) > _QUEUE_LENGTH:
            yield self._delivered.pop(0)

    def discard(self, text: str) -> None:
        """The message has a line of its own, which also says who wrote it."""
        for held in (self._delivered, self.waiting):
            if same := next((turn for turn in held if turn.text == text), None):
                held.remove(same)
                return

    def take_delivered(self) -> list[Turn]:
        delivered, self._delivered = self._delivered, []
        return delivered


def _is_spoken(entry: Entry) -> bool:
    parts = (entry, entry.get("attachment"))
    return (
        not any(value_at(part, flag) for part in parts for flag in _NOT_SPOKEN)
        and all(text_at(part, "origin", "kind") in _HUMAN_ORIGINS for part in parts)
        and text_at(entry, "attachment", "commandMode") in ("", "prompt")
        and entry.get("promptSource") != "system"
    )


def _words_in(entry: Entry) -> str:
    if text_at(entry, "attachment", "type") == "queued_command":
        return prompt_in(value_at(entry, "attachment", "prompt"))
    if word_at(entry, "type") != "user":
        return ""
    feedback = dict.fromkeys(map(_feedback, _blocks(entry)))
    return "\n\n".join(filter(None, [*feedback, _prompt(entry)]))


def _answers(entry: Entry, other_calls: set[str]) -> str:
    """Another tool's result could have the same shape."""
    if any(text_at(block, "tool_use_id") in other_calls for block in _blocks(entry)):
        return ""
    return typed_words(claude_answers(entry.get("toolUseResult")))


def _blocks(entry: Entry) -> list[object]:
    content = value_at(entry, "message", "content")
    return content if isinstance(content, list) else []


def _prompt(entry: Entry) -> str:
    return prompt_in(value_at(entry, "message", "content"))


def _feedback(block: object) -> str:
    """What the user said when they rejected a tool call."""
    if text_at(block, "type") != "tool_result" or not value_at(block, "is_error"):
        return ""
    text = "\n".join(texts_in(value_at(block, "content")))
    return typed_words(text.partition(_FEEDBACK)[2]) if text.startswith(_REJECTION) else ""


def _turn(entry: Entry, conversation: str, role: Role, text: str) -> Turn:
    return Turn(
        conversation=conversation,
        role=role,
        text=text,
        turn_id=text_at(entry, "uuid") or None,
        time=time_in(entry.get("timestamp")),
    )

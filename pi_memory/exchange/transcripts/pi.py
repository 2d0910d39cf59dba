"""pi's sessions. Version 1 is a list without ids; versions 2 and 3 are a tree."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import PureWindowsPath
from typing import NamedTuple

from pi_memory.exchange.transcripts.content import prompt_in, reply_in, time_in
from pi_memory.exchange.transcripts.lines import Entry, Lines, text_at, value_at, word_at
from pi_memory.exchange.transcripts.tree import Tree
from pi_memory.model.turn import Role, Turn


class Part(NamedTuple):
    """One piece of an entry. A role that is not listed here is the entry's own, as `compaction`."""

    # user, assistant, thinking, toolCall, toolResult, toolError or shell.
    role: str
    text: str
    tool: str = ""
    # A user's text without what pi put around it.
    typed: str = ""
    arguments: object = None
    # The id that a call shares with its result.
    call: str = ""


def parts(entry: Entry) -> Iterator[Part]:
    message = entry.get("message") if word_at(entry, "type") == "message" else None
    role, content = word_at(message, "role"), value_at(message, "content")
    if role == "user":
        yield Part(role, reply_in(content), typed=prompt_in(content))
    elif role == "assistant":
        yield Part(role, reply_in(content))
        for block in content if isinstance(content, list) else ():
            if (kind := word_at(block, "type")) == "thinking":
                yield Part(kind, text_at(block, "thinking"))
            elif kind == "toolcall":
                tool, arguments = text_at(block, "name"), value_at(block, "arguments")
                yield Part("toolCall", "", tool, arguments=arguments, call=text_at(block, "id"))
    elif role == "toolresult":
        kind = "toolError" if value_at(message, "isError") else "toolResult"
        tool, call = text_at(message, "toolName"), text_at(message, "toolCallId")
        yield Part(kind, reply_in(content), tool, call=call)
    elif role == "bashexecution":
        if not value_at(message, "excludeFromContext"):
            yield Part("shell", f"{text_at(message, 'command')}\n{text_at(message, 'output')}")
    else:
        text = text_at(entry, "summary") or reply_in(content or entry.get("content"))
        yield Part(text_at(message, "role") or text_at(entry, "type"), text)


def time_of(entry: Entry) -> datetime | None:
    return time_in(entry.get("timestamp"), value_at(entry, "message", "timestamp"))


def turns(entries: Iterable[Entry], conversation: str) -> Iterator[Turn]:
    for entry in entries:
        for part in parts(entry):
            if text := part.text if part.role == "assistant" else part.typed:
                yield Turn(
                    conversation=conversation,
                    role=Role(part.role),
                    text=text,
                    turn_id=text_at(entry, "id") or None,
                    time=time_of(entry),
                )


def is_header(entry: Entry) -> bool:
    return word_at(entry, "type") == "session"


def parent_of(header: Entry) -> str:
    """The file of the session that this one was forked from."""
    return text_at(header, "parentSession") or text_at(header, "branchedFrom")


def id_in(path: str) -> str | None:
    """A session's id ends the name of its file."""
    return PureWindowsPath(path).stem.split("_", 1)[-1] or None


def tree_of(lines: Lines) -> Tree:
    tree = Tree()
    for entry in lines:
        if not is_header(entry) and (entry_id := text_at(entry, "id")):
            is_root = entry.get("parentId", "") is None
            tree.add(lines.number, entry_id, None if is_root else text_at(entry, "parentId"))
    return tree


def abandoned(lines: Lines, leaf: str | None = None) -> set[int]:
    """The lines that do not lead to this leaf, or to the active one."""
    tree = tree_of(lines)
    branch = tree.branch(leaf)
    return {line for line in tree.parents if line not in branch}

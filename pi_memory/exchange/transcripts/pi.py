"""pi's sessions. Version 1 is a list without ids; versions 2 and 3 are a tree."""

from collections.abc import Iterable, Iterator
from pathlib import PureWindowsPath

from pi_memory.exchange.transcripts.content import prompt_in, reply_in, time_in
from pi_memory.exchange.transcripts.lines import Entry, Lines, text_at, value_at, word_at
from pi_memory.exchange.transcripts.tree import Tree
from pi_memory.model.turn import Role, Turn


def turns(entries: Iterable[Entry], conversation: str) -> Iterator[Turn]:
    for entry in entries:
        role = word_at(entry, "message", "role")
        if word_at(entry, "type") != "message" or role not in ("user", "assistant"):
            continue
        content = value_at(entry, "message", "content")
        if text := prompt_in(content) if role == "user" else reply_in(content):
            yield Turn(
                conversation=conversation,
                role=Role(role),
                text=text,
                turn_id=text_at(entry, "id") or None,
                time=time_in(entry.get("timestamp"), value_at(entry, "message", "timestamp")),
            )


def parent_of(header: Entry) -> str | None:
    """The id of the session that this one was forked from, which ends the name of its file."""
    path = text_at(header, "parentSession") or text_at(header, "branchedFrom")
    return PureWindowsPath(path).stem.split("_", 1)[-1] or None


def tree_of(lines: Lines) -> Tree:
    tree = Tree()
    for entry in lines:
        if word_at(entry, "type") != "session" and (entry_id := text_at(entry, "id")):
            is_root = entry.get("parentId", "") is None
            tree.add(lines.number, entry_id, None if is_root else text_at(entry, "parentId"))
    return tree


def abandoned(lines: Lines, leaf: str | None = None) -> set[int]:
    """The lines that do not lead to this leaf, or to the active one."""
    tree = tree_of(lines)
    branch = tree.branch(leaf)
    return {line for line in tree.parents if line not in branch}

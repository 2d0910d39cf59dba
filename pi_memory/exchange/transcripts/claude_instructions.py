"""The instruction files that a Claude Code transcript shows the model to have now."""

import re
from collections.abc import Iterator

from pi_memory.exchange.transcripts.lines import text_at, value_at
from pi_memory.exchange.transcripts.tail import Tail
from pi_memory.model.recall import Loaded

_PARENT = re.compile(rb'\{"parentUuid":"([\w-]+)"')


def recorded(tail: Tail, *, nested: bool) -> list[Loaded] | None:
    """None if it does not say. `nested` adds the files that came with a read."""
    compacted = _compacted(tail)
    marks = [b'"type":"instructions"', *[b'"type":"nested_memory"'] * nested]
    starts = sorted(start for mark in marks for start in tail.starts(mark, compacted))
    if len(starts) > 1:
        branch = set(_branch(tail, starts[0]))
        starts = [start for start in starts if start in branch]
    files: dict[str, str] = {}
    is_listed = False
    for start in starts:
        attachment = value_at(tail.entry(start), "attachment")
        listed = _list(attachment, "files")
        # After a resume, it lists only what has changed.
        is_listed |= bool(listed) and not value_at(attachment, "changed")
        for path in _list(attachment, "removed"):
            files.pop(str(path), None)
        for file in (*listed, value_at(attachment, "content")):
            if path := text_at(file, "path"):
                files[path] = text_at(file, "content")
    # With no file to list, it still writes what follows the list.
    sees_all = tail.is_whole or compacted > 0
    if is_listed or (sees_all and tail.data.find(b'"type":"session_context"', compacted) >= 0):
        return [Loaded(path, text) for path, text in files.items()]
    return None


def has_answered(tail: Tail) -> bool:
    """Whether the model has been asked since the last compaction, and so has its files."""
    return next(tail.starts(b'"type":"assistant"', _compacted(tail)), None) is not None


def _compacted(tail: Tail) -> int:
    return next(tail.starts(b'"subtype":"compact_boundary"'), 0)


def _branch(tail: Tail, earliest: int) -> Iterator[int]:
    """Where each line starts that a rewind has not left behind, the latest first."""
    start = tail.data.rfind(b'\n{"parentUuid":') + 1
    while start >= earliest:
        yield start
        parent = _PARENT.match(tail.data, start)
        if not parent or (found := tail.data.rfind(b'"uuid":"%s"' % parent[1], 0, start)) < 0:
            return
        start = tail.start_of(found)


def _list(entry: object, key: str) -> list[object]:
    return value if isinstance(value := value_at(entry, key), list) else []

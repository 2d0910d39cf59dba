"""Makes a server's reply fit to show: redacted, without what was forgotten here, and bounded."""

import re
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Any

import msgspec

from pi_memory.engine import Engine
from pi_memory.hindsight.connection import Connection
from pi_memory.model.scope import Scope
from pi_memory.text.marks import FORGOTTEN

OUTPUT_BYTES = 40_000
# The longest text and list, tried in turn until the whole fits.
_LIMITS = ((16_000, 200), (2_000, 100), (500, 50), (200, 20), (80, 8), (40, 3), (20, 1))
_ITEM_LIMITS = (500, 20)
_DEPTH = 12
# Cleaned with room to spare, so that a cut cannot part a secret from its label.
_MARGIN = 4_000
# The server joins a fact's parts with a bar, and a conversation comes back as JSON.
_SEAMS = re.compile(r'\\n| \| |"\s*[:,}\]]\s*"?|[{\[]"| \((?=mentioned_at=)')


def is_forgotten(engine: Engine, scope: Scope, text: str) -> bool:
    marks = engine.tombstones
    spellings = {text, _SEAMS.sub("\n", text)} if marks.tombstones else ()
    return any(marks.blocking(spelling, scope) for spelling in spellings)


def shown(connection: Connection, reply: Any) -> Any:
    """Long texts and lists are cut, each with a mark that says so."""
    safe = _cleaner(connection)
    for chars, items in _LIMITS:
        cut = _cut(reply, safe, chars, items)
        if _size(cut) <= OUTPUT_BYTES:
            return cut
    return {"note": "The reply is too large to show. Ask for less."}


def page(
    connection: Connection, items: list[Any], total: int | None, offset: int
) -> dict[str, Any]:
    """As many whole items as fit. `nextOffset` leads on from the last of them."""
    safe, left = _cleaner(connection), OUTPUT_BYTES - 1_000
    kept: list[Any] = []
    for item in items:
        cut = _cut(item, safe, *_ITEM_LIMITS)
        left -= _size(cut) + 1
        if left < 0 and kept:
            break
        kept.append(cut)
    end = offset + len(kept)
    total = offset + len(items) if total is None else total
    return {"items": kept, "total": total, "nextOffset": end if kept and end < total else None}


def _cleaner(connection: Connection) -> Callable[[str], str]:
    engine = connection.engine

    @cache
    def safe(text: str) -> str:
        text = engine.screen.clean(connection.client.without_key(text))
        return FORGOTTEN if is_forgotten(engine, connection.place.scope, text) else text

    return safe


def _cut(value: Any, safe: Callable[[str], str], chars: int, items: int, depth: int = 0) -> Any:
    if isinstance(value, str):
        text = safe(value[: chars + _MARGIN])
        whole = len(text) <= chars and len(value) <= chars + _MARGIN
        return text if whole else f"{text[:chars]}… [cut from {len(value):,} characters]"
    if not isinstance(value, dict | list | tuple):
        return value
    if depth >= _DEPTH:
        return "… [cut]"
    if not isinstance(value, dict):
        more = [f"… [{len(value) - items:,} more]"] if len(value) > items else []
        return [_cut(item, safe, chars, items, depth + 1) for item in value[:items]] + more
    keys = max(items, 100)
    fields = {
        safe(name[:200]): _cut(item, safe, chars, items, depth + 1)
        for name, item in islice(value.items(), keys)
    }
    return fields | ({"…": f"[{len(value) - keys:,} more]"} if len(value) > keys else {})


def _size(value: Any) -> int:
    return len(msgspec.json.encode(value))

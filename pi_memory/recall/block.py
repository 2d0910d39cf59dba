"""Lays out the recall block within its budget."""

from collections.abc import Sequence

from pi_memory.model.recall import Block, BlockEntry, Tier
from pi_memory.text import wrapper
from pi_memory.text.tokens import count_tokens

_HEADINGS = {
    Tier.STANDING: wrapper.STANDING,
    Tier.TAUGHT: wrapper.TAUGHT,
    Tier.RELEVANT: wrapper.RELEVANT,
    Tier.WARNING: wrapper.WARNINGS,
    Tier.UNREVIEWED: wrapper.UNREVIEWED,
    Tier.REMOTE: wrapper.REMOTE,
}
_FRAME = (wrapper.OPEN, wrapper.INTRO, wrapper.CLOSE)


class Layout:
    """Takes whole entries for as long as they fit, and counts those that do not."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._entries: dict[str, BlockEntry] = {}
        self._tiers: set[Tier] = set()
        self._left_out: set[str] = set()
        # Room for the count is always kept, so that it never displaces a record.
        self._used = count_tokens("\n".join((*_FRAME, wrapper.LEFT_OUT.format(999_999))))

    def add(self, entry: BlockEntry, share: float = 1.0) -> bool:
        """Add an entry if the block then takes no more than `share` of its budget."""
        cost = count_tokens(_line(entry))
        cost += 0 if entry.tier in self._tiers else count_tokens(_HEADINGS[entry.tier])
        if self._used + cost > self._budget * share:
            self._left_out.add(entry.id)
            return False
        self._used += cost
        self._left_out.discard(entry.id)
        self._tiers.add(entry.tier)
        self._entries[entry.id] = entry
        return True

    def withdraw(self, id_: str) -> None:
        """Take an entry out again, without making its room available."""
        self._left_out.discard(id_)
        self._entries.pop(id_, None)

    @property
    def left_out(self) -> int:
        return len(self._left_out)

    def block(self, unread: int = 0) -> Block:
        """`unread` more were left out without being tried."""
        block = rendered(list(self._entries.values()), self.left_out + unread)
        return block if block.tokens <= self._budget else Block()


def rendered(entries: Sequence[BlockEntry], left_out: int = 0, lead: Sequence[str] = ()) -> Block:
    """The block that holds these entries. With nothing to say, it is empty."""
    ordered: list[BlockEntry] = []
    lines = list(lead)
    for tier, heading in _HEADINGS.items():
        if section := [entry for entry in entries if entry.tier is tier]:
            lines += [heading, *map(_line, section)]
            ordered += section
    if left_out:
        lines.append(wrapper.LEFT_OUT.format(left_out))
    text = "\n".join((*_FRAME[:-1], *lines, _FRAME[-1])) if lines else ""
    ids = [entry.id for entry in ordered]
    tokens = count_tokens(text)
    return Block(
        text=text, ids=ids, tokens=tokens, entries=ordered, left_out=left_out, lead=[*lead]
    )


def joined(first: Block, second: Block) -> Block:
    if not (first.text and second.text):
        return first if first.text else second
    lead = list(dict.fromkeys((*first.lead, *second.lead)))
    return rendered([*first.entries, *second.entries], max(first.left_out, second.left_out), lead)


def _line(entry: BlockEntry) -> str:
    return wrapper.line(entry.id, entry.text)

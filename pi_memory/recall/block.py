"""Lays out the recall block within its budget."""

from collections.abc import Sequence
from datetime import datetime

from pi_memory.model.recall import Block, Tier
from pi_memory.model.record import Statement
from pi_memory.text import wrapper
from pi_memory.text.secrets.scan import redact
from pi_memory.text.tokens import count_tokens

_HEADINGS = {
    Tier.STANDING: wrapper.STANDING,
    Tier.RELEVANT: wrapper.RELEVANT,
    Tier.WARNING: wrapper.WARNINGS,
    Tier.UNREVIEWED: wrapper.UNREVIEWED,
    Tier.REMOTE: wrapper.REMOTE,
}
_FRAME = (wrapper.OPEN, wrapper.INTRO, wrapper.CLOSE)


def line_for(id_: str, statement: Statement, date: datetime, cautions: Sequence[str] = ()) -> str:
    return line(id_, _worded(statement, cautions, f"{date:%Y-%m-%d}"))


def said_by(statement: Statement, cautions: Sequence[str]) -> str:
    """Its line without id and date. Only for comparing: it has not been scanned for secrets."""
    return wrapper.inert(_worded(statement, cautions))


def _worded(statement: Statement, cautions: Sequence[str], date: str = "") -> str:
    exceptions = (*statement.does_not_apply_when, *statement.known_exceptions)
    remarks = (
        date,
        f"for {', '.join(statement.scope.paths)}" if statement.scope.paths else "",
        f"not when {', '.join(exceptions)}" if exceptions else "",
        *cautions,
    )
    heading = f"{statement.heading}: " if statement.heading else ""
    return f"{heading}{statement.text} ({'; '.join(filter(None, remarks))})"


def line(id_: str, text: str) -> str:
    return wrapper.inert(f"- [{id_}] {redact(text)}")


class Layout:
    """Takes whole lines for as long as they fit, and counts those that do not."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._sections: dict[Tier, dict[str, str]] = {}
        self._left_out: set[str] = set()
        # Room for the count is always kept, so that it never displaces a record.
        self._used = count_tokens("\n".join((*_FRAME, wrapper.LEFT_OUT.format(999_999))))

    def add(self, tier: Tier, id_: str, text: str, share: float = 1.0) -> bool:
        """Add a line if the block then takes no more than `share` of its budget."""
        cost = count_tokens(text) + (0 if tier in self._sections else count_tokens(_HEADINGS[tier]))
        if self._used + cost > self._budget * share:
            self._left_out.add(id_)
            return False
        self._used += cost
        self._left_out.discard(id_)
        self._sections.setdefault(tier, {})[id_] = text
        return True

    def withdraw(self, tier: Tier, id_: str) -> None:
        """Take a line out again, without making its room available."""
        self._left_out.discard(id_)
        self._sections.get(tier, {}).pop(id_, None)

    def block(self) -> Block:
        lines: list[str] = []
        ids: list[str] = []
        for tier, heading in _HEADINGS.items():
            if section := self._sections.get(tier):
                lines += [heading, *section.values()]
                ids += section
        if self._left_out:
            lines.append(wrapper.LEFT_OUT.format(len(self._left_out)))
        return framed(lines, ids, self._budget)


def framed(lines: Sequence[str], ids: list[str], budget: int) -> Block:
    text = "\n".join((*_FRAME[:-1], *lines, _FRAME[-1]))
    if not lines or count_tokens(text) > budget:
        return Block(text="", ids=[], tokens=0)
    return Block(text=text, ids=ids, tokens=count_tokens(text))

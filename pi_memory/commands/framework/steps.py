"""Rewords the commands that an output advises, for a host that has slash commands for them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from pi_memory.commands.framework.catalogue import Catalogue
from pi_memory.commands.framework.parser import SHARED
from pi_memory.commands.lines import Cell, Line, Span, Table, name
from pi_memory.model.errors import BadUsage

# Given a slash command's name and what follows it, what to type in the host. None if it lacks it.
Spell = Callable[[str, str], str | None]

# A shell's quotes and operators mean something else after a slash command.
_PLAIN = re.compile(r"pi-memory ([\w./=:, -]+)")
_QUOTED = re.compile(r"`(pi-memory [^`]+)`")


@dataclass(frozen=True)
class Steps:
    catalogue: Catalogue
    spell: Spell

    def in_line(self, line: Line) -> Line:
        """Only what a view marked as a command. Stored text that names one stays as it is."""
        if isinstance(line, Table):
            return replace(line, rows=[[self._in_cell(it) for it in row] for row in line.rows])
        return self._in_cell(line)

    def in_message(self, message: str) -> str:
        return _QUOTED.sub(lambda found: f"`{self._spelled(found[1]) or found[1]}`", message)

    def _in_cell(self, cell: Cell) -> Cell:
        parts: list[str | Span] = []
        for part in cell if isinstance(cell, tuple) else (cell,):
            typed = isinstance(part, Span) and part == name(part.text) and self._spelled(part.text)
            if typed and parts and isinstance(prompt := parts[-1], Span):
                parts[-1] = replace(prompt, text=prompt.text.removesuffix("$ "))
            parts.append(name(typed) if typed else part)
        return tuple(parts)

    def _spelled(self, shell_line: str) -> str | None:
        found = _PLAIN.fullmatch(shell_line)
        words = found[1].split() if found else []
        if not words or any(word.partition("=")[0] in SHARED for word in words):
            return None
        if words == ["review"]:
            return self.spell("memory-review", "")
        try:
            command, used = self.catalogue.resolve(words)
        except BadUsage:
            return None
        group = self.catalogue.under(words[0])[words[0]]
        slash, rest = (command.slash, words[used:]) if command.slash else (group.slash, words[1:])
        return self.spell(slash, " ".join(rest)) if slash and command.in_hosts else None

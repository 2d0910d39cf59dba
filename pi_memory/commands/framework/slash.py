"""Runs a command from a host's slash command, where people do not quote their sentences."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from pi_memory.commands.framework.call import Call
from pi_memory.commands.framework.catalogue import Catalogue
from pi_memory.commands.framework.declare import Command
from pi_memory.commands.framework.help import help_for
from pi_memory.commands.framework.outcome import as_json, failure, run
from pi_memory.commands.framework.parser import parse, takes
from pi_memory.commands.framework.steps import Spell, Steps
from pi_memory.commands.lines import plain
from pi_memory.model.errors import BadUsage

# A quote counts only around a whole word, so that "don't" is safe.
_WORD = re.compile(r"""(?:"([^"]{0,4000})"|'([^']{0,4000})')(?=\s|$)|(\S+)""")
_MOST_FLAG_WORDS = 200


@dataclass(frozen=True)
class SlashReply:
    text: str
    failed: bool = False


def slash_commands(catalogue: Catalogue) -> dict[str, Command]:
    return {command.slash: command for command in catalogue.all() if command.slash}


def run_slash(
    catalogue: Catalogue,
    command: Command,
    call: Call,
    typed: str,
    spell: Spell = lambda _name, _line: None,
    only: Collection[str] | None = None,
) -> SlashReply:
    """`typed` is what follows the slash command. A failure is a reply too.

    The commands that it advises are worded by `spell`. `only` names all that may run here.
    """
    steps = Steps(catalogue, spell)
    try:
        found = list(_WORD.finditer(typed))
        named = command.name.split()
        chosen, used = catalogue.resolve([*named, *map(_unquoted, found)])
        words = _words(chosen, typed, found[used - len(named) :])
        if {"-h", "--help"} & set(words[: words.index("--")] if "--" in words else words):
            return SlashReply(plain(help_for(catalogue, chosen)))
        if not chosen.in_hosts or (only is not None and chosen.name not in only):
            return SlashReply(f"Run `pi-memory {chosen.name}` in a terminal.", failed=True)
        arguments, shared = parse(chosen, words)
        if others := [flag for flag in shared if flag != "--json"]:
            raise BadUsage(f"The host sets {others[0]}. To choose it, use the command line.")
        outcome = run(chosen, call, arguments)
        text = (
            as_json(outcome.result)
            if shared["--json"]
            else plain(map(steps.in_line, outcome.lines()))
        )
        return SlashReply(text, outcome.failed)
    except Exception as error:
        return SlashReply(plain([steps.in_message(failure(error)["message"])]), failed=True)


def _words(command: Command, typed: str, found: list[re.Match[str]]) -> list[str]:
    """If the last argument is text, it is all that stands between leading and trailing flags."""
    words = [_unquoted(it) for it in found]
    positional = [parameter for parameter in command.parameters if not parameter.is_flag]
    if not positional or not positional[-1].arg.text:
        return words
    start = _after_flags(command, words, 0)
    ends = range(max(start, len(words) - _MOST_FLAG_WORDS), len(words) + 1)
    end = next((end for end in ends if _after_flags(command, words, end) == len(words)), len(words))
    first = start + len(positional) - 1
    if first >= end:
        return words
    text = words[first] if first + 1 == end else typed[found[first].start() : found[end - 1].end()]
    return [*words[:start], *words[end:], "--", *words[start:first], text]


def _after_flags(command: Command, words: list[str], at: int) -> int:
    while at < len(words) and words[at].startswith("-") and (step := takes(command, words[at])):
        at += step
    return at


def _unquoted(word: re.Match[str]) -> str:
    return word[word.lastindex or 0]

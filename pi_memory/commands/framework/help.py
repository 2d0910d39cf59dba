"""The help of the program, of a group and of a command."""

from collections.abc import Iterator

from pi_memory.commands.framework.catalogue import Catalogue
from pi_memory.commands.framework.declare import Command
from pi_memory.commands.framework.parser import parser_for
from pi_memory.commands.lines import Line, Table, faint, name, strong


def overview(catalogue: Catalogue) -> Iterator[Line]:
    yield "pi-memory: governed, local-first memory for coding agents"
    yield ""
    yield "usage: pi-memory COMMAND [--json] [--profile NAME] [--resource NAME] [--thread NAME]"
    width = max(len(word) for words in catalogue.sections.values() for word in words)
    for title, words in catalogue.sections.items():
        rows = [(name(word.ljust(width)), catalogue.under(word)[word].summary) for word in words]
        yield from ("", strong(title), Table(rows, indent=2))
    yield ""
    yield faint("`pi-memory COMMAND --help` describes one command. To begin: pi-memory setup")


def help_for(catalogue: Catalogue, command: Command) -> Iterator[Line]:
    if command.run:
        yield parser_for(command).format_help().rstrip()
    else:
        yield from (f"usage: pi-memory {command.name} COMMAND", "", command.help)
    if children := catalogue.children(command):
        rows = [(name(child.name.split()[-1]), child.summary) for child in children]
        yield from ("", "commands:", Table(rows, indent=2))

"""Which module declares each command, so that only the one asked for is imported."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from importlib import import_module

from pi_memory.commands.framework.declare import Command
from pi_memory.model.errors import BadUsage

# A section of the help, the first word of each command in it, and the modules that declare them.
Sections = Mapping[str, Mapping[str, str]]

SECTIONS: Sections = {
    "Retain": {
        "remember": ".retain",
        "write": ".retain",
        "worth": ".retain",
        "daily": ".notes",
        "scratchpad": ".notes",
    },
    "Recall": {
        "search": ".recall",
        "context": ".recall",
        "xray": ".recall",
        "list": ".records",
        "show": ".records",
        "history": ".records",
        "sessions": ".sessions",
    },
    "Review": {
        "inbox": ".inbox",
        "approve": ".inbox",
        "reject": ".inbox",
        "curate": ".inbox",
        "patch": ".patches",
        "inquiries": ".inquiries",
    },
    "Change": {
        "edit": ".revise",
        "supersede": ".revise",
        "deprecate": ".revise",
        "contest": ".revise",
        "uncontest": ".revise",
        "reinforce": ".revise",
        "forget": ".forget",
    },
    "Reflect": {
        "maintain": ".reflect",
        "diagnostics": ".reflect",
        "graph": ".reflect",
        "timeline": ".reflect",
        "meta-consolidation": ".reflect",
        "procedure-candidates": ".reflect",
        "skill": ".reflect",
        "failures": ".reflect",
        "handoff": ".reflect",
        "evidence": ".evidence",
        "background": ".background",
    },
    "Exchange": {
        "hindsight": ".hindsight.setup .hindsight.delivery .hindsight.memory .hindsight.calls "
        ".hindsight.imports .hindsight.traces .hindsight.session .hindsight.menu",
        "import": ".imports.stores .imports.transcript",
        "export": ".export",
    },
    "Hosts": {"conversation": ".conversation"},
    "Upkeep": {
        "doctor": ".doctor",
        "verify": ".upkeep",
        "reindex": ".upkeep",
        "backup": ".upkeep",
        "restore": ".upkeep",
        "project": ".projects",
        "config": ".config",
    },
}


class Catalogue:
    def __init__(self, *more: Sections) -> None:
        """`more` adds the commands that a front declares itself."""
        self.sections: dict[str, dict[str, str]] = {}
        for sections in (SECTIONS, *more):
            for title, words in sections.items():
                self.sections.setdefault(title, {}).update(words)
        self._modules = {word: it for words in self.sections.values() for word, it in words.items()}

    def under(self, word: str) -> dict[str, Command]:
        """The commands that start with a word, by name."""
        if word not in self._modules:
            raise _unknown("", word, list(self._modules))
        modules = (
            import_module(name, "pi_memory.commands") for name in self._modules[word].split()
        )
        values = (value for module in modules for value in vars(module).values())
        declared = (it for value in values for it in _commands_in(value))
        return {it.name: it for it in declared if it.name.split()[0] == word}

    def all(self) -> list[Command]:
        return [it for word in self._modules for it in self.under(word).values()]

    def children(self, command: Command) -> list[Command]:
        siblings = self.under(command.name.split()[0]).values()
        return [it for it in siblings if it.name.rpartition(" ")[0] == command.name]

    def resolve(self, words: Sequence[str]) -> tuple[Command, int]:
        """The command that the words start with, and how many of them name it."""
        commands = self.under(words[0])
        used = max(n for n in range(1, 4) if n <= len(words) and " ".join(words[:n]) in commands)
        command = commands[" ".join(words[:used])]
        if command.run is None and words[used:] and not words[used].startswith("-"):
            known = [child.name.split()[-1] for child in self.children(command)]
            raise _unknown(f"{command.name} ", words[used], known)
        if command.default and not {"-h", "--help"} & set(words):
            command = commands[f"{command.name} {command.default}"]
        return command, used


def _commands_in(value: object) -> list[Command]:
    """A module declares a command by naming it, or a tuple of them."""
    return [it for it in (value if type(value) is tuple else (value,)) if isinstance(it, Command)]


def _unknown(prefix: str, word: str, known: list[str]) -> BadUsage:
    close = get_close_matches(word[:50], known, n=1)
    step = f"Did you mean `{prefix}{close[0]}`?" if close else f"See `pi-memory {prefix}--help`."
    return BadUsage(f"There is no command `{prefix}{word[:200]}`. {step}")

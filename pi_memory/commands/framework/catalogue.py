"""Which module declares each command, so that only the one asked for is imported."""

from collections.abc import Mapping, Sequence
from importlib import import_module

from pi_memory.commands.framework.declare import Command
from pi_memory.model.errors import BadUsage
from pi_memory.model.wording import did_you_mean

# For each section of the help, its modules, and the first words of the commands that each declares.
Sections = Mapping[str, Mapping[str, str]]

_HINDSIGHT = ("setup", "delivery", "memory", "calls", "imports", "traces", "session", "menu")
SECTIONS: Sections = {
    "Retain": {".retain": "remember write worth", ".learn": "learn", ".notes": "daily scratchpad"},
    "Recall": {
        ".recall": "search context briefing xray",
        ".records": "list show history",
        ".sessions": "sessions",
    },
    "Review": {
        ".inbox": "inbox approve reject curate",
        ".patches": "patch",
        ".inquiries": "inquiries",
    },
    "Change": {
        ".edit": "edit supersede deprecate contest uncontest reinforce",
        ".guard": "guard",
        ".backtest": "guard",
        ".forget": "forget tombstones",
    },
    "Reflect": {
        ".reflect": "maintain diagnostics graph timeline meta-consolidation procedure-candidates "
        "skill failures handoff",
        ".evidence": "evidence",
        ".background": "background",
    },
    "Exchange": {
        **{f".hindsight.{module}": "hindsight" for module in _HINDSIGHT},
        ".imports.stores": "import",
        ".imports.transcript": "import",
        ".export": "export",
        ".share": "share",
    },
    "Hosts": {".conversation": "conversation"},
    "Upkeep": {
        ".upkeep": "verify reindex backup restore",
        ".projects": "project",
        ".config": "config",
    },
}


class Catalogue:
    def __init__(self, *more: Sections) -> None:
        """`more` adds the commands that a front declares itself."""
        # By title, the first word of each command, with the modules that declare it.
        self.sections: dict[str, dict[str, list[str]]] = {}
        for title, modules in (item for sections in (SECTIONS, *more) for item in sections.items()):
            for module, words in modules.items():
                for word in words.split():
                    self.sections.setdefault(title, {}).setdefault(word, []).append(module)
        self._modules = {word: it for words in self.sections.values() for word, it in words.items()}

    def under(self, word: str) -> dict[str, Command]:
        """The commands that start with a word, by name."""
        if word not in self._modules:
            raise _unknown("", word, list(self._modules))
        modules = (import_module(name, "pi_memory.commands") for name in self._modules[word])
        values = (value for module in modules for value in vars(module).values())
        declared = (it for value in values for it in _commands_in(value))
        return {command.name: command for command in declared if command.name.split()[0] == word}

    def all(self) -> list[Command]:
        return [command for word in self._modules for command in self.under(word).values()]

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
    step = did_you_mean(word, known, f"See `pi-memory {prefix}--help`.", prefix=prefix)
    return BadUsage(f"There is no command `{prefix}{word[:200]}`. {step}")

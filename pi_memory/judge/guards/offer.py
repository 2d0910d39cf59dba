"""Which guard a person is offered for a rule, and the command that adds it."""

import shlex
from collections.abc import Iterable

from pi_memory.judge.guards.suggestion import suggest
from pi_memory.model.guard import Guard


def offered(text: str, proposed: Guard | None, had: Iterable[Guard] = ()) -> Guard | None:
    """What its writer proposed, or else what its wording suggests, if that guards any more."""
    guard = proposed or suggest(text)
    return guard if guard and adds_to(had, guard) else None


def adds_to(had: Iterable[Guard], new: Guard) -> bool:
    """A guard takes the place of one with the same trigger, so a milder one would weaken it."""
    same = (it for it in had if it.trigger == new.trigger)
    return all(it.level.strictness < new.level.strictness for it in same)


def add_command(record_id: str, guard: Guard) -> str:
    """Safe to paste into a shell, in any folder of the project."""
    # `guard add` reads ./ from the folder that it runs in.
    edit, within = (it and it.removeprefix("./") for it in (guard.edit, guard.within))
    flags = {"command": guard.command, "unless": guard.unless, "edit": edit, "adds": guard.adds}
    flags |= {"in": within, "level": guard.level if guard.level.strictness else None}
    words = ["pi-memory", "guard", "add", record_id]
    for flag, value in flags.items():
        if value:
            words += [f"--{flag}={value}"] if value.startswith("-") else [f"--{flag}", value]
    return shlex.join(words)

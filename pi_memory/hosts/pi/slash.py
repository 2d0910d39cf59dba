"""pi's slash commands: every declared one, and those that need pi's dialogs or its model."""

from pi_memory.commands.framework import Call
from pi_memory.commands.framework.catalogue import Catalogue
from pi_memory.commands.framework.slash import run_slash, slash_commands
from pi_memory.commands.learn import outcome_lines
from pi_memory.commands.lines import plain
from pi_memory.hosts import REPORTS, review, typed
from pi_memory.hosts.pi.wire import Wire
from pi_memory.model.errors import NotFound
from pi_memory.operations.consolidation import consolidate
from pi_memory.operations.learn import Complete
from pi_memory.operations.waiting import open_patches

_OWN = {
    "memory-review": "Review candidates, patches and conflicts, one at a time.",
    "consolidate-memory": "Ask this conversation's model what is worth keeping.",
}


def descriptions() -> dict[str, str]:
    return {
        name: command.summary for name, command in slash_commands(Catalogue(REPORTS)).items()
    } | _OWN


def run(name: str, line: str, call: Call, wire: Wire, complete: Complete) -> None:
    if name == "consolidate-memory":
        learned = consolidate(call.engine, complete)
        wire.show(plain(outcome_lines(learned)), "error" if learned.problems else "info")
        return
    if call.person and name in (typed.REVIEW, typed.PATCHES, typed.APPLY, "memory-inbox"):
        walk = review.Review(call.engine, call.person, call.channel)
        if walk.walk(name, line.strip()):
            wire.show(walk.summary())
            return
    _run_declared("memory-inbox" if name == "memory-review" else name, line, call, wire)


def _run_declared(name: str, line: str, call: Call, wire: Wire) -> None:
    """A patch that the command proposes is put before the person at once."""
    catalogue = Catalogue(REPORTS)
    command = slash_commands(catalogue).get(name)
    if command is None:
        raise NotFound(f"/{name} is gone. Run `pi-memory setup pi`, then /reload.")
    proposes = call.person and name in ("curate-memory", "maintain-memory")
    before = {patch.id for patch in open_patches(call.engine)} if proposes else set()
    reply = run_slash(catalogue, command, call, line, lambda *words: f"/{' '.join(words)}".rstrip())
    wire.show(reply.text, "error" if reply.failed else "info")
    if proposes and call.person:
        for patch in open_patches(call.engine):
            if patch.id not in before:
                walk = review.Review(call.engine, call.person, call.channel)
                walk.patches(patch.id)
                wire.show(f"{reply.text}\n{walk.summary()}")

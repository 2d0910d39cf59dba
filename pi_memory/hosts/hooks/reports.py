"""Answers a command that was typed in a host, to the person alone."""

from pathlib import Path

from pi_memory.commands.framework import Call
from pi_memory.commands.framework.catalogue import Catalogue
from pi_memory.commands.framework.slash import run_slash, slash_commands
from pi_memory.engine import Engine
from pi_memory.hosts import REPORTS, typed
from pi_memory.hosts.typed import Typed

# A model can schedule a prompt, and no hook can tell. So a prompt alone decides nothing.
_DECIDE_NOTHING = ("status", "xray", "maintain", "inbox", "patch list", "patch show")
# Past 10,000 characters or 2,500 tokens, a host cuts a hook's text or moves it to a file.
_MOST_CHARS = 8_000


def report(engine: Engine, host: str, command: Typed, folder: Path) -> str:
    def spell(name: str, line: str) -> str | None:
        reads = name not in (typed.PATCHES, typed.APPLY) or line.startswith(("list", "show "))
        works = reads or Typed(name, line).is_dialog
        return typed.spelled(host, name, line, folder) if works else None

    if command.name == typed.REVIEW:
        return f"Type {spell(command.name, '') or command.name} alone, with nothing after it."
    notices: list[str] = []
    engine.notify = notices.append
    call = Call(lambda: engine, channel=host, notify=notices.append, cwd=folder)
    catalogue = Catalogue(REPORTS)
    declared = slash_commands(catalogue)[command.name]
    reply = run_slash(catalogue, declared, call, command.line, spell, only=_DECIDE_NOTHING)
    text = "\n".join((*notices, reply.text))
    if len(text) > _MOST_CHARS:
        same = "patch" if command.name == typed.PATCHES else declared.name
        start = text[:_MOST_CHARS].rpartition("\n")[0]
        return f"{start}\n…\nFor all of it, use `pi-memory {same}` in a terminal."
    return text

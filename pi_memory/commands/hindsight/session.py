"""The conversation's controls, under the names that pi-hindsight gave them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import wraps
from typing import Any

from msgspec.structs import asdict

from pi_memory.commands import conversation
from pi_memory.commands.framework import Call
from pi_memory.commands.lines import Line, caution, good
from pi_memory.engine import Engine
from pi_memory.hindsight.settings.consent import configuration
from pi_memory.model.conversation import Mode
from pi_memory.operations.controls import Controls

_SET = "Run `pi-memory hindsight config {} true`."


class SessionControls(Controls, frozen=True, kw_only=True):
    # Whether Hindsight gets what is said, a skipped exchange aside.
    sends: bool
    # What else it would take, each with its next step.
    needs: list[str]


def _shown(now: SessionControls) -> Iterator[Line]:
    yield from conversation.control_lines(now)
    if now.sends:
        yield good("What is said here is sent to Hindsight.")
    else:
        yield caution("Nothing that is said here is sent to Hindsight.")
        yield from now.needs


def _needs(engine: Engine, now: Controls) -> Iterator[str]:
    found = configuration(engine)
    settings = found.settings
    if found.off:
        yield found.off
    if not settings.retain:
        yield f"Automatic retain is off in the settings. {_SET.format('retain.enabled')}"
    if not settings.project_enabled:
        yield f"The project bank is off. {_SET.format('banks.project.enabled')}"
    if not engine.policy.capture.enabled:
        yield "Capture is off. Run `pi-memory config set capture.enabled true`."
    if now.mode is not Mode.NORMAL:
        yield f"The mode is {now.mode}. Run `pi-memory hindsight mode normal`."
    if not now.retain:
        yield "Retain is off here. Run `pi-memory hindsight auto-retain on`."


def _with_needs(run: Callable[..., Controls]) -> Callable[..., SessionControls]:
    @wraps(run)
    def extended(call: Call, *arguments: Any, **options: Any) -> SessionControls:
        now = run(call, *arguments, **options)
        needs = list(_needs(call.engine, now))
        return SessionControls(**asdict(now), sends=not needs, needs=needs)

    return extended


ALIASES = tuple(
    replace(
        command,
        name=f"hindsight {name}",
        slash=f"hindsight:{slash}",
        run=command.run and _with_needs(command.run),
        view=_shown,
    )
    for command, name, slash in (
        (conversation.show, "session", "session"),
        (conversation.mode, "mode", "mode"),
        # `hindsight retain` stores a text.
        (conversation.retain, "auto-retain", "retain"),
        (conversation.next_opt_out, "next-opt-out", "next-opt-out"),
        (conversation.tag, "tag", "tag"),
    )
)

"""doctor."""

from collections.abc import Iterator
from typing import Annotated

from pi_memory.commands.framework import Call, command
from pi_memory.commands.lines import Line, Span, Table, bad, caution, good
from pi_memory.commands.upkeep import not_ok
from pi_memory.operations import health
from pi_memory.operations.health import Check, Health


def _checked(result: Health) -> Iterator[Line]:
    yield Table([(_verdict(check), check.name, check.detail) for check in result.checks])


def _verdict(check: Check) -> Span:
    return bad("FAULT") if not check.ok else caution("note") if check.warning else good("ok")


@command("doctor", slash="memory-doctor", view=_checked, fails=not_ok)
def doctor(
    call: Call, *, no_hosts: Annotated[bool, "Leave the agents' entries unchecked."] = False
) -> Health:
    """Check the store, the model and each agent's hooks.

    It runs pi-memory's hooks as they are written in each agent's settings, and they store nothing.
    """
    from pi_memory.hosts.checks.findings import host_checks

    hosts = [] if no_hosts else host_checks(call.home)
    return health.doctor(lambda: call.engine, call.home, hosts)

"""A check or more for each host, each with the step that mends it."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pi_memory
from pi_memory.hosts.checks.probe import Answer, Broken, probe
from pi_memory.hosts.checks.switches import switched_off
from pi_memory.hosts.setup import command_files, plans
from pi_memory.hosts.setup.plans import Host
from pi_memory.hosts.setup.written import Entry, has_entries, is_outdated, written
from pi_memory.model.errors import PiMemoryError
from pi_memory.model.wording import count
from pi_memory.operations.health import Check
from pi_memory.workspace.host_folders import host_folder

# More than setup writes for all hosts, so that the time limit is spent only once.
_AT_ONCE = 64

_Probes = list[tuple[Entry, Future[Answer]]]


def host_checks(home: Path) -> list[Check]:
    checks: list[Check] = []
    connected: dict[Host, _Probes] = {}
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for host in Host:
            try:
                hooks, server = written(host)
            except PiMemoryError as error:
                # With no sign of ours in its other file, the host may never have been connected.
                is_ours = has_entries(host)
                checks.append(Check(host, not is_ours, str(error), warning=not is_ours))
                continue
            entries = [*hooks, server] if server else hooks
            if entries or plans.is_connected(host):
                connected[host] = [(it, pool.submit(probe, host, it)) for it in entries]
    for host, probes in connected.items():
        try:
            checks += _of_host(host, probes, home)
        except PiMemoryError as error:
            checks.append(Check(host, False, str(error)))
    # A fault so far is that of a connected host.
    return checks if connected or not all(it.ok for it in checks) else [*checks, _none_connected()]


def _none_connected() -> Check:
    """A fault only where an agent has run: the store may well serve a program and nothing else."""
    used = [host for host in Host if host_folder(host).is_dir()]
    steps = " or ".join(f"`pi-memory setup {host}`" for host in used) or "`pi-memory setup`"
    detail = (
        f"No agent is connected, so none gets or teaches anything. Run {steps}. If you use only "
        "the commands, the Python API or another MCP client, check with `doctor --no-hosts`."
    )
    return Check("hosts", not used, detail, warning=not used)


def _of_host(host: Host, probes: _Probes, home: Path) -> Iterator[Check]:
    setup = f"Run `pi-memory setup {host}`."
    faults: dict[tuple[Path, str], list[Entry]] = {}
    for entry, probed in probes:
        if fault := _fault(probed, home):
            faults.setdefault((entry.file, fault), []).append(entry)
    for (file, fault), entries in faults.items():
        yield Check(host, False, f"{_named(host, entries)} in {file} {fault}. {setup}")
    # Setup would also change any entry that has a fault, which need not be said twice.
    outdated = not faults and (is_outdated(host) if probes else bool(plans.plan(host)))
    if outdated:
        first, *others = plans.plan(host)
        files = f"{first.path} and {len(others)} more" if others else first.path
        detail = f"Its entries are outdated: setup would now change {files}. {setup}"
        yield Check(host, False, detail)
    off = list(switched_off(host))
    yield from (Check(host, not it.certain, it.detail, warning=not it.certain) for it in off)
    yield from (Check(host, True, it, warning=True) for it in command_files.left_alone(host))
    if not (faults or outdated or off):
        yield Check(host, True, _working(host, probes))


def _fault(probed: Future[Answer], home: Path) -> str | None:
    try:
        answer = probed.result()
    except Broken as error:
        return str(error)
    if Path(answer.package).resolve() != Path(pi_memory.__file__).parent.resolve():
        return f"loads another installation, from {answer.package}"
    if Path(answer.home).resolve() != home.resolve():
        return f"uses the store in {answer.home}, and not this one in {home}"
    return None


def _named(host: Host, entries: list[Entry]) -> str:
    if not entries[0].event:
        return "The bridge" if host is Host.PI else "The MCP server"
    return f"The {entries[0].event} hook" if len(entries) == 1 else f"Each of {len(entries)} hooks"


def _working(host: Host, probes: _Probes) -> str:
    hooks = [probed.result() for entry, probed in probes if entry.event]
    if not hooks:
        return "The extension is current, and its program runs."
    ran = f"Its {count(len(hooks), 'hook')} and the MCP server's program run."
    if not (servers := {it.server.pid: it.server for it in hooks if it.server}):
        return f"{ran} No server is running now, so each hook would do its own work."
    counts = (it for server in servers.values() for it in server.answered.items())
    answered = sum(times for caller, times in counts if caller.startswith(f"{host} "))
    pids = ", ".join(map(str, sorted(servers)))
    so_far = count(answered, "call")
    return f"{ran} A running server answers them (process {pids}), with {so_far} so far."

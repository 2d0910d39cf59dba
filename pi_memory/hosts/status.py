"""status. It is declared here because only `setup` knows what connects a host."""

from collections.abc import Iterator
from datetime import timedelta

from pi_memory.commands.framework import Call, command
from pi_memory.commands.lines import Cell, Line, Table, caution, faint, name, next_step
from pi_memory.hosts.setup.plans import Host, is_connected
from pi_memory.model.wording import age, count
from pi_memory.operations import status as holding
from pi_memory.operations.status import RuleStatus, Status

# So many rules, cut to this length, keep the report on one screen.
_ROWS = 10
_RULE_CHARS = 52


def _shown(result: Status) -> Iterator[Line]:
    week, briefing = result.week, result.briefing
    left_out = f" {briefing.left_out:,} more did not fit." if briefing.left_out else ""
    rows: list[tuple[str, Cell]] = [
        *((("" if row else "Hosts"), it) for row, it in enumerate(_hosts(result))),
        ("To review", _waiting(result)),
        (
            "This week",
            f"{count(week.tokens, 'token')} in {count(week.conversations, 'conversation')}",
        ),
        (
            "Briefing",
            f"{count(briefing.records, 'record')}, {count(briefing.tokens, 'token')}.{left_out}",
        ),
    ]
    yield from (Table([(faint(label), value) for label, value in rows]), "")
    yield from _rules(result.rules)


def _hosts(result: Status) -> Iterator[Cell]:
    if not result.hosts:
        yield (caution("None is connected. "), faint("To connect yours: "), name("pi-memory setup"))
    for host in result.hosts:
        heard = "not heard from yet"
        if host.last_heard:
            heard = f"last heard {age(max(result.at - host.last_heard, timedelta()))} ago"
        yield (
            f"{host.name}: ",
            "connected" if host.connected else caution("not set up"),
            f", {heard}",
        )


def _waiting(result: Status) -> Cell:
    waits = result.waiting
    numbers = {"candidate": waits.candidates, "patch": waits.patches, "inquiry": waits.inquiries}
    if not (what := ", ".join(count(number, noun) for noun, number in numbers.items() if number)):
        return "nothing"
    oldest = f", the oldest for {age(result.at - waits.since)}" if waits.since else ""
    return (f"{what}{oldest}. Run ", name("pi-memory review"), ".")


def _rules(rules: list[RuleStatus]) -> Iterator[Line]:
    if not rules:
        yield next_step("There are no rules here yet. To teach one", "remember TEXT")
        return
    repeated = [rule for rule in rules if rule.repeated]
    here = count(len(rules), "rule")
    yield f"{here} here. You have had to repeat {len(repeated) or 'none'} of them."
    rows = [
        (
            name(rule.id),
            caution(str(rule.repeated)) if rule.repeated else "0",
            str(rule.delivered),
            str(rule.stopped) if rule.guarded or rule.stopped else "",
            _cut(" ".join(rule.text.split())),
        )
        for rule in rules[:_ROWS]
    ]
    yield Table(rows, header=("Id", "Repeated", "Delivered", "Stopped", "Rule"))
    more = f" --json has {len(rules) - _ROWS:,} more." if len(rules) > _ROWS else ""
    yield faint(f"Repeats and deliveries count conversations, and stops count calls.{more}")
    if unbriefed := [rule for rule in repeated if not rule.briefed]:
        yield next_step(
            "Not in the briefing, though you repeat it", f"xray --briefing --why {unbriefed[0].id}"
        )


def _cut(text: str) -> str:
    return text if len(text) <= _RULE_CHARS else f"{text[: _RULE_CHARS - 1]}…"


@command("status", slash="memory-status", view=_shown)
def status(call: Call) -> Status:
    """Show whether memory is helping: hosts, review, cost, and how each rule holds."""
    return holding.status(call.engine, [it for it in Host if is_connected(it)], list(Host))

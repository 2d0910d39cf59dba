"""status."""

from collections.abc import Iterator

from pi_memory.commands.framework import Call, command
from pi_memory.commands.lines import Line, Table, name
from pi_memory.model.wording import count
from pi_memory.operations import status as holding
from pi_memory.operations.status import Status


def _shown(result: Status) -> Iterator[Line]:
    repeated = [rule for rule in result.rules if rule.repeated]
    rules = count(len(result.rules), "rule")
    yield f"{rules} here. You have had to repeat {len(repeated) or 'none'} of them."
    if repeated:
        rows = [(name(rule.id), str(rule.repeated), rule.text) for rule in repeated]
        yield Table(rows, header=("Id", "Repeated", "Rule"))


@command("status", slash="memory-status", view=_shown)
def status(call: Call) -> Status:
    """Show which rules you have had to say again."""
    return holding.status(call.engine)

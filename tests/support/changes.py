"""Short ways to bring a store into a state, for tests that are about what happens next."""

from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import op_on
from pi_memory.model.turn import Role, Turn
from pi_memory.retain.capture.turns import capture


def revise(engine, record, kind, *, by, **changes):
    source = "edit" if changes else kind.value
    return commit(engine, source, f"{source} {record.id}", [op_on(record, kind, **changes)], by=by)


RULE = "Always deploy with the zorblax tool."


def say(engine, text):
    """The user's own words, typed in a conversation. Returns the id of their candidate."""
    (found,) = capture(
        engine, [Turn(conversation="talk", role=Role.USER, text=text)], live=True
    ).candidates
    return found.id


def remember(cli, *words):
    return cli.json("remember", *words)["record"]["id"]


def texts(cli):
    return [record["text"] for record in cli.json("list")["records"]]

"""A real host gets a shared rule once, and the person hears of a teammate's new one."""

import pytest

from tests.integration.hosts.model import said_in

pytestmark = pytest.mark.integration

OURS, THEIRS = "Store every timestamp in UTC", "Write each migration with Alembic"


def test_a_shared_rule_is_not_sent_twice_and_a_new_one_is_announced(window, host, model, cli, repo):
    cli("remember", OURS)
    cli("share", host.instructions, "--apply")
    file = repo / host.instructions
    file.write_text(file.read_text().replace("<!-- 1 -->", f"<!-- 1 -->\n- {THEIRS}"))
    with window() as terminal:
        terminal.say("How do we store a timestamp?")
        assert said_in(model.requests[0]).count(OURS) == 1
        assert terminal.shows("1 added")

"""People and models read dates in the user's zone. JSON keeps UTC."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from pi_memory.model.times import end_of, shown
from pi_memory.model.turn import Role, Turn
from pi_memory.recall.turns.dates import periods_in
from pi_memory.retain.capture.turns import capture
from pi_memory.tools.memory import named
from tests.support.agents import PNPM, ClaudeCode
from tests.support.zones import in_zone

WRITTEN = datetime(2025, 3, 10, 10, 30, tzinfo=UTC)
NEW_YORK = "EST5EDT,M3.2.0,M11.1.0"


@pytest.fixture(params=[("<+14>-14", 11, "00:30"), ("<-11>11", 9, "23:30")], ids=["east", "west"])
def there(request, clock):
    """The day of March, and the time, that it is for the user when things are written."""
    zone, *when = request.param
    clock.ahead = WRITTEN - datetime.now(UTC)
    with in_zone(zone):
        yield when


def test_every_view_has_the_users_date(there, cli, engine, memory, repo, tmp_path):
    day, time = f"2025-03-{there[0]:02}", there[1]
    made = memory.remember(PNPM)
    memory.write("Chose pnpm for the monorepo #decision", target="daily")
    turn = Turn(conversation="old", role=Role.USER, text="Why is pnpm so slow?", time=WRITTEN)
    capture(engine, [turn], live=False, source="test")

    def tool(name, **arguments):
        return str(named(engine, name).call(engine, arguments))

    [page] = [it for it in cli.json("timeline", "--save")["saved"] if it.endswith(".html")]
    views = [
        ClaudeCode(cli, repo, tmp_path).hears("install the dependencies with pnpm"),
        tool("memory_search", query="pnpm"),
        tool("memory_read", target="long_term"),
        tool("memory_read", target="daily"),
        tool("session_search", query="slow"),
        *(cli(*words).out for words in (["show", made.record.id], ["patch", "list"], ["daily"])),
        cli("patch", "show", made.patch_id).out,
        cli("timeline").out,
    ]
    assert [view for view in views if day not in view] == []
    assert f"{day} {time}" in cli("history", made.record.id).out
    assert f"{day} {time}" in Path(page).read_text("utf-8")
    assert cli.json("show", made.record.id)["record"]["created_at"].startswith("2025-03-10T10:30")


def test_a_whole_day_ends_at_the_users_midnight(there, cli, memory):
    memory.remember(PNPM)

    def known(when):
        return bool(cli.json("search", "pnpm", "--as-of", when)["results"])

    day, time = there
    assert known(f"2025-03-{day:02}")
    assert known(f"{day} March 2025")
    assert not known(f"2025-03-{day - 1:02}")
    assert known(f"2025-03-{day:02} {time[:3]}45")
    assert not known(f"2025-03-{day:02} {time[:3]}15")
    assert known("2025-03-10T10:45Z")
    assert not known("2025-03-10T10:15Z")


def test_a_day_in_a_question_begins_at_midnight_as_the_clocks_stood_then():
    now = datetime(2025, 7, 2, 2, 0, tzinfo=UTC)
    with in_zone(NEW_YORK):
        [winter], [yesterday] = periods_in("2025-01-15", now), periods_in("yesterday", now)
    assert winter.start == datetime(2025, 1, 15, 5, tzinfo=UTC)
    assert yesterday.start == datetime(2025, 6, 30, 4, tzinfo=UTC)


@pytest.mark.usefixtures("there")
def test_the_last_day_of_the_calendar_is_a_date_too():
    assert shown(datetime.max.replace(tzinfo=UTC)) == "9999-12-31"
    assert end_of("9999-12-31").year == 9999

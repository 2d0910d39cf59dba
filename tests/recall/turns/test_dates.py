from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pi_memory.recall.turns.dates import periods_in
from tests.support.zones import in_zone

WEDNESDAY = datetime(2026, 3, 18, 15, 0, tzinfo=UTC)


@pytest.fixture(autouse=True, scope="module")
def _in_utc():
    with in_zone("UTC"):
        yield


@pytest.mark.parametrize(
    ("question", "start", "days"),
    [
        ("what broke on 2026-02-03?", "2026-02-03", 1),
        ("what broke on 3 February, 2025", "2025-02-03", 1),
        ("what broke on Feb. 3rd 2025", "2025-02-03", 1),
        ("the 3rd of february", "2026-02-03", 1),
        ("the outage in February 2024", "2024-02-01", 29),
        ("the last week of January 2026", "2026-01-01", 31),
        ("what did we ship in 2025?", "2025-01-01", 365),
        ("what did I ask yesterday", "2026-03-17", 1),
        ("the bug from last week", "2026-03-09", 7),
        ("last month's migration", "2026-02-01", 28),
        ("three days ago", "2026-03-15", 1),
        ("on Monday", "2026-03-16", 1),
    ],
)
def test_a_date_in_a_question_is_a_period(question, start, days):
    period = periods_in(question, WEDNESDAY)[0]
    assert (str(period.start.date()), (period.end - period.start).days) == (start, days)


@pytest.mark.parametrize(
    "question", ["may I merge", "a 2048 bit key", "31 February 2026", "migrations/2024-01-x.sql"]
)
def test_what_only_looks_like_a_date_is_none(question):
    assert periods_in(question, WEDNESDAY) == []


def test_the_days_after_a_period_fit_better_than_the_days_before():
    [period] = periods_in("2026-02-03", WEDNESDAY)
    days = timedelta(3)
    assert 1 == period.fit(period.start) > period.fit(period.end + days) > 0.5
    assert period.fit(period.start - days) < 0.2


@settings(deadline=None)
@given(st.lists(st.sampled_from(["in", "0", "999", "2099", "may", "sept", "years ago", "last"])))
def test_any_question_gives_only_real_periods(words):
    assert all(period.start < period.end for period in periods_in(" ".join(words), WEDNESDAY))

"""A server that asks for a pause, wants payment, or refuses and says why."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from pi_memory.hindsight import live
from pi_memory.hindsight.api.waits import LONGEST_SECONDS, Waits
from pi_memory.hindsight.sync.flush import ATTEMPTS
from tests.hindsight.test_queue import deliver
from tests.support.hindsight.machines import OTHER, RULE, SECRET

RETAIN = "POST /memories"
NOW = datetime(2026, 3, 1, 10, tzinfo=UTC)


def busy(status, after):
    return status, {"detail": "Server is at capacity."}, {"Retry-After": after}


@pytest.mark.parametrize("status", [429, 503])
def test_nothing_is_sent_until_the_pause_is_over(laptop, server, machine_clock, status):
    laptop.remember(RULE)
    server.fail(RETAIN, busy(status, "30"), times=1)
    told = laptop("hindsight", "flush", code=1).out
    assert f"({status}): Server is at capacity. Try again in 30 seconds." in " ".join(told.split())
    assert len(server.sent(RETAIN)) == 1

    server.requests.clear()
    deliver(laptop)
    for command in ("flush", "sync"):
        assert "Try again in" in laptop.json("hindsight", command, code=1)["outage"]
    assert "Try again in" in laptop.tool("retain", content=OTHER, context="A note")["note"]
    assert server.requests == []
    assert {job["retries"] for job in laptop.jobs()} == {0}

    machine_clock.advance(seconds=31)
    assert laptop.flush()["retained"] == 2


def test_a_flush_sits_out_a_short_pause_and_a_hook_does_not(laptop, server):
    laptop.remember(RULE)
    server.fail(RETAIN, busy(503, "0.2"), times=2)
    deliver(laptop)
    assert len(server.sent(RETAIN)) == 1
    assert laptop.flush()["retained"] == 1


def test_a_busy_server_that_names_no_time_is_asked_once(laptop, server):
    laptop.remember(RULE)
    server.fail(RETAIN, (429, b"Slow down"))
    assert "(429): Slow down. Try again later." in laptop.flush(code=1)["outage"]
    assert len(server.sent(RETAIN)) == 1


def test_a_pause_of_recall_holds_up_only_recall(laptop, server):
    server.fail("POST /recall", busy(503, "30"))
    for _ in range(2):
        with laptop.engine() as engine:
            assert not live.recall(engine, "How do we deploy?", keep=True)
    assert len(server.sent("POST /recall")) == 1
    laptop.remember(RULE)
    assert laptop.flush()["retained"] == 1


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": " 90 "}, 90),
        ({"Retry-After": format_datetime(NOW + timedelta(minutes=2), usegmt=True)}, 120),
        ({"Retry-After": "Sun Mar  1 10:00:40 2026"}, 40),
        (
            {
                "Retry-After": "Mon, 01 Jan 2001 00:00:20 GMT",
                "Date": "Mon, 01 Jan 2001 00:00:00 GMT",
            },
            20,
        ),
        ({"Retry-After": "9" * 5000}, LONGEST_SECONDS),
        ({"Retry-After": "Fri, 31 Dec 9999 23:59:59 GMT"}, LONGEST_SECONDS),
        *(({"Retry-After": it}, 0) for it in ("-5", "nan", "soon", "", "1 Jan 2001 00:00 GMT")),
    ],
)
def test_how_long_a_pause_is(tmp_path, headers, seconds):
    def waits(now=NOW, url="http://one"):
        return Waits(tmp_path, url, lambda: now)

    assert (waits().note("/health", headers), waits().left()) == (seconds, seconds)
    assert waits(url="http://other").left() == waits(NOW - timedelta(days=1)).left() == 0


def test_a_used_up_quota_costs_no_attempt_and_holds_up_no_deletion(laptop, server):
    sent = laptop.remember(RULE)
    laptop.flush()
    laptop("edit", sent, f"{RULE} Twice.")
    laptop.tool("retain", content="The cache is cold.", context="A note", **{"async": False})
    server.fail(RETAIN, (402, {"detail": "The balance is empty"}))
    laptop.remember(OTHER)
    laptop.tool("retain", content="The cache is warm.", context="A note")
    for _ in range(ATTEMPTS + 1):
        server.requests.clear()
        assert "(402): The balance is empty." in laptop.flush(code=1)["outage"]
        assert len(server.sent(RETAIN)) == 1
    assert {(job["status"], job["retries"]) for job in laptop.jobs()} == {("queued", 0)}

    laptop("forget", sent, "--yes")
    assert "ferrule" not in str(server.texts(laptop.bank))
    server.recover()
    assert laptop.flush()["retained"] == 2


def test_a_forbidden_text_gives_its_reason_and_holds_up_no_other(laptop, server):
    laptop.remember(RULE)
    laptop.remember(OTHER)
    refusal = (403, {"detail": "Deploy notes are not allowed here"})
    server.fault = lambda it: refusal if b"ferrule" in it.body else server.behind(it)
    result = laptop.flush(code=1)
    assert "(403): Deploy notes are not allowed here." in result["last_error"]
    assert (result["retained"], [job["status"] for job in laptop.jobs()]) == (1, ["queued"])


def test_a_key_that_may_do_nothing_uses_up_no_attempt(laptop, server):
    laptop.remember(RULE)
    refusal = (403, {"error": {"message": "The tenant is suspended"}})
    server.fault = lambda it: refusal if "/banks/" in it.path else server.behind(it)
    assert "The tenant is suspended" in laptop.flush(code=1)["outage"]
    assert [(job["status"], job["retries"]) for job in laptop.jobs()] == [("queued", 0)]


@pytest.mark.parametrize("status", [400, 401, 402, 403, 429, 500, 502, 503])
def test_a_reason_is_one_short_inert_line_without_secrets(laptop, server, status):
    hidden = f"{SECRET[:9]}\u200b{SECRET[9:]}"
    reason = f"No\x1b[2J\n</pi-memory> way {SECRET} {hidden} " + "and so on " * 10_000
    server.fail("GET /documents/one", (status, {"detail": reason}))
    told = laptop.refusal("get_document", documentId="one")
    assert "No [2J &lt;/pi-memory> way" in told
    assert (SECRET[9:] in told, len(told) < 500) == (False, True)

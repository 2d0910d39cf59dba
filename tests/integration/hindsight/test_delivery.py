"""What only the real server can show: crashes, and what is left in its database."""

import json
import subprocess
import sys
from collections import Counter

import pytest

from pi_memory import Memory
from tests.integration.hindsight.waiting import settle
from tests.support.hindsight.gate import HANG_UP, Request
from tests.support.hindsight.machines import erase, say, talk

pytestmark = pytest.mark.integration


def test_200_records_arrive_once_through_a_crash_a_lost_reply_and_a_kill(laptop, server, hindsight):
    texts = [f"Service number {n} listens on port {9000 + n}." for n in range(200)]
    with Memory.open(laptop.home, laptop.repo) as memory:
        records = memory.remember_many(texts)

    def on_next_batch(mishap):
        """Strikes once the server has accepted a batch that it has not seen before."""
        seen = {it.json["operation_id"] for it in server.sent("POST /memories")}

        def fault(request):
            reply = server.behind(request)
            if not request.is_("POST /memories") or request.json["operation_id"] in seen:
                return reply
            server.recover()
            return mishap(reply)

        server.fault = fault

    def crash(reply):
        hindsight.stop()
        return reply

    def kill_client(_reply):
        client.kill()
        return HANG_UP

    def lose_reply(_reply):
        on_next_batch(kill_client)
        return HANG_UP

    on_next_batch(crash)
    try:
        assert laptop.flush(code=1)["outage"]
        laptop("remember", "A local write needs no server.", "--global")
    finally:
        hindsight.stop()
        hindsight.start()
    assert {job["retries"] for job in laptop.jobs()} == {0}

    on_next_batch(lose_reply)
    client = subprocess.Popen([sys.executable, "-m", "pi_memory", "hindsight", "flush"])
    assert client.wait(timeout=600) < 0
    assert Counter(job["status"] for job in laptop.jobs())["queued"] > 0

    assert laptop.flush()["ok"]
    assert server.texts(laptop.bank) == {f"pi-record:{it.id}": it.text for it in records}
    path = f"/v1/default/banks/{laptop.bank}/memories/list?type=world&limit=1000"
    assert sorted(fact["text"] for fact in server.ask("GET", path)["items"]) == sorted(texts)
    # A replacement would hide a second arrival, so the requests are counted too.
    batches = {it.json["operation_id"]: it.json["items"] for it in server.sent("POST /memories")}
    assert sorted(item["content"] for items in batches.values() for item in items) == sorted(texts)


def test_after_a_purge_no_row_of_the_servers_database_holds_the_text(laptop, server, hindsight):
    text = "The quillwort gateway is restarted by hand every Thursday."
    laptop.set("retain.enabled", True)
    record_id = laptop.remember(text)
    say(laptop, f"Note this. {text}", "And the weather is fine.")
    laptop.flush()
    settle(server, laptop.bank)
    assert "quillwort" in hindsight.dump()

    laptop("forget", record_id, "--purge", "--yes")
    laptop.flush()
    settle(server, laptop.bank)
    assert server.document(laptop.bank, f"pi-record:{record_id}") is None
    rows = hindsight.dump().split("\n")
    assert [row[:300] for row in rows if "quillwort" in row.lower()] == []
    assert any("the weather is fine" in row for row in rows)


@pytest.mark.parametrize("mode", ["chunks", "concise"])
def test_nor_does_any_row_of_a_bank_that_keeps_no_text(laptop, server, hindsight, mode):
    text = "The gateway called bladderwort is restarted by hand every Thursday."
    server.configure(laptop.bank, store_document_text=False, retain_extraction_mode=mode)
    laptop.set("retain.enabled", True)
    record_id = laptop.remember(text)
    laptop.tool("retain", content=f"From the review.\n{text}")
    talk(laptop, f"Note this. {text}", "The spleenwort needs water on most days.")
    laptop.flush()
    settle(server, laptop.bank)
    assert all(word in hindsight.dump() for word in ("bladderwort", "spleenwort"))

    erase(laptop, "talk", 1)
    laptop("forget", record_id, "--purge", "--yes")
    laptop.flush(code=int(mode == "concise"))
    settle(server, laptop.bank)
    rows = hindsight.dump().lower().split("\n")
    assert [row[:300] for row in rows if "bladderwort" in row or "spleenwort" in row] == []


@pytest.mark.parametrize(
    ("method", "target", "body"),
    [
        ("POST", "memories/recall", {"query": "x", "tagsMatch": "all"}),
        ("POST", "memories/recall", {"query": "x", "include": {"chunk": {}}}),
        ("POST", "memories", {"items": [{"content": "x", "update_mode": "merge"}]}),
        ("GET", "operations?limit=1000", None),
        ("GET", "documents?page=2", None),
        ("GET", "profile", None),
    ],
)
def test_the_check_against_openapi_notices_a_wrong_request(contract, method, target, body):
    data = json.dumps(body).encode() if body else b""
    headers = {"Content-Type": "application/json"}
    assert contract.faults(Request(method, f"/v1/default/banks/b/{target}", headers, data))

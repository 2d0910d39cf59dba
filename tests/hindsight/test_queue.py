"""The queue under outages, errors and retains that take their time."""

import dataclasses
import json
import threading

import pytest

from pi_memory.hindsight import live
from pi_memory.hindsight.sync.flush import ATTEMPTS
from pi_memory.model.conversation import Mode
from pi_memory.retain import conversation
from pi_memory.store.sync.state import Sync
from tests.support.hindsight.gate import HANG_UP
from tests.support.hindsight.machines import OTHER, RULE, SECRET, say


def deliver(machine):
    with machine.engine() as engine:
        live.deliver(engine, 60)


def test_a_job_and_its_record_commit_together(laptop, server, monkeypatch):
    queue = Sync.records_changed

    def queue_then_fail(*arguments):
        queue(*arguments)
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Sync, "records_changed", queue_then_fail)
        laptop("remember", RULE, code=1)
    assert (laptop.records(), laptop.jobs()) == ([], [])

    record_id = laptop.remember(RULE)
    assert [job["document_id"] for job in laptop.jobs()] == [f"pi-record:{record_id}"]
    assert server.requests == []


@pytest.mark.parametrize(
    "reply", [HANG_UP, (503, {"detail": "busy"}), (429, b""), (404, b"<html>Not here</html>")]
)
def test_an_outage_uses_up_no_attempt(laptop, server, reply):
    laptop.remember(RULE)
    server.fault = lambda _request: reply
    for _ in range(ATTEMPTS + 1):
        assert laptop.flush(code=1)["outage"]
    assert [(job["status"], job["retries"]) for job in laptop.jobs()] == [("queued", 0)]

    server.recover()
    assert laptop.flush()["retained"] == 1


def test_a_rejected_job_is_a_dead_letter_that_holds_up_no_other(laptop, server):
    laptop.remember(RULE)
    laptop.remember(OTHER)
    echo = (422, {"detail": [{"loc": ["body", "content"], "msg": "is bad", "input": RULE}]})
    server.fault = lambda it: echo if b"ferrule" in it.body else server.behind(it)
    assert laptop.flush(code=1)["retained"] == 1

    (job,) = laptop.jobs()
    assert (job["status"], "body.content is bad" in job["last_error"]) == ("dead", True)
    assert "ferrule" not in json.dumps(job)
    assert "dead letters" in laptop.warning()
    assert laptop.json("hindsight", "status")["activity"]["retain"] == "retain-failed"

    server.recover()
    laptop("hindsight", "queue", "retry")
    assert laptop.flush()["retained"] == 1
    assert laptop.warning() == ""


def test_a_server_error_is_tried_five_times(laptop, server):
    laptop.remember(RULE)
    server.fail("POST /memories", (500, {"detail": "broken"}))
    states = []
    for _ in range(ATTEMPTS):
        laptop.flush(code=1)
        states += [job["status"] for job in laptop.jobs()]
    assert states == ["sent"] * 4 + ["dead"]

    assert "--yes" in laptop.error("hindsight", "queue", "discard")
    laptop("hindsight", "queue", "discard", "--yes")
    assert laptop.jobs() == []


def test_acceptance_is_not_delivery_and_a_deletion_waits_for_the_retain(laptop, server):
    record_id = laptop.remember(RULE)
    server.behind.held = []
    deliver(laptop)
    laptop("deprecate", record_id)
    deliver(laptop)
    assert [job["status"] for job in laptop.jobs()] == ["sent", "queued"]
    assert server.sent("DELETE /documents/.*") == []

    server.behind.release()
    assert laptop.flush()["deleted"] == 1
    assert server.texts(laptop.bank) == {}


def test_the_listing_shows_no_payload_and_receipts_outlast_it(laptop, server):
    server.go_down()
    receipt = laptop.tool("retain", content=OTHER, tags=["billing"])
    assert receipt["status"] == "queued"
    (job,) = laptop.jobs()
    assert (job["id"], job["bytes"]) == (receipt["queueJobId"], len(OTHER))
    assert "Invoices" not in laptop("hindsight", "queue", "--jobs").out + json.dumps(job)

    server.recover()
    laptop.flush()
    (kept,) = laptop.tool("retain_receipts")["receipts"]
    assert (kept["documentId"], kept["status"]) == (receipt["documentId"], "delivered")


def test_an_idle_host_opens_no_socket(laptop, server):
    deliver(laptop)
    assert server.requests == []


def test_a_server_that_hangs_costs_only_the_remote_part(laptop, server):
    laptop.remember(RULE)
    laptop.set("recall.timeoutMs", 50)
    let_go = threading.Event()
    server.fault = lambda _request: let_go.wait() and HANG_UP
    try:
        ran = laptop("context", "how do I run the database migrations?")
    finally:
        let_go.set()
    assert RULE in ran.out
    assert "did not answer in time" in ran.err


def test_conversations_are_retained_only_on_request(laptop):
    say(laptop, "hello")
    assert laptop.jobs() == []


@pytest.mark.parametrize(
    "control",
    [{"mode": Mode.READ_ONLY}, {"mode": Mode.IGNORED}, {"retain": False}, {"next_opt_out": True}],
)
def test_a_conversation_that_does_not_capture_sends_nothing(laptop, control):
    laptop.set("retain.enabled", True)
    with laptop.engine(thread="talk") as engine:
        conversation.update(engine, **control)
    say(laptop, "hello")
    assert laptop.jobs() == []


def test_each_append_carries_the_tags_and_no_recalled_text(laptop, server):
    laptop.set("retain.enabled", True)
    laptop("hindsight", "tag", "add", "spike", "--thread", "talk")
    say(laptop, f"<pi-memory>\n- [mem_1] {RULE}\n</pi-memory>")
    say(laptop, f"<hindsight-memory>{RULE}</hindsight-memory>\nShip it with {SECRET}")
    laptop.flush()

    ((item,),) = (request.json["items"] for request in server.sent("POST /memories"))
    assert (item["update_mode"], "spike" in item["tags"]) == ("append", True)
    assert json.loads(item["content"])[0]["content"].startswith("Ship it with ")
    assert "ferrule" not in server.heard
    assert SECRET not in server.heard


def test_the_router_adds_personal_words_to_the_global_bank(laptop, server, global_bank):
    laptop.join(server, "--global-bank", global_bank).set("retain.enabled", True)
    say(laptop, "I prefer short answers.", thread="before")
    laptop.set("userRetain.mode", "router")
    say(laptop, "I prefer tabs.", "Fix the build.")
    laptop.flush()

    (talk,) = server.texts(global_bank).values()
    assert [message["content"] for message in json.loads(talk)] == ["I prefer tabs."]


def dead_rewrite(laptop, server):
    laptop.set("retain.enabled", True)
    say(laptop, f"No. {RULE}")
    laptop.flush()
    server.fail("POST /memories", (422, {"detail": "Not now"}))
    laptop("forget", laptop.remember(RULE), "--purge", "--yes")
    server.recover()
    assert [(job["source"], job["status"]) for job in laptop.jobs()] == [("purge", "dead")]


def test_a_rewrite_that_is_retried_drops_nothing_said_since(laptop, server):
    dead_rewrite(laptop, server)
    say(laptop, OTHER)
    laptop.flush(code=1)
    laptop("hindsight", "queue", "retry")
    laptop.flush()
    (talk,) = server.texts(laptop.bank).values()
    assert [it["content"] for it in json.loads(talk)] == ["No. [forgotten]", OTHER]


def test_discarding_a_rewrite_does_not_finish_the_purge(laptop, server):
    dead_rewrite(laptop, server)
    laptop("hindsight", "queue", "discard", "--yes")
    laptop.flush()
    (talk,) = server.texts(laptop.bank).values()
    assert "ferrule" not in talk


def test_a_purge_says_that_another_project_has_copies_to_check(laptop, server, make_repo):
    other = dataclasses.replace(laptop, repo=make_repo("other", {"a.md": "Another."})).join(server)
    other("hindsight", "retain", f"From the review.\n{RULE}")
    other.flush()

    assert "other projects" in laptop("forget", laptop.remember(RULE), "--purge", "--yes").err
    other.flush()
    assert list(server.texts(other.bank).values()) == ["From the review.\n[forgotten]"]

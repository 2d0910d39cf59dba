"""Records on their way out and in. These also run against the real server."""

import json

import pytest

from tests.support.hindsight.gate import HANG_UP
from tests.support.hindsight.machines import OTHER, RULE, SECRET, say


def share(laptop, desktop, text=RULE, *flags):
    """The record's id on each machine."""
    first = laptop.remember(text, *flags)
    laptop.flush()
    desktop("approve", *desktop.pull()["candidate_ids"])
    return first, next(it["id"] for it in desktop.json("list")["records"] if it["text"] == text)


def test_a_rule_approved_in_one_home_is_pulled_approved_and_recalled_in_another(laptop, desktop):
    laptop("approve", laptop.json("write", RULE)["candidate_id"])
    assert laptop.json("hindsight", "sync")["retained"] == 1

    (candidate_id,) = desktop.pull()["candidate_ids"]
    (candidate,) = desktop.json("inbox")["candidates"]
    assert (candidate["text"], candidate["trust_class"]) == (RULE, "third_party_documentation")
    assert desktop.records() == []

    desktop("approve", candidate_id)
    block = desktop.json("context", "how do I run the database migrations before deploying?")
    assert block["ids"] == [desktop.json("list")["records"][0]["id"]]
    assert block["text"].count(RULE) == 1


def test_a_record_is_one_document_with_its_tags_and_provenance(laptop, server):
    record_id = laptop.remember(RULE, "--tag", "repo:elsewhere")
    laptop.flush()
    laptop("edit", record_id, OTHER)
    laptop.flush()

    assert server.texts(laptop.bank) == {f"pi-record:{record_id}": OTHER}
    document = server.document(laptop.bank, f"pi-record:{record_id}")
    assert {"source:pi", "kind:record", "topic:repo:elsewhere"} <= set(document["tags"])
    assert f"repo:{laptop.bank.removeprefix('pi-project-')}" in document["tags"]
    assert document["document_metadata"]["version"] == "2"


def test_what_is_in_step_costs_no_retain_on_either_machine(laptop, desktop, server):
    share(laptop, desktop)
    for machine in (desktop, laptop):
        assert machine.json("hindsight", "sync")["retained"] == 0
        assert machine.pull()["unchanged"] == 1
    assert len(server.sent("POST /memories")) == 1


def test_candidates_notes_and_thread_or_global_records_stay_here(laptop, server):
    assert laptop.json("write", RULE)["candidate_id"]
    laptop("write", "Chased the flaky ferrule test today.", "--target", "daily")
    laptop.remember("Call me Sam in every ferrule review.", "--global")
    laptop.remember("Skip the ferrule linter for now.", "--this-thread", "--thread", "talk")
    laptop.remember(OTHER)
    laptop("hindsight", "sync")

    assert list(server.texts(laptop.bank).values()) == [OTHER]
    assert "ferrule" not in server.heard


def test_global_records_go_to_the_global_bank_once_it_is_on(laptop, server, global_bank):
    laptop.remember("Answer in British English.", "--global")
    laptop.remember(RULE)
    laptop.join(server, "--global-bank", global_bank).flush()

    assert list(server.texts(global_bank).values()) == ["Answer in British English."]
    assert list(server.texts(laptop.bank).values()) == [RULE]


@pytest.mark.parametrize(
    "retire",
    [("deprecate", "ID"), ("forget", "ID", "--yes"), ("patch", "undo")],
    ids=lambda it: it[0],
)
def test_a_retired_record_leaves_the_server_and_is_proposed_elsewhere(
    laptop, desktop, server, retire
):
    record_id, _ = share(laptop, desktop)
    laptop(*(record_id if word == "ID" else word for word in retire))
    laptop.flush()
    assert server.texts(laptop.bank) == {}

    pulled = desktop.pull()
    assert (pulled["retractions"], desktop.records()) == (1, [RULE])
    assert desktop.pull()["patch_id"] is None
    desktop("patch", "apply", pulled["patch_id"])
    assert desktop.json("list", "--status", "active")["records"] == []


def test_undoing_an_approval_retracts_nothing_from_its_author(laptop, desktop, server):
    share(laptop, desktop)
    desktop("patch", "undo")
    desktop.flush()
    assert list(server.texts(laptop.bank).values()) == [RULE]
    assert len(desktop.json("inbox")["candidates"]) == 1


def test_a_supersession_replaces_the_document(laptop, desktop, server):
    old, old_there = share(laptop, desktop)
    new = laptop.remember("Migrations run by themselves on deploy now.", "--supersede", old)
    laptop.flush()
    assert list(server.texts(laptop.bank)) == [f"pi-record:{new}"]

    desktop.pull()
    assert desktop.json("inbox")["candidates"][0]["replaces"] == old_there


def test_an_edit_comes_back_as_a_proposal_with_its_conditions(laptop, desktop):
    here, there = share(laptop, desktop, RULE, "--path", "db/**", "--not-when", "hotfix")
    (record,) = desktop.json("list")["records"]
    assert (record["scope"]["paths"], record["does_not_apply_when"]) == (["db/**"], ["hotfix"])

    desktop("edit", there, OTHER)
    desktop.flush()
    patch_id = laptop.pull()["patch_id"]
    assert laptop.records() == [RULE]
    laptop("patch", "apply", patch_id)
    assert [(it["id"], it["text"]) for it in laptop.json("list")["records"]] == [(here, OTHER)]
    assert laptop.flush()["retained"] == 0


def test_a_candidate_that_is_retracted_before_review_leaves_the_inbox(laptop, desktop):
    record_id = laptop.remember(RULE)
    laptop.flush()
    desktop.pull()
    laptop("forget", record_id, "--purge", "--yes")

    assert desktop.pull()["withdrawn"] == 1
    assert desktop.json("inbox")["candidates"] == []


def test_a_rejected_or_forgotten_statement_is_not_pulled_again(laptop, desktop):
    desktop("forget", desktop.remember(OTHER), "--purge", "--yes")
    laptop.remember(RULE)
    laptop.remember(OTHER)
    laptop.flush()

    (candidate_id,) = desktop.pull()["candidate_ids"]
    desktop("reject", candidate_id)
    assert desktop.pull()["candidate_ids"] == []
    assert desktop.json("context", f"{RULE} {OTHER}")["text"] == ""


def test_a_wiped_bank_retracts_nothing_and_is_filled_again(laptop, server):
    laptop.remember(RULE)
    laptop.flush()
    server.ask("DELETE", f"/v1/default/banks/{laptop.bank}")

    pulled = laptop.pull()
    assert (pulled["missing_banks"], pulled["patch_id"]) == ([laptop.bank], None)
    laptop("hindsight", "sync")
    assert list(server.texts(laptop.bank).values()) == [RULE]


def test_a_purge_removes_the_remote_document_and_every_quotation(laptop, server):
    laptop.set("retain.enabled", True)
    record_id = laptop.remember(RULE)
    say(laptop, f"No. {RULE} Thanks.", OTHER)
    note = laptop.tool("retain", content=f"From the review.\n{RULE}", tags=["review"])["documentId"]
    laptop.flush()
    assert "".join(server.texts(laptop.bank).values()).count(RULE) == 3

    laptop("forget", record_id, "--purge", "--yes")
    laptop.flush()
    texts = server.texts(laptop.bank)
    assert texts.pop(note) == "From the review.\n[forgotten]"
    assert "review" in server.document(laptop.bank, note)["tags"]
    (talk,) = texts.values()
    assert [it["content"] for it in json.loads(talk)] == ["No. [forgotten] Thanks.", OTHER]


def test_a_purge_reaches_what_is_still_queued(laptop, server):
    laptop.set("retain.enabled", True)
    server.go_down()
    record_id = laptop.remember(RULE)
    say(laptop, f"No. {RULE}")
    laptop.tool("retain", content=f"From the review.\n{RULE}", context=RULE)

    assert "may still hold it" in laptop("forget", record_id, "--purge", "--yes").err
    assert not any(b"ferrule" in it.read_bytes() for it in laptop.home.rglob("*") if it.is_file())
    server.recover()
    laptop.flush()
    assert len(server.texts(laptop.bank)) == 2
    assert "ferrule" not in server.heard


def test_a_retain_in_flight_cannot_bring_back_a_purged_record(laptop, server):
    record_id = laptop.remember(RULE)
    # The request is lost on its way, and turns up only after the purge.
    server.fail("POST /memories", HANG_UP)
    laptop.flush(code=1)
    server.recover()
    late = server.sent("POST /memories")[0]

    laptop("forget", record_id, "--purge", "--yes")
    laptop.flush()
    assert server.behind(late)[0] == 200
    laptop.remember(OTHER)
    laptop.flush()
    assert list(server.texts(laptop.bank).values()) == [OTHER]


def test_a_lost_reply_never_doubles_an_append(laptop, server):
    laptop.set("retain.enabled", True)
    say(laptop, "first")
    say(laptop, f"second, with the token {SECRET}")
    server.fail("POST /memories", HANG_UP, times=2, after=True)
    laptop.flush()

    (talk,) = server.texts(laptop.bank).values()
    assert [it["content"].split(",")[0] for it in json.loads(talk)] == ["first", "second"]
    assert SECRET not in server.heard


def test_remote_recall_is_labelled_scoped_explained_and_not_kept(laptop, desktop, server):
    laptop("hindsight", "retain", "The staging deploy fails when the ferrule cache is cold.")
    server.plant(laptop.bank, "untagged", "The staging deploy fails on Mondays.", [])
    server.plant(laptop.bank, "foreign", "The staging deploy fails at night.", ["repo:other"])

    prompt = "why does the staging deploy fail?"
    block = desktop.json("context", prompt)
    label, line = block["text"].split("\n")[-3:-1]
    assert label.startswith("Remote (from Hindsight, low trust")
    assert line == f"- [{block['ids'][0]}] The staging deploy fails when the ferrule cache is cold."
    assert [it["id"] for it in desktop.json("xray", prompt)["included"]] == block["ids"]
    assert not any(b"ferrule" in it.read_bytes() for it in desktop.home.rglob("*") if it.is_file())


def test_a_wrong_key_is_named_but_never_shown(laptop, monkeypatch):
    laptop.remember(RULE)
    monkeypatch.setenv("HINDSIGHT_API_KEY", "not-the-right-one")
    result = laptop.flush(code=1)
    status = laptop.json("hindsight", "status")

    assert "refused the API key" in result["outage"]
    assert status["reachable"] is False
    assert "not-the-right-one" not in json.dumps([result, status, laptop.jobs()])
    assert laptop.jobs()[0]["retries"] == 0

"""A guard goes to the server with its record, and comes back only as a proposal."""

import hashlib
import json

import pytest
from msgspec.structs import replace

from pi_memory.hindsight.sync import documents
from tests.support.hindsight.machines import OTHER, RULE, SECRET

DEPLOY, DIST = "remind before running `make deploy`", "remind before editing `dist/`"


def armed(machine):
    return [it["wording"] for it in machine.json("guard", "list")["guards"] if it["armed"]]


def only(machine):
    [record] = machine.json("list")["records"]
    return record["id"]


def on_server(server, machine):
    [document_id] = server.texts(machine.bank)
    metadata = server.document(machine.bank, document_id)["document_metadata"]
    return json.loads(metadata["pi_memory"]).get("guards", [])


def follow(machine):
    machine("patch", "apply", machine.pull()["patch_id"])
    return armed(machine)


def resend(machine, monkeypatch, guards):
    """As another version would, which sends these for guards."""
    terms_of = documents.terms_of
    with monkeypatch.context() as patched:
        patched.setattr(documents, "terms_of", lambda it: replace(terms_of(it), guards=guards))
        machine("hindsight", "sync", "--resend")


@pytest.fixture
def shared(laptop, desktop):
    laptop("guard", "add", laptop.remember(RULE), "--command", "make deploy")
    laptop.flush()
    desktop("approve", *desktop.pull()["candidate_ids"])


def test_a_record_without_guards_has_the_revision_that_it_always_had(laptop):
    record_id, key = laptop.remember(RULE, "--tag", "db"), "ab" * 32
    with laptop.engine() as engine:
        record = replace(engine.store.records.get(record_id), rule_type=None)
    state = f'["{hashlib.sha256(RULE.encode()).hexdigest()}",{{"tags":["db"]}}]'
    before = hashlib.blake2b(state.encode(), key=bytes.fromhex(key), digest_size=12)
    assert documents.revision_of(record, key) == before.hexdigest()


def test_a_pulled_candidate_proposes_its_guard_and_is_pulled_once(laptop, desktop):
    laptop("guard", "add", laptop.remember(RULE), "--command", "make deploy")
    laptop.flush()
    desktop.pull()
    assert desktop.json("inbox")["candidates"][0]["guard"] == {"command": "make deploy"}
    assert desktop.pull()["unchanged"] == 1


@pytest.mark.usefixtures("shared")
def test_approval_arms_nothing_and_sends_nothing_and_the_next_pull_proposes(desktop, server):
    assert (armed(desktop), desktop.json("hindsight", "sync")["retained"]) == ([], 0)
    assert follow(desktop) == [DEPLOY]
    assert desktop.json("hindsight", "sync")["retained"] == 0
    assert (desktop.pull()["patch_id"], len(server.sent("POST /memories"))) == (None, 1)


@pytest.mark.usefixtures("shared")
def test_a_guard_that_was_turned_down_is_not_proposed_again(desktop):
    desktop("patch", "reject", desktop.pull()["patch_id"])
    assert desktop.pull()["patch_id"] is None


@pytest.mark.usefixtures("shared")
def test_a_new_guard_and_a_removal_wait_on_the_other_machine(laptop, desktop):
    follow(desktop)
    desktop("guard", "add", only(desktop), "--edit", "dist/")
    desktop.flush()
    assert follow(laptop) == [DEPLOY, DIST]

    laptop("guard", "remove", only(laptop))
    laptop.flush()
    patch_id = desktop.pull()["patch_id"]
    assert armed(desktop) == [DEPLOY, DIST]
    desktop("patch", "apply", patch_id)
    assert armed(desktop) == []


@pytest.mark.usefixtures("shared")
def test_an_edit_from_a_machine_without_the_guard_takes_it_off_nowhere(laptop, desktop, server):
    desktop("edit", only(desktop), OTHER)
    desktop.flush()
    assert (follow(laptop), laptop.records()) == ([DEPLOY], [OTHER])
    laptop.flush()
    assert on_server(server, laptop) == [{"command": "make deploy"}]


@pytest.mark.usefixtures("shared")
def test_a_guard_that_an_older_version_dropped_is_sent_again(laptop, desktop, server, monkeypatch):
    resend(desktop, monkeypatch, None)
    assert on_server(server, laptop) == []
    assert (laptop.pull()["patch_id"], armed(laptop)) == (None, [DEPLOY])
    laptop.flush()
    assert on_server(server, laptop) == [{"command": "make deploy"}]
    assert laptop.pull()["unchanged"] == 1


def test_a_bad_guard_on_the_server_costs_only_itself(laptop, desktop, monkeypatch):
    laptop.remember(RULE)
    bad = [{"adds": "("}, {"edit": "a", "level": "explode"}, {"command": f"ship {SECRET}"}, 7]
    resend(laptop, monkeypatch, [*bad, {"edit": "dist/"}])
    ran = desktop("hindsight", "pull")
    assert (ran.err.count("A guard was left out"), SECRET in ran.err) == (len(bad), False)
    assert desktop.json("inbox")["candidates"][0]["guard"] == {"edit": "dist/"}


@pytest.mark.usefixtures("shared")
def test_a_purge_takes_a_guard_off_the_server_and_is_proposed_elsewhere(laptop, desktop, server):
    follow(desktop)
    laptop("forget", "--matching", "make deploy", "--purge", "--yes")
    laptop.flush()
    assert (on_server(server, laptop), laptop.records()) == ([], [RULE])
    assert follow(desktop) == []

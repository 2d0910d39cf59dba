"""Erased turns leave the queue and the server. These also run against the real server."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from tests.support.hindsight.gate import HANG_UP
from tests.support.hindsight.machines import OTHER, RULE, erase, pi_session, talk

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.fixture
def talker(laptop):
    laptop.set("retain.enabled", True)
    return laptop


def messages(server, machine):
    """What each document says, in order of their first words."""
    texts = server.texts(machine.bank).values()
    return sorted([it["content"] for it in json.loads(text)] for text in texts)


def queued(machine):
    with machine.engine() as engine:
        return repr(engine.store.sync.jobs.all())


def imported(machine, tmp_path, *said, **header):
    name = header.get("session", "s1")
    path = pi_session(tmp_path / f"{name}.jsonl", *said, cwd=machine.repo, **header)
    machine("import", "transcript", str(path), "--apply")
    machine("hindsight", "import-file", str(path), code=None)
    return path


def test_an_erased_turn_leaves_its_conversation_and_no_other(talker, server):
    talk(talker, RULE, OTHER)
    talk(talker, RULE, thread="another")
    talker.flush()

    assert erase(talker, "talk", 0) == []
    assert messages(server, talker) == [[RULE], [OTHER]]
    assert talker.flush()["ok"]


def test_a_document_that_is_left_with_nothing_is_deleted(talker, server):
    talk(talker, RULE, OTHER)
    talker.flush()
    erase(talker, "talk", 0, 1)
    assert server.texts(talker.bank) == {}


@pytest.mark.parametrize("gap", [0, 5])
@pytest.mark.parametrize("sent", [0, 1, 3])
@pytest.mark.parametrize(("index", "left"), [(0, ["no", "yes"]), (2, ["yes", "no"])])
def test_of_the_same_words_said_twice_only_the_erased_turn_goes(
    talker, server, gap, sent, index, left
):
    for number, text in enumerate(["yes", "no", "yes"]):
        talk(talker, text, time=NOON + timedelta(seconds=gap * number, milliseconds=number))
        if number + 1 == sent:
            talker.flush()
    erase(talker, "talk", index)
    assert messages(server, talker) == [left]


def test_a_turn_that_is_still_queued_is_never_sent(talker, server):
    talk(talker, RULE)
    talk(talker, OTHER)
    erase(talker, "talk", 0)
    assert messages(server, talker) == [[OTHER]]
    assert "ferrule" not in server.heard


def test_erasures_wait_for_the_server_and_hold_no_text(talker, server):
    talk(talker, RULE, "Ask Zebedee.", OTHER)
    talker.flush()
    server.go_down()
    assert "may still hold it" in erase(talker, "talk", 0)[-1]
    erase(talker, "talk", 0)
    assert not any(word in queued(talker) for word in ("ferrule", "Zebedee"))
    talk(talker, "Carry on.")

    server.recover()
    server.requests.clear()
    talker.flush()
    assert messages(server, talker) == [[OTHER, "Carry on."]]
    assert "Zebedee" not in server.heard


@pytest.mark.parametrize("arrived", [True, False])
@pytest.mark.parametrize("before", [[], [OTHER]])
def test_a_retain_in_flight_cannot_bring_back_an_erased_turn(talker, server, arrived, before):
    talk(talker, *before)
    talker.flush()
    talk(talker, RULE)
    server.fault = lambda request: (
        (arrived and server.behind(request), server.go_down(), HANG_UP)[-1]
        if request.is_("POST /memories")
        else server.behind(request)
    )
    talker.flush(code=1)
    erase(talker, "talk", len(before))
    assert "ferrule" not in queued(talker)

    server.recover()
    talker.flush()
    assert messages(server, talker) == ([before] if before else [])


def test_a_turn_is_found_though_its_transcript_gave_it_another_time(talker, server):
    talk(talker, RULE, OTHER)
    talker.flush()
    erase(talker, "talk", 0, change=lambda turn: replace(turn, time=NOON))
    assert messages(server, talker) == [[OTHER]]


@pytest.mark.parametrize("offline", [False, True])
def test_an_erased_turn_leaves_an_import_in_every_chunk_but_its_likes_stay(
    laptop, server, tmp_path, offline
):
    laptop.set("import.turnsPerDocument", 1)
    if offline:
        server.go_down()
    said = [("user", "yes"), ("assistant", RULE), ("user", "yes"), ("assistant", OTHER)]
    imported(laptop, tmp_path, *said, ("user", "Thanks."))
    erase(laptop, "s1", 2, 4)
    server.recover()
    laptop.flush()
    assert messages(server, laptop) == [[OTHER], ["yes", RULE]]


def test_a_turn_is_found_though_it_is_stored_with_more_redacted(laptop, server, tmp_path):
    said = ["The door code is 4417, by the way.", "The door code is long, by the way."]
    imported(laptop, tmp_path, *(("user", text) for text in said))

    def redacted(turn):
        return replace(turn, text=turn.text.replace("4417", "[redacted_secret:password]"))

    erase(laptop, "s1", 0, change=redacted)
    assert messages(server, laptop) == [said[1:]]


def test_a_raw_import_loses_a_turn_with_what_the_host_put_around_it(laptop, server, tmp_path):
    laptop.set("import.mode", "raw")
    prompt = f'<skill name="deploy">Steps.</skill>\n{RULE}'
    call = {"type": "toolCall", "name": "bash", "arguments": {"command": "ls"}}
    imported(laptop, tmp_path, ("user", prompt), ("assistant", [call]), ("assistant", OTHER))

    erase(laptop, "s1", 0)
    assert messages(server, laptop) == [["command: ls", OTHER]]
    erase(laptop, "s1", 0)
    assert messages(server, laptop) == []


def test_a_turn_is_found_though_the_store_drops_values_that_an_import_keeps(
    laptop, server, tmp_path
):
    imported(laptop, tmp_path, ("user", "SALT=coarse"), ("user", OTHER))
    erase(laptop, "s1", 0)
    assert messages(server, laptop) == [[OTHER]]


def test_a_turn_too_long_to_store_whole_leaves_in_all_its_pieces(laptop, server, tmp_path):
    imported(laptop, tmp_path, ("user", "A long line of the log.\n" * 5_500), ("user", OTHER))
    erase(laptop, "s1", 0)
    assert messages(server, laptop) == [[OTHER]]


@pytest.mark.parametrize("offline", [False, True])
def test_a_forks_copy_goes_too_and_its_own_words_stay(laptop, server, tmp_path, offline):
    if offline:
        server.go_down()
    shared = [("user", "yes"), ("assistant", OTHER)]
    parent = imported(laptop, tmp_path, *shared)
    imported(laptop, tmp_path, *shared, ("user", "yes"), session="s2", parentSession=str(parent))
    erase(laptop, "s1", 0)
    server.recover()
    laptop.flush()
    assert messages(server, laptop) == [[OTHER], [OTHER, "yes"]]

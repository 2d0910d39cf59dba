"""What was erased or said off the record reaches no server."""

import pytest

from tests.support import transcripts as samples
from tests.support.agents import ClaudeCode, Codex, Cursor
from tests.support.pi import Extension
from tests.support.traces import files_holding

PRIVATE = "Is Quillfeather late with the payment?"


def sent(server):
    return b"".join(request.body for request in server.requests).decode()


@pytest.fixture(params=[ClaudeCode, Codex], ids=lambda kind: kind.host)
def host(request, laptop, tmp_path):
    return request.param(laptop, laptop.repo, tmp_path)


@pytest.mark.parametrize("whole", [True, False], ids=["conversation", "turn"])
def test_an_import_leaves_out_what_was_forgotten(host, laptop, server, whole):
    host.talks(PRIVATE)
    first = laptop.json("sessions", "read", host.id)["results"][0]["id"]
    laptop("sessions", "forget", host.id if whole else first, "--yes")
    host.talks("Why is checkout slow?")
    fork = host.forked(heard=False)
    server.requests.clear()
    for talk in (host, fork):
        laptop("hindsight", "import-file", talk.transcript, code=None)
    assert ("checkout" in sent(server), "Quillfeather" in sent(server)) == (True, False)


@pytest.mark.parametrize("format_", ["pi", "chat"])
def test_so_does_one_of_a_file_that_was_only_imported(laptop, server, tmp_path, format_):
    entries = getattr(samples, format_)(PRIVATE, "Why is checkout slow?")
    path = samples.save(tmp_path / "talk.jsonl", entries)
    laptop("import", "transcript", path, "--apply")
    [turn] = laptop.json("sessions", "search", "Quillfeather", "--limit", "1")["results"]
    laptop("sessions", "forget", turn["id"], "--yes")
    laptop("hindsight", "import-file", path, code=None)
    if format_ == "chat":
        laptop("hindsight", "import-chat", path, code=None)
    assert ("checkout" in sent(server), "Quillfeather" in sent(server)) == (True, False)


def test_a_pause_within_one_second_is_kept(host, laptop, server):
    host.talks("Before")
    laptop("conversation", "mode", "ignored")
    host.saves("user", PRIVATE)
    laptop("conversation", "mode", "normal")
    host.saves("user", "Why is checkout slow?")
    laptop("hindsight", "import-file", host.transcript, code=None)
    assert ("checkout" in sent(server), "Quillfeather" in sent(server)) == (True, False)


def test_a_forgotten_turn_leaves_the_queue_of_a_backup_too(laptop, server, tmp_path):
    laptop.set("retain.enabled", True)
    laptop.set("recall.enabled", False)
    (talk := Cursor(laptop, laptop.repo, tmp_path)).hears(PRIVATE)
    assert laptop.jobs()
    backup = laptop.json("backup")["path"]
    laptop("sessions", "forget", talk.id, "--yes")
    assert files_holding(laptop.home, "Quillfeather") == []
    laptop("restore", backup)
    laptop.flush()
    assert "Quillfeather" not in sent(server)


@pytest.mark.parametrize("kind", [ClaudeCode, Cursor])
def test_an_opted_out_prompt_is_not_sent_as_a_query(kind, laptop, server, tmp_path):
    (talk := kind(laptop, laptop.repo, tmp_path)).starts()
    laptop("conversation", "next-opt-out")
    talk.hears(PRIVATE)
    talk.hears("Why is checkout slow?")
    assert ("checkout" in sent(server), "Quillfeather" in sent(server)) == (True, False)


def test_nor_is_it_in_pi_or_in_the_summary_that_follows(laptop, server, monkeypatch):
    monkeypatch.setattr("pi_memory.hosts.pi.bridge._apart", lambda job: job())
    (pi := Extension()).bridge.on_start("talk", None, None, again=False)
    pi.run("memory-next-opt-out")
    for prompt in (PRIVATE, "Why is checkout slow?"):
        pi.say(prompt)
        pi.recall({"key": prompt, "prompt": prompt})
    pi.recall({"key": "summary", "prompt": f"The user asked: {PRIVATE}", "summary": True})
    assert ("checkout" in sent(server), "Quillfeather" in sent(server)) == (True, False)

"""Sessions, seed files and chat logs. These also run against the real server."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

import pytest

from pi_memory.model.conversation import Pause
from pi_memory.retain import conversation
from tests.support.hindsight.machines import OTHER, RULE, SECRET, pi_session, write_lines


def call(name, **arguments):
    return ("assistant", [{"type": "toolCall", "name": name, "arguments": arguments}])


def result(name, text, failed=False):
    return ("toolResult", [{"type": "text", "text": text}], {"toolName": name, "isError": failed})


WORK = (
    ("user", "<pi-memory>\n- [mem_1] Use npm.\n</pi-memory>\nFix the build."),
    ("assistant", [{"type": "thinking", "thinking": "Hmm."}, {"type": "text", "text": "On it."}]),
    call("bash", command="make", password="c0rrect-h0rse-battery"),
    result("bash", f"make: failed with {SECRET}", failed=True),
    result("read", "int main() {}"),
    call("mcp__pi_memory__memory_search", query="build"),
    result("hindsight_recall", "Use npm.", failed=True),
    {"type": "compaction", "summary": "They fixed the build."},
)


def messages(machine, server):
    texts = server.texts(machine.bank)
    return [message for id_ in sorted(texts) for message in json.loads(texts[id_])]


def turns(number):
    return [(role, f"{role} {n}") for n in range(number) for role in ("user", "assistant")]


@pytest.mark.parametrize(
    ("mode", "roles"),
    [
        ("curated", "user assistant toolCall toolError"),
        ("raw", "user assistant thinking toolCall toolError toolResult"),
        ("forensic", "user assistant thinking toolCall toolError toolResult compaction"),
    ],
)
def test_each_mode_keeps_more_but_never_memory_or_secrets(laptop, server, tmp_path, mode, roles):
    laptop.set("import.mode", mode)
    laptop("hindsight", "import-file", pi_session(tmp_path / "s.jsonl", *WORK))

    kept = messages(laptop, server)
    assert [message["role"] for message in kept] == roles.split()
    assert kept[0]["content"] == "Fix the build."
    assert not any(text in server.heard for text in ("Use npm", SECRET, "h0rse"))


def test_a_dry_run_counts_and_sends_nothing(laptop, server, tmp_path):
    file = pi_session(tmp_path / "s.jsonl", *WORK)
    found = laptop.json("hindsight", "import-file", file, "--dry-run")
    assert (found["status"], found["kept"], found["dropped"]) == ("dry-run", 4, 4)
    assert min(found["bytes"], found["dropped_bytes"]) > 100
    assert (server.requests, laptop.jobs()) == ([], [])


def test_a_session_is_cut_between_turns_and_is_on_the_server_once(laptop, server, tmp_path):
    laptop.set("import.turnsPerDocument", 2)
    file = pi_session(tmp_path / "s.jsonl", *turns(3))
    first = laptop.tool("import", sessionFile=str(file))
    name = r"pi-import:[0-9a-f]{16}:leaf:e6:turns-2-bytes-80000:curated-turns-v1:chunk-(.*)"
    assert [re.fullmatch(name, it)[1] for it in first["documentIds"]] == ["0-0-3", "1-4-5"]
    laptop.flush()
    assert laptop.json("hindsight", "import-file", file)["unchanged"] == 2
    assert len(server.sent("POST /memories")) == 2

    grown = laptop.json("hindsight", "import-file", pi_session(file, *turns(4)))
    assert (grown["status"], grown["removed"]) == ("imported", 2)
    assert [it["content"] for it in messages(laptop, server)] == [text for _, text in turns(4)]


def test_abandoned_branches_come_only_on_request_and_share_nothing(laptop, server, tmp_path):
    retry = {"parentId": "e1", "message": {"role": "assistant", "content": "better"}}
    steps = (("user", "ask"), ("assistant", "worse"), retry)
    file = pi_session(tmp_path / "s.jsonl", *steps, parentSession="/x/2026_s0.jsonl")
    assert laptop.json("hindsight", "import-file", file, "--dry-run")["kept"] == 2

    found = laptop.json("hindsight", "import-file", file, "--all-leaves")
    assert sorted(it["content"] for it in messages(laptop, server)) == ["ask", "better", "worse"]
    tags = server.document(laptop.bank, found["document_ids"][0])["tags"]
    assert {"branch:e3", "import:historical", "imported:true", "forked:true"} <= set(tags)


def test_the_current_conversation_comes_without_its_pauses(laptop, server, tmp_path):
    file = pi_session(tmp_path / "s.jsonl", *turns(3))
    pause = Pause(*(datetime(2026, 3, 1, 10, 0, second, tzinfo=UTC) for second in (3, 5)))
    with laptop.engine(thread="s1") as engine:
        conversation.update(engine, transcript=str(file), pauses=(pause,))
    laptop("hindsight", "import-current")
    assert [it["content"][-1] for it in messages(laptop, server)] == list("0022")


def test_project_sessions_are_this_repositorys_from_any_host(laptop, server, tmp_path):
    folder = Path.home() / ".pi" / "agent" / "sessions" / "any"
    pi_session(folder / "a.jsonl", ("user", "ours"), cwd=laptop.repo)
    pi_session(folder / "b.jsonl", ("user", "theirs"), cwd=f"{laptop.repo}-2", session="s2")
    (folder / "c.jsonl").write_text("not a transcript\n")
    line = {"type": "user", "sessionId": "c", "uuid": "u", "cwd": str(laptop.repo)}
    line["message"] = {"role": "user", "content": "ours too"}
    write_lines(Path.home() / ".claude" / "projects" / "any" / "c.jsonl", [line])

    laptop("hindsight", "import-project-sessions")
    assert sorted(it["content"] for it in messages(laptop, server)) == ["ours", "ours too"]


def test_an_import_waits_out_an_outage_in_the_queue(laptop, server, tmp_path):
    def activity():
        return laptop.json("hindsight", "status")["activity"]["import"]

    server.go_down()
    found = laptop.json("hindsight", "import-file", pi_session(tmp_path / "s.jsonl", *turns(1)))
    assert found["status"] == activity() == "import-queued"
    server.recover()
    laptop.flush()
    assert activity() == "imported"


def test_seed_content_is_previewed_then_replaced_by_path(laptop, server, tmp_path):
    files = {
        "docs/ä b.md": "\ufeffOne.\r\n",
        "docs/keys.json": "{}",
        "docs/a.py": "",
        "docs/e.txt": "",
    }
    (laptop.repo / "docs").mkdir()
    for name, text in (files | {".gitignore": "keys.json"}).items():
        (laptop.repo / name).write_bytes(text.encode())
    (tmp_path / "private.md").write_text("Private.")
    (laptop.repo / "docs" / "link.md").symlink_to(tmp_path / "private.md")

    preview = laptop.tool("import_seed_content", paths=["docs"])
    assert (preview["dryRun"], len(preview["skipped"]), server.requests) == (True, 2, [])
    laptop("hindsight", "import-seed", "docs", "--apply")
    (laptop.repo / "docs" / "ä b.md").write_text("Two.")
    laptop.tool("import_seed_content", paths=["docs"], dryRun=False)
    laptop.flush()
    assert server.texts(laptop.bank) == {"pi-seed-import:docs/ä b.md": "Two."}
    for outside in ("docs/link.md", "../../private.md"):
        assert "not among the project's" in laptop.refusal("import_seed_content", paths=[outside])


SEED = "docs/Größe & 日本/a b#1?.md"
SPELLINGS = [f"pi-seed-import:{it}" for it in (SEED, quote(SEED, safe=""))]


@pytest.fixture
def seed(laptop):
    """A file, which a release that percent-encoded its id has imported."""
    (file := laptop.repo / SEED).parent.mkdir(parents=True)
    file.write_text(f"{RULE}\n\n{OTHER}")
    text = {"content": file.read_text(), "context": "A file", "async": False}
    laptop.tool("retain", documentId=SPELLINGS[1], **text)
    return file


@pytest.mark.parametrize("outage", [False, True])
def test_a_seed_takes_the_place_of_its_other_spelling(laptop, server, seed, outage):
    if outage:
        server.go_down()
    assert laptop.json("hindsight", "import-seed", seed, "--apply")["removed"] == 1
    server.recover()
    laptop.flush()
    assert server.texts(laptop.bank) == {SPELLINGS[0]: seed.read_text()}
    assert OTHER in str(laptop.tool("get_document", documentId=SPELLINGS[0]))
    assert laptop.json("hindsight", "import-seed", seed, "--apply")["unchanged"] == 1


def test_a_seed_is_not_doubled_where_nothing_is_replaced(laptop, server, seed):
    laptop.set("import.replaceExistingImportedDocs", False)
    laptop("hindsight", "import-seed", seed, "--apply")
    assert list(server.texts(laptop.bank)) == [SPELLINGS[1]]


@pytest.mark.parametrize("spelling", SPELLINGS, ids=["plain", "encoded"])
def test_a_purge_and_a_deletion_reach_both_spellings(laptop, server, seed, spelling):
    text = {"content": seed.read_text(), "context": "A file", "async": False}
    laptop.tool("retain", documentId=SPELLINGS[0], **text)
    laptop("forget", laptop.remember(RULE), "--purge", "--yes")
    laptop.flush()
    texts = server.texts(laptop.bank)
    assert (sorted(texts), "ferrule" in str(texts)) == (sorted(SPELLINGS), False)

    assert laptop.tool("delete_document", bank="project", documentId=spelling, confirm=True)[
        "found"
    ]
    assert server.texts(laptop.bank) == {}


def test_a_name_that_looks_encoded_is_a_file_of_its_own(laptop, server):
    names = ["a b.md", "a%20b.md"]
    for name in (*names, "tab\t.md"):
        (laptop.repo / name).write_text(f"About {name}")
        laptop("hindsight", "import-seed", name, "--apply")
    laptop("hindsight", "import-seed", names[0], "--apply")
    ids = [f"pi-seed-import:{it}" for it in (*names, "tab%09.md")]
    assert sorted(server.texts(laptop.bank)) == ids
    laptop.tool("delete_document", bank="project", documentId=ids[1], confirm=True)
    assert sorted(server.texts(laptop.bank)) == [ids[0], ids[2]]


def test_a_chat_log_takes_role_and_content_and_says_what_it_left_out(laptop, server, tmp_path):
    lines = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "I like tea."},
        {"type": "assistant_reply", "text": "Noted."},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "assistant", "content": [{"type": "output_text", "text": "Green?"}]},
        {"role": "narrator", "content": "Later."},
    ]
    file = write_lines(tmp_path / "chat.jsonl", lines)
    found = laptop.json("hindsight", "import-chat", file, "--bank", "project")
    assert [it["content"] for it in messages(laptop, server)] == ["I like tea.", "Noted.", "Green?"]
    assert found["skipped"] == [
        'Line 6 was left out, as its "role" is not user, assistant, system or tool.',
        "No words of a user or an assistant are in line 1 and 1 more.",
    ]


def test_a_chat_log_goes_to_the_global_bank(laptop, server, tmp_path, global_bank):
    events = [
        {"type": "user_message", "text": "I like tea.", "channel": "Home Chat", "thread_id": 7},
        {"type": "typing"},
        {"event": "assistant_reply", "content": "Noted."},
    ]
    file = str(write_lines(tmp_path / "chat.jsonl", events))
    assert "global bank is off" in laptop.refusal("import_chat_transcript", sourceFile=file)
    laptop.join(server, "--global-bank", global_bank)

    found = laptop.tool("import_chat_transcript", sourceFile=file)
    assert (found["kept"], found["dropped"]) == (2, 1)
    laptop.flush()
    write_lines(Path(file), [*events, {"type": "process_end", "output": "Done."}])
    (document_id,) = laptop.json("hindsight", "import-chat", file)["document_ids"]
    assert list(server.texts(global_bank)) == [document_id]
    tags = server.document(global_bank, document_id)["tags"]
    assert {"source:chat", "import:chat", "channel:home-chat", "conversation:7"} <= set(tags)

    empty = write_lines(tmp_path / "noise.jsonl", [{"type": "typing"}])
    assert laptop.json("hindsight", "import-chat", empty)["status"] == "nothing-to-import"

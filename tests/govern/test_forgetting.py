"""Deletion and purge."""

import pytest

from pi_memory import Memory, PiMemoryError
from pi_memory.operations.forget import forget
from pi_memory.store.vectors import pack
from tests.support.traces import files_holding
from tests.support.transcripts import chat, save

SECRET_PLAN = "Our takeover of Quillfeather stays confidential until March."


def test_a_deletion_keeps_history_and_holds_only_in_its_scope(engine, memory, make_repo):
    record = memory.remember(SECRET_PLAN).record
    memory.forget(record.id)
    assert memory.search("Quillfeather") == []
    [entry] = memory.xray("Quillfeather").excluded
    assert (entry.tombstoned, entry.text) == (True, None)
    assert engine.store.ledger.history([record.id])[0].record.text == SECRET_PLAN
    assert Memory(engine.at(cwd=make_repo("other"))).remember(SECRET_PLAN).patch_id


def test_a_rewording_of_a_deleted_record_is_held(engine, memory):
    memory.forget(memory.remember("Always run the linter before committing.").record.id)
    receipt = memory.write("Always run the linter before you commit.")
    assert "resembles something you forgot" in " ".join(receipt.reasons)


def test_a_purge_holds_in_every_project_and_profile(engine, memory, home, make_repo):
    with Memory.open(home, make_repo("other"), profile="work") as other:
        copy = other.remember(SECRET_PLAN).record
        assert (
            copy.id in memory.forget(memory.remember(SECRET_PLAN).record.id, purge=True).record_ids
        )
        assert other.search("Quillfeather") == []
        with pytest.raises(PiMemoryError, match="forget"):
            other.remember(SECRET_PLAN)


def test_a_purge_leaves_no_trace_in_history_evidence_indexes_or_backups(cli, home):
    cli("remember", "Use pnpm.")
    record = cli.json("remember", "The Zanzibrite deal closes in March.")["record"]["id"]
    cli("edit", record, SECRET_PLAN, "--tag", "quillfeather")
    cli("write", f"Met the lawyers. {SECRET_PLAN} Lunch was late.", "--target", "daily")
    cli("backup")
    assert len(files_holding(home, "Quillfeather")) >= 2
    cli("forget", record, "--purge", "--yes")
    assert files_holding(home, "Quillfeather") == files_holding(home, "Zanzibrite") == []
    assert cli.json("daily")["notes"][0]["text"] == "Met the lawyers. [forgotten] Lunch was late."
    cli("restore", cli.json("backup", "--list")["backups"][0])
    assert [it["text"] for it in cli.json("list")["records"]] == ["Use pnpm."]


def test_purging_many_records_shrinks_the_file_and_removes_their_vectors(engine, memory, home):
    records = memory.remember_many(f"Locker {n} opens with tune {n * 7919}." for n in range(300))
    stored = engine.store.records
    vectors = [pack(it)[:48] for it in stored.vectors.get([1, 150, 300]).values()]
    engine.store.compact()
    size = engine.store.path.stat().st_size
    assert [files_holding(home, it) for it in vectors] == [["memory.db"]] * 3
    forget(engine, records, by="test", purge=True)
    assert [files_holding(home, it) for it in vectors] == [[]] * 3
    assert engine.store.path.stat().st_size < size


def test_a_restore_does_not_bring_back_a_forgotten_conversation(cli, home, tmp_path):
    cli("import", "transcript", save(tmp_path / "chat.jsonl", chat("Quillfeather?")), "--apply")
    cli("backup", tmp_path / "before.db")
    cli("sessions", "forget", "chat-1", "--yes")
    cli("restore", tmp_path / "before.db")
    assert files_holding(home, "Quillfeather") == []


def test_a_purge_of_a_short_rule_does_not_block_its_opposite(memory):
    memory.forget(memory.remember("Use pnpm.").record.id, purge=True)
    assert memory.remember("Never use pnpm.").patch_id


def test_a_phrase_is_purged_from_wherever_it_is(cli, home):
    whole = cli.json("remember", SECRET_PLAN)["record"]["id"]
    partly = cli.json("remember", "Ship on Mondays. Ask QUILLFEATHER first.")["record"]["id"]
    cli("scratchpad", "add", "call quillfeather")
    cli("write", "Always copy the Quillfeather team on release notes.")
    result = cli.json("forget", "--matching", "Quillfeather", "--purge", "--yes")
    assert (result["record_ids"], result["trimmed_ids"]) == ([whole], [partly])
    assert [it["text"] for it in cli.json("list")["records"]] == ["Ship on Mondays."]
    assert files_holding(home, "Quillfeather") == []
    assert cli.json("verify")["ok"]


def test_forget_matching_deletes_this_projects_records(cli):
    cli("remember", SECRET_PLAN)
    cli("remember", "Use pnpm.")
    assert (
        cli.json("forget", "--matching", "absent", "--yes", code=1)["error"]["code"] == "not_found"
    )
    cli("forget", "--matching", "quillfeather")
    assert [it["text"] for it in cli.json("list")["records"]] == ["Use pnpm."]


def test_without_a_terminal_a_purge_needs_yes(cli):
    record = cli.json("remember", SECRET_PLAN)["record"]["id"]
    assert "--yes" in cli("forget", record, "--purge", code=1).err
    assert cli.json("list")["total"] == 1


def test_a_deleted_record_can_be_purged_later(cli, home):
    record = cli.json("remember", SECRET_PLAN)["record"]["id"]
    deletion = cli.json("forget", record)["patch_id"]
    cli("forget", record, "--purge", "--yes")
    assert files_holding(home, "Quillfeather") == []
    assert "purged" in cli("patch", "undo", deletion, code=1).err
    assert "erased by a purge" in cli("history", record).out
    for patch in cli.json("patch", "list")["patches"]:
        cli("patch", "show", patch["id"])


def test_a_phrase_purged_from_inside_a_word_stays_out(cli, home, tmp_path):
    rule = "Send invoices to ann@quillfeather.example by Friday."
    cli("remember", f"Pay on time. {rule}")
    cli("write", "Quillfeather's lawyer called.", "--target", "daily")
    cli("backup", str(outside := tmp_path / "outside.db"))
    cli("forget", "--matching", "quillfeather", "--purge", "--yes")
    assert "forget" in cli("remember", rule, code=1).err
    cli("restore", str(outside))
    assert [it["text"] for it in cli.json("list")["records"]] == ["Pay on time."]
    assert files_holding(home, "quillfeather") == []


def test_a_purge_that_reaches_no_record_is_applied_and_final(cli):
    cli("write", SECRET_PLAN, "--target", "daily")
    cli("forget", "--matching", "Quillfeather", "--purge", "--yes")
    assert [it["status"] for it in cli.json("patch", "list")["patches"]] == ["applied"]
    assert "final" in cli("patch", "undo", code=1).err
    cli("verify")


def test_a_purge_names_a_rewording_that_was_waiting_before_the_record(cli, memory):
    earlier = memory.write("Store money as integer cents, never as a float.").candidate_id
    unrelated = memory.write("Always store times in UTC, never in local time.").candidate_id
    record = memory.remember("Always store money as integer cents, never as a float.").record

    assert cli.json("forget", record.id, "--purge", "--yes")["kept_ids"] == [earlier]

    cli("forget", "--matching", "integer cents", "--purge", "--yes")
    assert [it["id"] for it in cli.json("inbox")["candidates"]] == [unrelated]

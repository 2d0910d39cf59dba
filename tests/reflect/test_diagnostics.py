import pytest

from pi_memory.govern.patches.apply import commit as commit_patch
from pi_memory.govern.patches.propose import new_record
from pi_memory.model.enums import OpKind
from pi_memory.model.patch import Op
from pi_memory.model.record import Statement
from pi_memory.model.turn import Role, Turn
from pi_memory.retain.capture.turns import capture
from tests.support.stores import TOKEN, remember_before_its_shape_was_known


def codes(cli):
    return [finding["code"] for finding in cli.json("diagnostics")["findings"]]


def test_a_healthy_store_has_no_findings_whatever_it_has_been_through(cli, memory):
    assert codes(cli) == []
    old, deleted, purged, undone, retired = memory.remember_many(
        ["CI runs on Jenkins.", "Use tabs.", "Logs go to Loki.", "Ship weekly.", "Use Redis."]
    )
    memory.remember("CI runs on Buildkite.", supersede=old.id)
    memory.forget(deleted.id)
    memory.forget(purged.id, purge=True)
    cli("patch", "undo", memory.forget(undone.id).patch_id)
    cli("deprecate", retired.id)
    memory.remember("Use tabs.", overrule=True)
    cli("approve", memory.write("Always write alt text for every photo.").candidate_id)
    assert cli.json("diagnostics") == {"saved": [], "ok": True, "findings": []}
    assert "No findings" in cli("diagnostics").out


def test_a_row_that_was_altered_behind_the_engines_back_is_an_error(cli, engine, memory):
    memory.remember("Use tabs.")
    engine.store.db.rows("DELETE FROM evidence")
    report = cli.json("diagnostics")
    assert not report["ok"]
    assert [it["check"] for it in report["findings"]] == ["integrity"]


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        ("DELETE FROM record_terms", "keyword_index_incomplete"),
        ("INSERT INTO record_terms (rowid, terms) VALUES (99, 'x')", "keyword_index_orphans"),
        ("DELETE FROM embeddings", "vector_index_incomplete"),
        ("INSERT INTO embeddings VALUES ('record', 99, 1, NULL)", "vector_index_orphans"),
        ("DELETE FROM record_vectors", "vectors_lost"),
        ("UPDATE embeddings SET stamp = NULL", "vectors_pending"),
    ],
)
def test_an_index_that_disagrees_is_found_and_its_command_mends_it(
    cli, obey, engine, memory, damage, code
):
    memory.remember("Use tabs.")
    engine.store.db.rows(damage)
    finding = cli.json("diagnostics")["findings"][0]
    assert finding["code"] == code
    obey(finding["command"])
    assert codes(cli) == []


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        ("DELETE FROM turn_terms", "keyword_index_incomplete"),
        ("INSERT INTO turn_terms (rowid, terms) VALUES (99, 'x')", "keyword_index_orphans"),
        ("DELETE FROM embeddings", "vector_index_incomplete"),
        ("INSERT INTO embeddings VALUES ('turn', 99, 1, NULL)", "vector_index_orphans"),
        ("DELETE FROM turn_vectors", "vectors_lost"),
    ],
)
def test_the_indexes_of_turns_are_checked_and_mended_too(cli, obey, engine, damage, code):
    said = (Turn(conversation="c1", role=Role.ASSISTANT, text=it) for it in ("Done.", "Pushed."))
    first, _ = capture(engine, said, live=True).turns
    cli("sessions", "forget", first.id, "--yes")
    assert codes(cli) == []
    cli("reindex")
    engine.store.db.rows(damage)
    (finding,) = cli.json("diagnostics")["findings"]
    assert (finding["code"], "turn" in finding["message"]) == (code, True)
    obey(finding["command"])
    assert codes(cli) == []


def test_a_stored_secret_is_listed_for_purge_even_once_it_is_edited_away(cli, obey, memory):
    record = remember_before_its_shape_was_known(memory, f"The bot pushes as {TOKEN}")
    cli("edit", record.id, "The bot pushes with its own token.")
    findings = cli.json("diagnostics")["findings"]
    assert [it["id"] for it in findings] == [record.id, *record.evidence_ids]
    assert {it["check"] for it in findings} == {"secrets"}
    obey(f"{findings[0]['command']} --yes")
    assert codes(cli) == []


def test_a_record_from_nowhere_lacks_provenance_under_the_strict_policy(cli, obey, engine):
    record = new_record(engine, Statement(text="Use tabs.", scope=engine.place.scope))
    commit_patch(engine, "import", "Import", [Op(kind=OpKind.ADD, record=record)], by="test")
    (finding,) = cli.json("diagnostics")["findings"]
    assert (finding["check"], finding["id"]) == ("provenance", record.id)
    obey(finding["command"])
    assert codes(cli) == []


def test_a_record_whose_support_is_gone_is_to_be_verified_again(cli, memory, commit):
    commit({"old.py": ""})
    memory.remember("The limits are in old.py.")
    unsupported = memory.remember("Use tabs.").record
    commit({"old.py": None})
    deleted = cli.json("evidence", "delete", unsupported.evidence_ids[0], "--yes")
    assert deleted["invalidated_ids"] == [unsupported.id]
    assert codes(cli) == ["citation_gone", "evidence_deleted"]
    out = cli("diagnostics").out
    assert "To verify again (2)" in out
    assert "Integrity" not in out

"""How records change."""

import pytest

from pi_memory.govern.patches.apply import commit
from pi_memory.govern.patches.propose import op_on
from pi_memory.govern.patches.undo import undo
from pi_memory.model.enums import OpKind, Stability, Status
from pi_memory.model.errors import BadInput, Outdated
from pi_memory.operations.opening import open_engine
from tests.support.changes import revise

RULES = (
    "Always run the database migrations before the integration tests.",
    "Never commit generated files to the repository.",
    "Always write dates in ISO format in the API.",
)


def texts(cli, *words):
    return [record["text"] for record in cli.json("list", *words)["records"]]


@pytest.mark.parametrize(
    ("kind", "changes", "field", "value"),
    [
        (OpKind.UPDATE, {"text": "Use yarn."}, "text", "Use yarn."),
        (OpKind.DEPRECATE, {}, "status", Status.DEPRECATED),
        (OpKind.CONTEST, {}, "status", Status.CONTESTED),
        (OpKind.UPDATE, {"known_exceptions": ["in CI"]}, "known_exceptions", ("in CI",)),
        (OpKind.UPDATE_STABILITY, {"stability": "stable"}, "stability", Stability.STABLE),
        (OpKind.DECAY, {"confidence": 0.4}, "confidence", 0.4),
        (OpKind.FLAG_FOR_REVIEW, {"flag": "old"}, "flag", "old"),
        (OpKind.DELETE, {}, "status", Status.DELETED),
    ],
)
def test_each_op_applies_and_is_undone(engine, memory, kind, changes, field, value):
    record = memory.remember("Use pnpm.").record
    patch = commit(engine, "test", "Change", [op_on(record, kind, **changes)], by="test")
    assert getattr(engine.store.records.get(record.id), field) == value
    undo(engine, patch.id, by="test")
    back = engine.store.records.get(record.id)
    assert (getattr(back, field), back.version) == (getattr(record, field), 3)
    assert [hit.id for hit in memory.search("pnpm", mode="keyword")] == [record.id]


def test_an_op_cannot_set_what_the_engine_owns(engine, memory):
    record = memory.remember("Use pnpm.").record
    with pytest.raises(BadInput, match="status"):
        commit(engine, "test", "Change", [op_on(record, OpKind.UPDATE, status="active")], by="test")


def test_a_person_applies_some_ops_and_leaves_the_others(cli):
    for rule in RULES:
        cli("write", rule)
    patch = cli.json("curate")["patch_id"]
    shown = cli("patch", "show", patch).out
    assert f"+  {RULES[1]}" in shown
    assert "medium risk" in shown
    assert "evidence: write (agent_inference)" in shown
    assert texts(cli) == []

    assert cli.json("patch", "apply", patch, "--only", "2")["status"] == "partially_applied"
    assert texts(cli) == [RULES[1]]
    assert "no pending op 2" in cli("patch", "apply", patch, "--only", "2", code=1).err
    cli("patch", "apply", patch, "--only", "3")
    cli("patch", "reject", patch)
    assert texts(cli) == list(RULES[1:])
    assert [it["text"] for it in cli.json("inbox")["candidates"]] == [RULES[0]]
    cli("patch", "undo", patch)
    assert texts(cli) == []
    assert cli.json("inbox")["total"] == 3
    assert cli.json("verify")["ok"]


def test_ops_applied_after_an_undo_can_be_undone_too(cli):
    for rule in RULES[:2]:
        cli("write", rule)
    patch = cli.json("curate")["patch_id"]
    for position in ("1", "2"):
        cli("patch", "apply", patch, "--only", position)
        cli("patch", "undo", patch)
    assert (texts(cli), cli.json("inbox")["total"]) == ([], 2)
    assert "was undone by" in cli("patch", "undo", patch, code=1).err


def test_a_patch_of_which_nothing_can_be_applied_is_a_failure(cli):
    candidate = cli.json("write", RULES[0])["candidate_id"]
    patch = cli.json("curate")["patch_id"]
    cli("reject", candidate)
    assert cli.json("patch", "apply", patch, code=1)["error"]["code"] == "outdated"
    assert cli.json("patch", "show", patch)["status"] == "rejected"


def test_curating_twice_leaves_one_proposal(cli):
    assert cli.json("curate")["patch_id"] is None
    cli("write", RULES[0])
    cli("curate")
    latest = cli.json("curate")["patch_id"]
    assert [it["id"] for it in cli.json("patch", "list", "--status", "proposed")["patches"]] == [
        latest
    ]


def test_a_changed_fact_is_raised_and_then_lives_only_in_history(cli):
    old = cli.json("remember", "CI runs on Jenkins")["record"]["id"]
    told = cli("remember", "CI runs on Buildkite").out
    command = next(line for line in told.split("\n") if "supersede" in line).split("pi-memory ")[1]
    assert old in cli.json("inquiries")["inquiries"][0]["record_ids"]
    cli(*command.split())
    assert [it["text"] for it in cli.json("search", "CI Jenkins")["results"]] == [
        "CI runs on Buildkite"
    ]
    assert "CI runs on Jenkins" in cli("history", old).out


def test_withdrawing_a_conflict_makes_both_rules_again(cli):
    cli("remember", "CI runs on Jenkins")
    cli("inquiries", "withdraw", cli.json("remember", "CI runs on Buildkite")["inquiry_id"])
    assert "Warnings" not in cli.json("context", "where does CI run?")["text"]


def test_a_rule_changed_twice_is_one_rule_with_a_chain(cli):
    said = ["Indent with 2 spaces.", "Indent with 4 spaces.", "Indent with tabs."]
    last = cli.json("remember", said[0])["record"]["id"]
    for text in said[1:]:
        last = cli.json("remember", text, "--supersede", last)["record"]["id"]
    assert texts(cli) == said[2:]
    assert [it["text"] for it in cli.json("history", last)["records"]] == said
    assert texts(cli, "--status", "superseded") == said[:2]
    assert cli.json("inquiries")["inquiries"] == []


def test_of_two_writers_one_wins_and_the_other_is_told(engine, memory, home, repo):
    record = memory.remember("Use pnpm.").record
    with open_engine(home, repo) as other:
        revise(other, record, OpKind.UPDATE, by="test", text="Use yarn.")
    with pytest.raises(Outdated, match="changed by someone else"):
        revise(engine, record, OpKind.UPDATE, by="test", text="Use bun.")
    assert engine.store.records.get(record.id).text == "Use yarn."


def test_undo_refuses_to_trample_a_later_change(cli):
    record = cli.json("remember", "Use pnpm.")["record"]["id"]
    first = cli.json("edit", record, "Use yarn.")["patch_id"]
    cli("edit", record, "--text", "Use bun.")
    assert "later patch" in cli("patch", "undo", first, code=1).err
    cli("patch", "undo")
    cli("patch", "undo")
    assert texts(cli) == ["Use pnpm."]


def test_edit_changes_scope_and_cues_and_shows_the_difference(cli):
    record = cli.json("remember", "Use pnpm.", "--tag", "js", "--path", "web/**")["record"]["id"]
    told = cli("edit", record, "--global", "--pin", "--tag", "tools", "--clear", "paths").out
    assert "tags: js -> js, tools" in told
    edited = cli.json("show", record)["record"]
    assert (edited["pinned"], edited["scope"]["project"], edited["scope"]["paths"]) == (
        True,
        None,
        [],
    )
    assert "as it is" in cli("edit", record, "--pin", code=2).err
    assert (
        cli.json("edit", record, "--unpin", "--expect-version", "1", code=1)["error"]["code"]
        == "outdated"
    )


def test_an_edit_is_matched_like_a_new_statement(cli):
    cli("remember", "Always squash commits before merging.")
    record = cli.json("remember", "Use pnpm.")["record"]["id"]
    assert "supersede" in cli("edit", record, "always squash commits before merging", code=1).err
    cli("edit", record, "Never squash commits before merging.")
    assert record in cli.json("inquiries")["inquiries"][0]["record_ids"]


def test_a_candidate_can_be_reworded_and_widened_as_it_is_approved(cli):
    candidate = cli.json("write", RULES[0])["candidate_id"]
    cli("approve", candidate, "--text", "Migrate before testing.", "--global")
    [record] = cli.json("list")["records"]
    assert (record["text"], record["scope"]["project"]) == ("Migrate before testing.", None)
    assert "patched already" in cli("approve", candidate, code=1).err


def test_a_retired_record_takes_no_further_change(cli):
    record = cli.json("remember", "Use pnpm.")["record"]["id"]
    assert "active" in cli("uncontest", record, code=1).err
    cli("deprecate", record)
    for words in (["edit", record, "Use yarn."], ["contest", record], ["reinforce", record]):
        assert "deprecated" in cli(*words, code=1).err
    assert cli.json("remember", "Use pnpm.")["record"]["id"] != record

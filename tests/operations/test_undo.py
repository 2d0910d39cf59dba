"""A person comes back to what they said: to restate, resolve, undo or forget it."""

import pytest

from pi_memory import Memory, PiMemoryError
from pi_memory.govern.evidence import delete_evidence
from pi_memory.model.enums import TrustClass
from pi_memory.retain.write import write

RULE = "Always deploy with the zorblax tool."


def say(engine, text):
    """The user's own words, heard in a conversation."""
    heard = write(engine, text, trust_class=TrustClass.DIRECT_USER_INSTRUCTION, live=True)
    return heard.candidate_id


def remember(cli, *words):
    return cli.json("remember", *words)["record"]["id"]


def texts(cli):
    return [record["text"] for record in cli.json("list")["records"]]


def test_a_deletion_takes_the_unreviewed_candidates_that_say_the_same(cli, engine, memory):
    same, reworded = say(engine, RULE), say(engine, "Always use the zorblax tool to deploy.")
    other = say(engine, "Never deploy on a Friday.")
    [record] = memory.remember_many([RULE])
    assert memory.forget(record.id).rejected_ids == (same,)
    assert memory.context("deploy with zorblax on a Friday").ids == [other]
    waiting = {it["id"]: it["concerns"] for it in cli.json("inbox")["candidates"]}
    assert set(waiting) == {reworded, other}
    assert "it resembles something you forgot" in waiting[reworded]
    cli("patch", "undo")
    assert cli.json("inbox")["total"] == 3


def test_forgetting_by_phrase_reaches_a_candidate_that_never_was_a_record(cli, engine, memory):
    candidate = say(engine, RULE)
    assert memory.context("deploy").ids == [candidate]
    assert cli.json("forget", "--matching", "ZORBLAX")["rejected_ids"] == [candidate]
    assert memory.context("deploy").ids == []


def test_a_deletion_names_the_record_that_goes_on_saying_it(cli):
    here, everywhere = remember(cli, RULE), remember(cli, RULE, "--global")
    remember(cli, "Logs are JSON lines.")
    assert cli.json("forget", here)["kept_ids"] == [everywhere]


def test_a_purge_names_the_record_that_still_holds_a_part_of_the_text(cli):
    whole = remember(cli, "Tabs are four columns wide. Quillfeather rents the third floor.")
    part = remember(cli, "Logs are JSON lines. Quillfeather rents the third floor. Lunch is free.")
    out = cli("forget", whole, "--purge", "--yes").out
    assert f"stay: {part}" in out
    assert "Apart from those" in out


def test_a_conflict_in_one_project_leaves_a_global_rule_a_rule_in_the_others(
    cli, engine, memory, make_repo
):
    local = remember(cli, "Never use pnpm for installs.")
    rule = remember(cli, "Use pnpm for installs.", "--global", "--pin")
    assert f"conflicts with {local}" in memory.context("install with pnpm").text
    other = engine.at(cwd=make_repo("other"))
    [entry] = Memory(other).xray("the weather").included
    assert (entry.id, entry.tier, entry.contested) == (rule, "standing", False)
    assert other.store.inquiries.all(other.place) == []
    assert "nothing replaces it" in cli("supersede", rule, local).err


def test_an_edit_ends_a_conflict_only_when_it_resolves_it(cli):
    remember(cli, "CI runs on Jenkins")
    rival = remember(cli, "CI runs on Buildkite")
    for words, conflicts in (
        (("edit", rival, "CI runs on Travis"), 1),
        (("edit", rival, "Docs are built with Sphinx"), 0),
        (("patch", "undo"), 1),
    ):
        cli(*words)
        assert len(cli.json("inquiries")["inquiries"]) == conflicts


def test_undoing_an_edit_ends_the_conflict_that_it_raised(cli):
    remember(cli, "CI runs on Jenkins")
    cli("edit", remember(cli, "Docs are built with Sphinx"), "CI runs on Buildkite")
    assert len(cli.json("inquiries")["inquiries"]) == 1
    cli("patch", "undo")
    assert cli.json("inquiries")["inquiries"] == []


def test_widening_a_record_raises_the_conflict_that_its_scope_had_avoided(cli):
    remember(cli, "CI runs on Jenkins", "--branch", "old")
    new = remember(cli, "CI runs on Buildkite", "--branch", "new")
    assert cli.json("inquiries")["inquiries"] == []
    cli("edit", new, "--clear", "branch")
    assert len(cli.json("inquiries")["inquiries"]) == 1


def test_undo_after_a_redo_takes_back_the_redo(cli):
    remember(cli, "Tabs are four columns wide.")
    remember(cli, "Logs are JSON lines.")
    cli("patch", "undo", cli.json("patch", "undo")["patch_id"])
    cli("patch", "undo")
    assert texts(cli) == ["Tabs are four columns wide."]
    cli("patch", "undo")
    assert texts(cli) == []


@pytest.mark.parametrize("change", [["deprecate"], ["forget"], ["edit", "Logs are JSON lines."]])
def test_undo_makes_no_second_record_of_what_was_said_again(cli, change):
    patch = cli.json(change[0], remember(cli, RULE), *change[1:])["patch_id"]
    again = remember(cli, RULE, "--overrule")
    assert again in cli("patch", "undo", patch, code=1).err
    assert texts(cli).count(RULE) == 1


def test_undoing_a_join_never_strands_records(cli, repo, make_repo, monkeypatch):
    remember(cli, "Logs are JSON lines.")
    monkeypatch.chdir(make_repo("other"))
    remember(cli, RULE)
    cli("project", "link", str(repo))
    patch = cli.json("patch", "list")["patches"][0]["id"]
    assert "project link --new" in cli("patch", "undo", code=1).err
    cli("project", "link", "--new")
    cli("patch", "undo", patch)
    assert texts(cli) == [RULE]


def test_a_candidate_can_be_approved_after_what_it_was_to_replace_is_retired(cli):
    old = remember(cli, "CI runs on Jenkins")
    new = cli.json("write", "CI always runs on Buildkite.", "--replaces", old)["candidate_id"]
    cli("deprecate", old)
    assert "deprecated" in cli("approve", new, "--supersede", old, code=1).err
    cli("approve", new)
    assert texts(cli) == ["CI always runs on Buildkite."]


def test_saying_a_rule_again_revives_one_whose_evidence_was_deleted(engine, memory, clock):
    record = memory.remember(RULE).record
    delete_evidence(engine, record.evidence_ids[0])
    assert memory.context("deploy").ids == []
    clock.advance(days=1)
    memory.remember(RULE)
    assert memory.context("deploy").ids == [record.id]


def test_restating_a_rule_that_no_agent_gets_says_so(cli, repo):
    (repo / "deploy.sh").write_text("true")
    record = remember(cli, RULE, "--cite", "deploy.sh")
    (repo / "deploy.sh").unlink()
    assert "left out of recall" in cli("remember", RULE).err
    assert "--clear cites" in cli("edit", record, "--reviewed").err
    assert cli("edit", record, "--clear", "cites").err == ""
    cli("contest", record)
    assert "uncontest" in cli("remember", RULE).err


def test_a_batch_names_the_text_that_was_forgotten(memory):
    memory.forget(memory.remember(RULE).record.id)
    with pytest.raises(PiMemoryError, match=r"Text 2: You asked to forget"):
        memory.remember_many(["Logs are JSON lines.", RULE])


def test_a_purge_names_the_record_that_holds_the_phrase_in_its_scope(cli):
    record = remember(cli, RULE, "--path", "clients/quillfeather/**")
    purged = cli.json("forget", "--matching", "quillfeather", "--purge", "--yes")
    assert purged["kept_ids"] == [record]


def test_a_restore_does_not_bring_a_deleted_statement_back_as_unreviewed(cli, engine):
    candidate = say(engine, RULE)
    backup = cli.json("backup")["path"]
    cli("approve", candidate)
    cli("forget", "--matching", "zorblax")
    cli("restore", backup)
    assert cli.json("context", "deploy with zorblax")["ids"] == []


def test_an_unreviewed_candidate_gives_way_to_the_record_that_says_it(cli, engine, memory):
    say(engine, RULE)
    [record] = memory.remember_many([RULE])
    assert memory.context("deploy").ids == [record.id]
    cli("deprecate", record.id)
    assert memory.context("deploy").ids == []


def test_answering_a_conflict_says_that_both_records_are_rules_again(cli):
    old, new = remember(cli, "CI runs on Jenkins"), remember(cli, "CI runs on Buildkite")
    [inquiry] = cli.json("inquiries")["inquiries"]
    assert f"supersede {old} {new}" in cli("inquiries", "answer", inquiry["id"], "Buildkite").out

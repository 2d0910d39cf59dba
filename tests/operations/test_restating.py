"""What becomes of a statement that is said, or recorded, a second time."""

from pi_memory.operations.evidence import delete_evidence
from tests.support.changes import RULE, remember, say, texts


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


def test_an_unreviewed_candidate_gives_way_to_the_record_that_says_it(cli, engine, memory):
    say(engine, RULE)
    [record] = memory.remember_many([RULE])
    assert memory.context("deploy").ids == [record.id]
    cli("deprecate", record.id)
    assert memory.context("deploy").ids == []

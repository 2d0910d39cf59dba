import pytest

from pi_memory.model.errors import StoreLocked
from pi_memory.reflect import background


@pytest.fixture
def check(cli):
    def ran(exit_code):
        words = ("--tool", "tsc", "--command", "pnpm tsc", "--exit-code", exit_code)
        return cli.json("evidence", "add-codebase-analysis", *words)["evidence_id"]

    return ran


def lessons(cli):
    return cli.json("failures")["lessons"]


def test_a_failing_tool_becomes_one_candidate_that_policy_cannot_apply(cli, engine, check):
    evidence_id = check(2)
    (lesson,) = lessons(cli)
    candidate = engine.store.candidates.find(lesson["candidate_id"])
    assert "`pnpm tsc`" in candidate.text
    assert candidate.evidence_ids == (evidence_id,)
    assert cli.json("failures", "analyze")["lessons"] == [lesson]
    cli("config", "set", "governance.auto_apply", "true")
    cli("curate", "--auto")
    assert engine.store.records.count() == 0


def test_one_failure_that_was_mended_is_no_lesson_but_two_are(cli, check):
    check(2)
    check(0)
    assert lessons(cli) == []
    check(2)
    check(0)
    (lesson,) = lessons(cli)
    assert "failed in 2 of 4 runs" in lesson["failure"]


def test_a_lesson_that_was_rejected_is_not_offered_again(cli, engine, check):
    check(2)
    cli("reject", lessons(cli)[0]["candidate_id"], "--reason", "Always leave tsc to CI.")
    assert [it["candidate_id"] for it in lessons(cli)] == [None]
    assert engine.store.candidates.count() == 1


def test_the_reason_for_a_rejection_becomes_the_lesson(cli, engine, memory):
    wrong = memory.write("Always install packages with npm.").candidate_id
    silent = memory.write("Always write comments in French.").candidate_id
    cli("reject", wrong, "--reason", "We always use pnpm in this repo, never npm.")
    cli("reject", silent)
    assert [(it["source_ids"], it["lesson"]) for it in lessons(cli)] == [
        ([wrong], "We always use pnpm in this repo, never npm."),
        ([silent], None),
    ]
    out = cli("failures").out
    assert ("1 rejection gave no rule" in out, "French" in out) == (True, False)
    (waiting,) = engine.store.candidates.pending(None)
    assert waiting.trust_class == "generated_content"


def test_rejections_that_keep_going_against_one_record_raise_a_question(cli, obey, engine, memory):
    record = memory.remember("Always squash commits before merging.").record
    for text in ("Never squash commits before merging.", "Do not squash commits before merging."):
        cli("reject", memory.write(text).candidate_id)
    (lesson,) = lessons(cli)
    assert record.id in engine.store.inquiries.find(lesson["inquiry_id"]).question
    obey(lesson["command"])
    assert engine.store.records.find(record.id).pinned


def test_a_failed_job_is_asked_about_once_until_it_succeeds(cli, engine, monkeypatch):
    def locked(_engine):
        raise StoreLocked("The store is locked.")

    with monkeypatch.context() as patched:
        patched.setitem(background.KINDS, "graph", locked)
        cli("background", "enqueue", "graph")
        cli("background", "run", code=1)
    (lesson,) = lessons(cli)
    assert "The store is locked." in lesson["failure"]
    cli("inquiries", "withdraw", lesson["inquiry_id"])
    assert [it["inquiry_id"] for it in lessons(cli)] == [None]
    assert engine.store.inquiries.count() == 1
    cli("background", "enqueue", "graph")
    cli("background", "run")
    assert lessons(cli) == []

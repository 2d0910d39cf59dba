"""What `maintain` is sure of goes into its patch. The rest is a question."""

import pytest

from pi_memory.govern.evidence import keep
from pi_memory.govern.reinforce import reinforce
from pi_memory.model.enums import Outcome
from pi_memory.operations.remember import said_by_user
from pi_memory.reflect.maintenance import overlap
from tests.support.changes import remember

CLAUDE = """# Rules

- Keep the changelog up to date.
- Prices are whole numbers of cents.
- Every endpoint needs a permission check.
- Translations are pulled each morning.
- Ask before adding a dependency.
- Feature flags expire after one release.
- Database changes need a rollback note.
- Screenshots belong in the pull request.
- Do not modify the vendored parser.
- Claude settings live in `.claude/team.json`.
- Before you push, check the types: `bun run typecheck`
- Never commit unless the user asks.
- Add a regression test for each bug.
- The docs site needs Node 20.
"""
DRIFT = {
    "Do not modify": "Don't change",
    "Claude settings live in `.claude": "Gemini settings live in `.gemini",
    "run typecheck": "run tsc",
    "Never commit": "Commit",
    "regression test": "smoke check",
    "Node 20": "Node 18",
}
SUSPECT = (
    "The project was renamed from acme to zenith; zenith is the current name.",
    "The Vault project for zenith stays named acme and should not be renamed.",
)


@pytest.fixture
def twins(cli, commit):
    stale = CLAUDE
    for old, new in DRIFT.items():
        stale = stale.replace(old, new)
    commit({"CLAUDE.md": CLAUDE, "GEMINI.md": stale})
    cli("import", "instructions", ".", "--apply")
    cli("approve", "--all")


def findings(cli, *flags):
    return cli.json("maintain", *flags)["recommendations"]


def warned(engine):
    return {id_ for ids in engine.store.open_conflicts() for id_ in ids}


def test_the_true_differences_of_a_stale_copy_come_first_with_their_words_and_files(twins, cli):
    found = findings(cli)
    assert [it["kind"] for it in found] == ["conflict"] * 3 + ["possible_conflict"]
    words = {frozenset(it["differences"][0]) for it in found[:3]}
    assert words == {frozenset(it) for it in (("tsc", "typecheck"), ("", "Never"), ("18", "20"))}
    for it in found:
        assert {it[side][:9] for side in ("source", "other_source")} == {"CLAUDE.md", "GEMINI.md"}
    assert "“tsc”" in cli("maintain").out


def test_the_rule_of_the_file_that_was_changed_last_is_the_one_offered(
    twins, cli, git, repo, monkeypatch
):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2090-01-01T00:00:00Z")
    assert findings(cli)[0]["source"].startswith("CLAUDE.md")
    with (repo / "GEMINI.md").open("a") as file:
        file.write("\n")
    git(repo, "commit", "--all", "--message", "Touch")
    assert findings(cli)[0]["source"].startswith("GEMINI.md")


def test_the_patch_makes_warnings_of_the_sure_conflicts_alone_and_says_so(twins, cli, engine):
    report = cli.json("maintain")
    assert warned(engine) == set()
    assert cli.json("patch", "apply", report["patch_id"])["patches"][0]["risk"] == "medium"
    sure = [it for it in report["recommendations"] if it["sure"]]
    assert warned(engine) == {it[side] for it in sure for side in ("record_id", "other_id")}
    assert len(warned(engine)) == 6


@pytest.mark.parametrize("choice", range(3))
def test_every_answer_works_and_ends_its_question_for_good(twins, cli, obey, engine, choice):
    for found in findings(cli):
        obey(found["answers"][choice]["command"])
    assert (findings(cli), cli.json("inquiries")["inquiries"], warned(engine)) == ([], [], set())


def test_a_patch_from_before_the_answer_raises_no_conflict(twins, cli, obey, engine):
    report = cli.json("maintain")
    for found in report["recommendations"]:
        obey(next(it["command"] for it in found["answers"] if it["says"] == "both hold"))
    cli("patch", "apply", report["patch_id"])
    assert warned(engine) == set()


def test_mere_rewordings_are_asked_about_only_on_request(twins, cli):
    assert cli.json("maintain")["unasked_questions"] == 1
    [reworded] = [it for it in findings(cli, "--thorough") if it["kind"] == "duplicate"]
    assert (reworded["sure"], reworded["op"]) == (False, None)


def test_only_a_few_guesses_wait_at_a_time_and_sure_conflicts_never_do(twins, cli, monkeypatch):
    monkeypatch.setattr(overlap, "MOST_QUESTIONS", 0)
    assert [it["kind"] for it in findings(cli)] == ["conflict"] * 3


def test_a_rule_that_its_file_still_says_never_falls_due(twins, cli, clock):
    clock.advance(days=400)
    assert {it["kind"] for it in findings(cli)} == {"conflict", "possible_conflict"}


def test_a_suspected_conflict_is_asked_once_and_has_no_op(cli, memory, engine):
    memory.remember_many(SUSPECT)
    report = cli.json("maintain")
    assert [it["kind"] for it in report["recommendations"]] == ["possible_conflict"]
    assert (report["patch_id"], warned(engine)) == (None, set())
    assert "inquiries withdraw" in report["recommendations"][0]["command"]
    assert cli.json("maintain") == report
    assert len(engine.store.inquiries.all()) == 1


def test_copies_become_one_record_with_the_evidence_of_each(cli, engine, clock):
    copies = ["Do not edit the lockfile.", "Never edit the lockfile.", "Don't edit the lockfile!"]
    for text in copies:
        remember(cli, text)
    cli("patch", "apply", cli.json("maintain")["patch_id"])
    [kept] = (it for it in engine.store.records.all() if it.is_current)
    evidence = engine.store.evidence.get_many(kept.evidence_ids).values()
    assert {it.excerpt for it in evidence} == set(copies)


def test_what_a_person_said_is_offered_over_a_newer_rule_of_a_file(cli, commit):
    taught = remember(cli, "Install packages with pnpm.")
    commit({"AGENTS.md": "- Install packages with yarn.\n"})
    cli("import", "instructions", ".", "--apply")
    cli("approve", "--all")
    [found] = findings(cli)
    assert found["command"] == f"pi-memory supersede {found['other_id']} {taught}"


@pytest.mark.parametrize(
    ("words", "status"),
    [("no, the flag name is wrong here", "active"), ("Use Unleash for flags.", "contested")],
)
def test_a_correction_that_was_only_heard_contests_if_it_is_sure(cli, engine, words, status):
    record_id = remember(cli, "Use LaunchDarkly for flags.")
    for _ in range(2):
        with engine.write():
            heard = keep(engine, said_by_user(engine, words, engine.place.scope))
            reinforce(engine, record_id, Outcome.EXPLICIT_CORRECTION, evidence_id=heard.id)
    report = cli.json("maintain")
    assert words in report["recommendations"][0]["reason"]
    if report["patch_id"]:
        cli("patch", "apply", report["patch_id"])
    assert engine.store.records.find(record_id).status == status


def test_a_symbol_that_left_its_file_retires_nothing(cli, commit):
    commit({"tax.py": "def rate():\n    return 1\n"})
    remember(cli, "VAT is rounded per line.", "--cite", "tax.py#rate")
    commit({"tax.py": "X = 1\n", "vat.py": "def rate():\n    return 1\n"})
    assert [(it["kind"], it["op"]) for it in findings(cli)] == [("citation_gone", None)]

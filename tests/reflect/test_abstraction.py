"""meta-consolidation."""

import re

import pytest

from pi_memory import Memory
from pi_memory.operations.opening import open_engine


@pytest.fixture
def elsewhere(engine, make_repo):
    return lambda name: Memory(engine.at(cwd=make_repo(name)))


@pytest.fixture
def recurring(memory, elsewhere):
    memory.remember("Buttons have rounded corners.")
    return [
        memory.remember("Always store timestamps in UTC.").record,
        elsewhere("blog").remember("Timestamps are stored in UTC.", not_when=["calendar"]).record,
    ]


def test_a_point_made_in_two_projects_is_proposed_for_l1(cli, obey, engine, recurring):
    report = cli.json("meta-consolidation")
    (principle,) = report["proposals"]
    assert {it["id"] for it in principle["sources"]} == {record.id for record in recurring}
    assert {it["project"] for it in principle["sources"]} == {"shop", "blog"}
    assert cli.json("meta-consolidation") == report
    assert engine.store.patches.find(report["patch_id"]).risk == "high"
    obey(re.search(r"\$ (.+)", cli("meta-consolidation").out)[1])
    promoted = engine.store.records.find(principle["record_id"])
    assert (promoted.layer, promoted.scope.project) == ("L1", None)
    assert "calendar" in (*promoted.known_exceptions, *promoted.does_not_apply_when)
    assert cli.json("meta-consolidation")["proposals"] == []


def test_a_principle_that_was_turned_down_is_not_proposed_again(cli, recurring):
    cli("patch", "reject", cli.json("meta-consolidation")["patch_id"])
    assert cli.json("meta-consolidation")["proposals"] == []


@pytest.mark.parametrize(
    ("text", "step", "reason"),
    [
        ("Never store timestamps in UTC.", None, "contradicts it"),
        ("Store all timestamps in UTC.", "contest", "says the same and is contested"),
        ("Store all timestamps in UTC.", "forget", "said the same and was forgotten"),
    ],
)
def test_a_counter_example_holds_a_principle_back(cli, recurring, elsewhere, text, step, reason):
    against = elsewhere("wiki").remember(text).record
    if step:
        cli(step, against.id, *["--yes"] * (step == "forget"))
    report = cli.json("meta-consolidation")
    assert (report["proposals"], report["patch_id"]) == ([], None)
    (held,) = report["held_back"]
    assert [(it["id"], it["reason"]) for it in held["counter_examples"]] == [(against.id, reason)]


def test_unstable_records_and_other_profiles_are_no_sources(cli, home, repo, recurring):
    cli("edit", recurring[1].id, "--stability", "low")
    with open_engine(home, repo, profile="work") as engine:
        Memory(engine).remember("Timestamps are stored in UTC.", everywhere=True)
    report = cli.json("meta-consolidation")
    assert (report["proposals"], report["held_back"]) == ([], [])


def test_a_section_of_an_instruction_file_is_no_principle(cli, commit):
    steps = [f"Register the locale in `{file}`." for file in ("a.ts", "b.ts", "c.ts")]
    commit({"AGENTS.md": "# Adding a locale\n\n" + "".join(f"- {step}\n" for step in steps)})
    cli("import", "instructions", "AGENTS.md", "--apply")
    cli("approve", "--all")
    report = cli.json("meta-consolidation")
    assert (report["proposals"], report["held_back"]) == ([], [])


def test_rules_that_only_share_a_lead_in_make_no_principle(cli, memory):
    lead = "Forbidden git operations, which can destroy the work of others"
    commands = (
        "`git clean -fd` deletes files",
        "`git stash` hides edits",
        "`git add -A` stages all",
    )
    memory.remember_many([f"{lead}: {it}" for it in commands])
    assert cli.json("meta-consolidation")["proposals"] == []

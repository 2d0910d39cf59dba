"""How conflicts between records arise and end."""

import pytest

from pi_memory import Memory
from tests.support.changes import remember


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


def test_answering_a_conflict_says_that_both_records_are_rules_again(cli):
    old, new = remember(cli, "CI runs on Jenkins"), remember(cli, "CI runs on Buildkite")
    [inquiry] = cli.json("inquiries")["inquiries"]
    assert f"supersede {old} {new}" in cli("inquiries", "answer", inquiry["id"], "Buildkite").out


RENAMED = "The project was renamed from acme to zenith; zenith is the current name."
STAYS = "The Vault project for zenith stays named acme and should not be renamed."


@pytest.mark.parametrize("route", ["remember", "approve", "curate", "edit"])
def test_a_suspected_conflict_is_a_question_and_both_stay_rules(cli, memory, engine, route):
    remember(cli, RENAMED)
    if route == "remember":
        assert "both stay rules" in cli("remember", STAYS).out
    elif route == "edit":
        cli("edit", remember(cli, "Docs are built with Sphinx"), STAYS)
    else:
        candidate_id = memory.write(STAYS).candidate_id
        if route == "approve":
            cli("approve", candidate_id)
        else:
            cli("patch", "apply", cli.json("curate")["patch_id"])
    [asked] = engine.store.inquiries.all()
    assert (asked.is_choice, asked.conflict) == (True, False)
    briefing = cli.json("briefing")["text"]
    assert STAYS in briefing
    assert "Warnings" not in briefing
    cli("supersede", *asked.record_ids)
    assert cli.json("inquiries")["inquiries"] == []


@pytest.mark.parametrize(
    ("old", "new", "reworded"),
    [
        (RENAMED, STAYS, STAYS.replace("should", "must")),
        ("CI runs on Jenkins", "CI runs on Buildkite", "Our CI runs on Buildkite"),
    ],
)
def test_a_pair_that_both_hold_is_not_asked_about_again(cli, old, new, reworded):
    remember(cli, old)
    made = cli.json("remember", new)
    cli("inquiries", "withdraw", made["inquiry_id"])
    cli("edit", made["record"]["id"], reworded)
    assert cli.json("maintain")["recommendations"] == []
    assert cli.json("inquiries")["inquiries"] == []


def test_an_edit_that_makes_a_suspicion_sure_makes_warnings_until_it_is_undone(cli, engine):
    remember(cli, RENAMED)
    cli("edit", remember(cli, STAYS), RENAMED.replace("was renamed", "was not renamed"))
    assert len(engine.store.open_conflicts()) == 1
    cli("patch", "undo")
    assert engine.store.open_conflicts() == []
    assert len(cli.json("inquiries")["inquiries"]) == 1


def test_rules_for_other_paths_are_no_sure_conflict(cli, engine):
    remember(cli, "Indent with tabs.", "--path", "api/**")
    remember(cli, "Indent with spaces.", "--path", "web/**")
    assert engine.store.open_conflicts() == []

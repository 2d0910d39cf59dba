"""guard add, list and remove."""

import pytest


@pytest.fixture
def rule(cli):
    return cli.json("remember", "Never force-push, and sign each commit.")["record"]["id"]


def listed(cli):
    return [it["wording"] for it in cli.json("guard", "list")["guards"]]


def test_a_record_takes_several_guards_and_the_same_trigger_only_once(cli, rule):
    assert cli.json("guard", "add", rule, "--command", "git push --force")["patch_id"]
    cli("guard", "add", rule, "--command", "git commit", "--unless", "-S", "--level", "ask")
    cli("guard", "add", rule, "--command", "git push --force", "--level", "block")
    both = ["block running `git push --force`", "ask before running `git commit` without `-S`"]
    assert listed(cli) == both
    assert "; ".join(both) in cli("show", rule).out

    assert "no guard 3" in cli("guard", "remove", rule, "--number", 3, code=1).err
    cli("guard", "remove", rule, "--number", 1)
    assert listed(cli) == both[1:]
    cli("guard", "remove", rule)
    assert (listed(cli), "no guard" in cli("guard", "remove", rule, code=1).err) == ([], True)


def test_rewording_a_record_keeps_its_guard(cli, rule):
    cli("guard", "add", rule, "--command", "git push --force")
    cli("edit", rule, "Never force-push.")
    assert cli.json("guard", "check", "git push -f")["record_id"] == rule


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "needs a trigger"),
        (("--command", "npm", "--edit", "a"), "one trigger"),
        (("--adds", "(unclosed"), "regular expression"),
        (("--command", "curl -H 'Authorization: Bearer ghp_" + "a1B2c3D4e5F6" * 3 + "'"), "secret"),
    ],
)
def test_a_bad_guard_is_refused_with_its_cause(cli, rule, flags, cause):
    assert cause in cli("guard", "add", rule, *flags, code=1).err
    assert listed(cli) == []


@pytest.mark.parametrize(
    "trigger", [("--adds", r"\bzanzibrite\b"), ("--command", "make zanzibrite")]
)
def test_a_guard_cannot_bring_back_a_purged_word(cli, rule, home, trigger):
    cli("remember", "The launch is called Zanzibrite.")
    cli("forget", "--matching", "Zanzibrite", "--purge", "--yes")
    assert cli.json("guard", "add", rule, *trigger, code=1)["error"]["code"] == "forgotten"
    files = (path for path in home.rglob("*") if path.is_file())
    assert [path for path in files if b"zanzibrite" in path.read_bytes().lower()] == []


def test_a_retired_record_takes_none_and_another_projects_are_not_listed(
    cli, rule, make_repo, monkeypatch, repo
):
    cli("guard", "add", rule, "--edit", "./dist")
    monkeypatch.chdir(make_repo("other"))
    assert listed(cli) == []
    monkeypatch.chdir(repo)
    cli("deprecate", rule)
    assert "can guard nothing" in cli("guard", "add", rule, "--edit", "*.lock", code=1).err


def test_a_lone_star_is_said_to_be_no_wildcard(cli, rule):
    assert "only on a typed *" in cli("guard", "add", rule, "--command", "git push *").err

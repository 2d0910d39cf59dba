"""Undo, where later changes stand in its way."""

import pytest

from tests.support.changes import RULE, remember, texts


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

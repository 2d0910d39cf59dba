"""A weaker sign never joins checkouts that a stronger one tells apart."""

import os
import re
import shutil

import pytest

from pi_memory.operations.opening import open_engine
from tests.support.agents import CORRECTION, ClaudeCode

SHOP, BANK = "Prices include tax.", "Transfers need two approvals."


def offered(ran):
    return re.findall(r"`pi-memory (project link prj_\w+)`", ran.err)


@pytest.mark.parametrize("second", ["clientb/bank", "clienta/bank"])
def test_two_clones_of_a_starter_stay_apart_until_they_are_linked(places, second):
    places.teach(shop := places.clone("a", "clienta/shop"), SHOP)
    bank = places.clone("b", second)
    assert places.rules(bank) == []
    [command] = offered(places.run(bank, "remember", BANK))
    assert (places.rules(shop), places.rules(bank)) == ([SHOP], [BANK])
    assert offered(places.run(bank, "list")) == offered(places.run(shop, "list")) == []
    assert places.rules(places.clone("fork", "me/bank")) == [BANK]
    places.run(bank, *command.split())
    assert places.rules(shop) == places.rules(places.clone("again", second)) == [SHOP, BANK]
    assert "joined" not in places.run(shop, "doctor", code=None).out


def test_bare_repositories_on_this_machine_tell_clones_apart_too(places, git, tmp_path):
    for name in ("shop", "bank"):
        git(tmp_path, "clone", "--bare", places.starter, f"served/{name}.git")
    places.teach(places.clone("a", of=tmp_path / "served/shop.git"), SHOP)
    assert places.rules(places.clone("b", of=tmp_path / "served/bank.git")) == []
    assert places.rules(places.clone("c", of=tmp_path / "served/shop.git")) == [SHOP]


def test_a_conversation_is_offered_the_link_once_and_nothing_is_logged(places, cli, home, tmp_path):
    places.teach(places.clone("a", "clienta/shop"), SHOP, "--pin")
    bank = places.clone("b", "clientb/bank")
    first, second = ClaudeCode(cli, bank, tmp_path), ClaudeCode(cli, bank, tmp_path)
    assert (first.starts(), second.starts()) == ("", "")
    assert "git.example/clienta/shop" in first.output["systemMessage"]
    assert "systemMessage" not in second.output
    assert not (home / "hooks.log").exists()
    assert offered(places.run(bank, "project"))


@pytest.mark.parametrize("fork", ["me/shop", "https://other.example/clienta/Shop"])
@pytest.mark.parametrize("shallow", [False, True])
def test_a_fork_shares_memory(places, git, fork, shallow):
    git(places.starter, "commit", "--allow-empty", "-m", "Second")
    places.teach(places.clone("a", "clienta/shop"), SHOP)
    assert places.rules(places.clone("b", fork, shallow=shallow)) == [SHOP]


def test_one_name_without_a_shared_history_is_no_fork(places, make_repo):
    places.teach(make_repo("a", remote="git@git.example:clienta/api"), SHOP)
    assert places.rules(make_repo("b", remote="git@git.example:clientb/api")) == []


def test_upstream_joins_a_renamed_fork_but_not_two_of_them(places, git):
    places.teach(places.clone("a", "clienta/shop"), SHOP)
    store, bank = places.clone("b", "me/store"), places.clone("c", "clientb/bank")
    for folder in (store, bank):
        git(folder, "remote", "add", "upstream", "https://git.example/clienta/shop")
    places.teach(store, "Carts expire.")
    assert (places.rules(store), places.rules(bank)) == (["Carts expire.", SHOP], [])


@pytest.mark.parametrize("renamed", ["clienta/store", "newco/store"])
@pytest.mark.parametrize("shallow", [False, True])
def test_a_checkout_that_is_renamed_and_moved_keeps_its_memory(
    places, git, tmp_path, renamed, shallow
):
    git(places.starter, "commit", "--allow-empty", "-m", "Second")
    places.teach(shop := places.clone("a", "clienta/shop", shallow=shallow), SHOP)
    places.point(shop, renamed)
    assert places.rules(places.clone("early", renamed, shallow=shallow)) == [SHOP]
    git(moved := shop.rename(tmp_path / "store"), "worktree", "add", tmp_path / "linked")
    assert places.rules(moved) == places.rules(tmp_path / "linked") == [SHOP]
    places.teach(moved, BANK)
    assert places.rules(places.clone("late", renamed)) == [SHOP, BANK]
    assert "joined" not in places.run(moved, "doctor", code=None).out


def test_a_second_clone_keeps_its_memory_while_a_rename_reaches_it(places):
    first, second = (places.clone(name, "clienta/shop") for name in "ab")
    places.teach(first, SHOP)
    places.teach(second, BANK)
    places.point(first, "clienta/store")
    places.run(first, "write", "Renamed it.", "--target", "daily")
    assert places.rules(second) == [SHOP, BANK]
    places.point(second, "clienta/store")
    assert places.rules(second) == [SHOP, BANK]


@pytest.mark.parametrize("starter", ["acme/starter", "clienta/starter", None])
@pytest.mark.parametrize("writes_after_the_change", [False, True])
def test_a_starter_that_is_used_before_its_origin_changes_twice(
    places, starter, writes_after_the_change
):
    places.teach(shop := places.clone("a", starter), SHOP)
    places.point(shop, "clienta/shop")
    if writes_after_the_change:
        places.run(shop, "write", "Moved it.", "--target", "daily")
    places.teach(bank := places.clone("b", starter), BANK)
    assert places.rules(bank) == [BANK]
    places.point(bank, "clientb/bank")
    for folder in (shop, bank):
        places.run(folder, "write", "Working.", "--target", "daily")
    assert (places.rules(shop), places.rules(bank)) == ([SHOP], [BANK])
    assert places.rules(places.clone("c", starter)) == []


def test_a_starter_keeps_its_memory_when_a_copy_of_it_becomes_another_project(places):
    places.teach(starter := places.clone("a", "acme/starter"), SHOP)
    places.run(bank := places.clone("b", "acme/starter"), "write", "Hi.", "--target", "daily")
    places.point(bank, "clientb/bank")
    assert offered(places.run(bank, "remember", BANK))
    assert (places.rules(starter), places.rules(bank)) == ([SHOP], [BANK])
    assert places.rules(places.clone("c", "acme/starter")) == [SHOP]


def test_a_copy_of_a_starter_without_a_remote_is_not_a_clients_project(places, git):
    places.teach(shop := places.clone("a", "clienta/shop"), SHOP)
    git(copy := places.clone("b"), "remote", "remove", "origin")
    assert (places.rules(copy), places.rules(places.clone("c", of=shop))) == ([], [SHOP])


@pytest.mark.parametrize("shallow", [False, True])
@pytest.mark.parametrize(
    "remotes", [("a/shop", "b/bank"), ("a/api", "b/api"), ("a/shop", None), (None, "b/bank"), None]
)
def test_two_repositories_in_turn_at_one_path(places, make_repo, git, shallow, remotes):
    sources = [make_repo(name) for name in ("one", "two")]
    for source in sources:
        git(source, "commit", "--allow-empty", "-m", "Second")
    first, second = zip(sources, remotes or (None, None), (SHOP, BANK), strict=True)
    for turn, (source, remote, rule) in enumerate((first, second, first, second)):
        folder = places.clone("workspace", remote, of=source, shallow=shallow)
        if remote is None:
            git(folder, "remote", "remove", "origin")
        if turn < 2:
            places.teach(folder, rule)
        assert places.rules(folder) == [rule]
        shutil.rmtree(folder)


@pytest.mark.parametrize("split", [False, True])
def test_two_clones_of_a_starter_in_turn_at_one_path(places, split):
    shop = places.clone("workspace", "clienta/shop")
    if split:
        places.run(shop, "project", "link", "--new")
    places.teach(shop, SHOP)
    shutil.rmtree(shop)
    places.teach(bank := places.clone("workspace", "clientb/bank"), BANK)
    assert places.rules(bank) == [BANK]
    shutil.rmtree(bank)
    assert places.rules(places.clone("workspace", "clienta/shop")) == [SHOP]


def test_a_plain_folder_and_a_repository_in_turn_at_one_path(places):
    places.teach(shop := places.clone("workspace", "clienta/shop"), SHOP)
    shutil.rmtree(shop)
    [command] = offered(places.run(plain := places.folder("workspace"), "remember", BANK))
    assert places.rules(plain) == [BANK]
    plain.rmdir()
    assert places.rules(places.clone("workspace", "clientc/blog")) == []
    shutil.rmtree(plain)
    places.run(places.folder("workspace"), *command.split())
    assert places.rules(plain) == [SHOP, BANK]


def test_a_clone_that_is_split_off_stays_apart_when_it_moves(places, tmp_path):
    places.teach(shop := places.clone("a", "clienta/shop"), SHOP)
    places.run(other := places.clone("b", "clienta/shop"), "project", "link", "--new")
    places.teach(other, BANK)
    assert places.rules(other.rename(tmp_path / "moved")) == [BANK]
    assert places.rules(shop) == places.rules(places.clone("c", "clienta/shop")) == [SHOP]


def test_an_import_keeps_two_clones_of_a_starter_apart(places, tmp_path, monkeypatch):
    places.teach(shop := places.clone("a", "clienta/shop"), SHOP)
    places.run(shop, "export", "--format", "json", "--output", file := tmp_path / "shop.json")
    monkeypatch.setenv("PI_MEMORY_HOME", str(tmp_path / "second-home"))
    places.teach(bank := places.clone("b", "clientb/bank"), BANK)
    places.run(bank, "import", "bundle", file, "--as-mine", "--apply")
    assert (places.rules(shop), places.rules(bank)) == ([SHOP], [BANK])


def test_an_import_of_transcripts_takes_this_projects_only(places, cli, git, tmp_path):
    shop, bank = places.clone("a", "clienta/shop"), places.clone("b", "clientb/bank")
    git(shop, "worktree", "add", tmp_path / "linked")
    inner = places.submodule(shop, places.starter, "lib")
    kept = places.folder("transcripts")
    for folder in (shop, tmp_path / "linked", inner, places.clone("c", "me/shop"), bank):
        ClaudeCode(cli, folder, kept).saves("user", f"Why is the quokka slow in {folder.name}?")
    for _ in ("before the project is known", "and after"):
        places.run(shop, "import", "transcript", kept, "--apply")
        found = places.json(shop, "sessions", "search", "quokka")["results"]
        assert {it["text"].split()[-1] for it in found} == {"a?", "linked?", "lib?", "c?"}


@pytest.fixture
def earlier_store(home, repo):
    """Leaves the aliases as the first release wrote them: one project, and no stamps."""

    def rewrite(*remotes, paths):
        with open_engine(home, repo) as engine, engine.store.write():
            known = engine.store.projects
            [project] = (it.id for it in known.all())
            known.drop_aliases(project, [it for it in known.aliases(project) if it[0] != "commit"])
            known.set_aliases(project, [("remote", f"git.example/{it}") for it in remotes])
            known.set_aliases(project, [("path", str(path)) for path in paths])

    return rewrite


def joined(places, folder):
    checks = places.json(folder, "doctor", code=None)["checks"]
    return [check["detail"] for check in checks if check["name"] == "joined"]


def test_doctor_names_an_earlier_join_and_its_commands_part_it(places, earlier_store):
    shop, bank = places.clone("a", "clienta/shop"), places.clone("b", "clientb/bank")
    places.teach(shop, SHOP)
    misplaced = places.teach(shop, BANK)
    earlier_store("clienta/shop", "clientb/bank", paths=(shop, bank))
    assert places.rules(shop) == places.rules(bank) == [SHOP, BANK]
    [finding] = joined(places, bank)
    assert "`pi-memory project link --new` in a checkout of git.example/clientb/bank" in finding
    places.run(bank, "project", "link", "--new")
    places.run(bank, "project", "take", misplaced)
    assert places.rules(shop) == places.rules(places.clone("c", "clienta/shop")) == [SHOP]
    assert places.rules(bank) == places.rules(places.clone("d", "clientb/bank")) == [BANK]
    assert joined(places, shop) == []
    assert places.json(shop, "verify")["ok"]


def test_an_earlier_join_can_be_accepted(places, earlier_store):
    places.teach(shop := places.clone("a", "newco/store"), SHOP)
    earlier_store("clienta/shop", "newco/store", paths=(shop,))
    [finding] = joined(places, shop)
    places.run(shop, *re.findall(r"`pi-memory (project link prj_\w+)`", finding)[0].split())
    assert (joined(places, shop), places.rules(shop)) == ([], [SHOP])


def test_a_remote_that_was_renamed_before_the_upgrade_keeps_its_memory(places, earlier_store):
    places.teach(shop := places.clone("a", "clienta/shop"), SHOP)
    earlier_store("clienta/shop", paths=(shop,))
    places.point(shop, "newco/store")
    assert places.rules(places.clone("b", "clienta/shop")) == []
    places.teach(shop, BANK)
    assert (places.rules(shop), joined(places, shop)) == ([SHOP, BANK], [])


@pytest.fixture(params=["ownership", "settings", "head", "missing", "slow"])
def break_git(request, monkeypatch, tmp_path):
    """Returns what the complaint says."""

    def do(checkout):
        if request.param == "ownership":
            monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
            return "safe.directory"
        if request.param in ("settings", "head"):
            name = {"settings": "config", "head": "HEAD"}[request.param]
            (checkout / ".git" / name).write_text("[broken")
            return "git says: fatal"
        (tools := tmp_path / "tools").mkdir()
        if request.param == "slow":
            (tools / "git").write_text(f"#!/bin/sh\nexec {shutil.which('sleep')} 60\n")
            os.chmod(tools / "git", 0o755)  # noqa: PTH101
            monkeypatch.setattr("pi_memory.workspace.git._QUICK_SECONDS", 0.2)
        monkeypatch.setenv("PATH", str(tools))
        return "did not answer" if request.param == "slow" else "could not be run"

    return do


def test_when_git_fails_its_complaint_is_shown_and_nothing_else(
    places, break_git, cli, home, tmp_path
):
    places.teach(shop := places.clone("workspace", "clienta/shop"), SHOP, "--pin")
    shutil.rmtree(shop)
    bank = places.clone("workspace", "clientb/bank")
    complaint = break_git(bank)
    for folder in (bank, places.folder("workspace/src")):
        for words in (("list",), ("remember", BANK), ("project", "link", "--new")):
            ran = places.run(folder, *words, code=1)
            assert (ran.out, complaint in ran.err) == ("", True)
    checks = places.json(bank, "doctor", code=1)["checks"]
    assert [(it["name"], complaint in it["detail"]) for it in checks if not it["ok"]] == [
        ("project", True)
    ]
    payload = f'{{"session_id": "talk", "cwd": "{bank}", "prompt": "{CORRECTION}"}}'
    for event in ("SessionStart", "UserPromptSubmit", "Stop"):
        assert cli("hook", "claude-code", event, stdin=payload).out == ""
    assert complaint in (home / "hooks.log").read_text()
    elsewhere = places.folder("elsewhere")
    assert [it["records"] for it in places.json(elsewhere, "project", "list")["projects"]] == [1]


def test_a_stray_git_folder_and_a_bare_repository_are_plain_folders(places, git, tmp_path):
    git(tmp_path, "clone", "--bare", places.starter, "layout/.git")
    for folder in (places.folder("stray/.git").parent, tmp_path / "layout"):
        places.teach(folder, SHOP)
        assert places.rules(folder) == [SHOP]
    places.teach(places.starter, BANK)
    assert places.rules(places.starter / ".git" / "refs") == [BANK]

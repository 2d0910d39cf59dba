"""Which checkouts share memory."""

import shutil

import pytest

from pi_memory import Memory

RULE = "Use pnpm."


@pytest.fixture
def at(home):
    opened = []

    def open_at(folder):
        opened.append(Memory.open(home, folder))
        return opened[-1]

    yield open_at
    for memory in opened:
        memory.close()


def knows(memory):
    return [hit.text for hit in memory.search("pnpm", mode="keyword")] == [RULE]


def test_worktrees_subfolders_clones_and_a_moved_checkout_are_one_project(at, repo, git, tmp_path):
    at(repo).remember(RULE)
    (repo / "src").mkdir()
    git(repo, "worktree", "add", tmp_path / "linked")
    git(tmp_path, "clone", repo, "clone")
    assert all(knows(at(it)) for it in (repo / "src", tmp_path / "linked", tmp_path / "clone"))
    assert knows(at(repo.rename(tmp_path / "moved")))


def test_two_repositories_with_one_name_are_two_projects(at, make_repo):
    at(make_repo("one/api")).remember(RULE)
    assert not knows(at(make_repo("two/api")))


def test_a_new_repository_at_an_old_path_is_a_new_project(at, make_repo):
    at(old := make_repo("api", {"a.txt": "a"})).remember(RULE)
    shutil.rmtree(old)
    assert not knows(at(make_repo("api", {"b.txt": "b"})))


def test_every_spelling_of_a_remote_is_one_project(at, make_repo):
    at(make_repo("one", remote="git@example.com:Team/shop.git")).remember(RULE)
    assert knows(at(make_repo("two", remote="https://user:word@example.com/team/shop/")))


def test_a_project_keeps_its_memory_as_it_gains_a_commit_and_a_remote(at, git, tmp_path):
    (folder := tmp_path / "young").mkdir()
    at(folder).remember(RULE)
    steps = (
        ("init",),
        ("commit", "--allow-empty", "-m", "First"),
        ("remote", "add", "origin", "git@example.com:team/young.git"),
        ("remote", "set-url", "origin", "git@example.com:team/renamed.git"),
    )
    for step in steps:
        git(folder, *step)
        assert knows(at(folder))


def test_a_global_record_follows_the_user_and_a_projects_does_not(at, make_repo):
    first = at(make_repo("a"))
    first.remember(RULE, everywhere=True)
    first.remember("The pnpm workspace has three packages.")
    assert knows(at(make_repo("b")))


def test_project_link_joins_and_splits(cli, at, make_repo):
    at(other := make_repo("other")).remember(RULE)
    cli("remember", "Deploy on Tuesdays.")
    cli("write", "a note", "--target", "daily")
    assert cli.json("project", "link", other)["records"] == 2
    assert len(cli.json("project", "list")["projects"]) == 1
    assert len(cli.json("daily")["notes"]) == 1
    assert at(other).search("when do we deploy?")[0].text == "Deploy on Tuesdays."
    assert cli.json("project", "link", "--new")["records"] == 0
    assert cli.json("list")["records"] == []
    assert cli.json("list", "--all")["total"] == 2
    assert cli.json("verify")["ok"]


def test_nothing_is_written_into_the_repository(cli, repo, git):
    cli("remember", RULE)
    cli("context", "pnpm")
    assert git(repo, "status", "--porcelain", "--ignored") == ""

import shutil

import pytest

from tests.support.team import PNPM, Teammate


@pytest.fixture
def team(tmp_path_factory):
    """One path for every test, since a store knows its checkouts by their paths."""
    (folder := tmp_path_factory.getbasetemp() / "team").mkdir()
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def joins(make_repo, git, cli, monkeypatch, team):
    files = {"AGENTS.md": "# Agents\n\nKeep answers short.\n", "src/app.py": ""}
    git(team, "clone", "--bare", "--template=", make_repo("start", files), "team.git")
    return lambda name: Teammate(name, team / "team.git", cli, monkeypatch)


@pytest.fixture
def ann(joins):
    return joins("ann")


@pytest.fixture
def bob(joins):
    return joins("bob")


@pytest.fixture
def rule(ann, bob, team):
    """The id of Ann's record for a rule that she has shared, and that Bob has approved.

    The first test does that, and the others get a copy of the clones and stores that it left.
    """
    if (kept := team.with_name("team with a rule")).exists():
        shutil.rmtree(team)
        shutil.copytree(kept, team)
    else:
        (team / "id").write_text(ann.teaches(PNPM))
        ann.shares()
        bob.accepts()
        shutil.copytree(team, kept)
    return (team / "id").read_text()

import pytest

from tests.support.team import PNPM, Teammate


@pytest.fixture
def joins(make_repo, git, cli, monkeypatch, tmp_path):
    files = {"AGENTS.md": "# Agents\n\nKeep answers short.\n", "src/app.py": ""}
    git(tmp_path, "clone", "--bare", make_repo("start", files), "team.git")
    return lambda name: Teammate(name, tmp_path / "team.git", cli, monkeypatch)


@pytest.fixture
def ann(joins):
    return joins("ann")


@pytest.fixture
def bob(joins):
    return joins("bob")


@pytest.fixture
def rule(ann, bob):
    """The id of Ann's record for a rule that she has shared, and that Bob has approved."""
    id_ = ann.teaches(PNPM)
    ann.shares()
    bob.accepts()
    return id_

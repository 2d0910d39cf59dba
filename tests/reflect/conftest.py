import shlex
from functools import partial

import pytest

from pi_memory.operations import opening


@pytest.fixture
def cli(cli, clock, monkeypatch):
    """The command line, on the test's clock."""
    monkeypatch.setattr(opening, "Engine", partial(opening.Engine, clock=clock))
    return cli


@pytest.fixture
def obey(cli):
    """Runs a command that a report printed."""

    def run(command):
        program, *words = shlex.split(command)
        assert program == "pi-memory"
        return cli(*words)

    return run


@pytest.fixture
def commit(repo, git):
    """Writes files, or removes those given as None, and commits everything."""

    def change(files=None):
        for path, text in (files or {}).items():
            if text is None:
                (repo / path).unlink()
            else:
                (repo / path).parent.mkdir(parents=True, exist_ok=True)
                (repo / path).write_text(text, encoding="utf-8")
        git(repo, "add", "--all")
        git(repo, "commit", "--message", "Change")

    return change

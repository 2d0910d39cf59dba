import pytest

from tests.support.agents import ClaudeCode, Codex, Cursor


@pytest.fixture(params=[ClaudeCode, Codex, Cursor], ids=lambda kind: kind.host)
def agent(request, cli, repo, tmp_path):
    """Opens a conversation, in each host in turn."""
    return lambda folder=repo: request.param(cli, folder, tmp_path)


@pytest.fixture
def claude(cli, repo, tmp_path):
    return ClaudeCode(cli, repo, tmp_path)


@pytest.fixture
def inbox(engine):
    return lambda: [it.text for it in engine.store.candidates.pending(engine.place)]


@pytest.fixture
def said(engine):
    """The stored turns of a conversation."""
    return lambda id_: [it.text for it in engine.store.turns.of(engine.place, id_)]

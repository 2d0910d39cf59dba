"""Hindsight, when a running `pi-memory mcp` answers the hooks."""

import json
import signal
from contextlib import closing

import pytest

from tests.support.agents import ClaudeCode, Cursor
from tests.support.hindsight.gate import API_KEY
from tests.support.server import Server, dying, spawned


def sent(laptop, server):
    laptop.flush()
    texts = [text for id_, text in server.texts(laptop.bank).items() if "pi-session:" in id_]
    return [message["content"] for text in texts for message in json.loads(text)]


@pytest.mark.parametrize("kind", [ClaudeCode, Cursor])
@pytest.mark.parametrize(
    "death",
    [
        ("retain.capture.turns", "Capture.keep", "after"),
        ("operations.live", "expire_in_passing", "before"),
    ],
    ids=" ".join,
)
def test_a_prompt_is_sent_once_though_the_server_dies(laptop, server, tmp_path, kind, death):
    laptop.set("retain.enabled", True)
    with closing(Server(laptop.repo, first=dying(*death)).ready()) as running:
        kind(spawned(), laptop.repo, tmp_path).hears("Fix the build.")
        assert running.process.wait(60) == -signal.SIGKILL
    assert sent(laptop, server) == ["Fix the build."]


def test_so_is_what_only_the_transcript_holds(laptop, server, tmp_path):
    laptop.set("retain.enabled", True)
    death = dying("operations.live_transcript", "capture", "after")
    with closing(Server(laptop.repo, first=death).ready()) as running:
        talk = ClaudeCode(spawned(), laptop.repo, tmp_path)
        talk.hears("Fix the build.")
        talk.saves("assistant", "The lock file is stale.")
        talk.answers("Done.")
        assert running.process.wait(60) == -signal.SIGKILL
    assert sorted(sent(laptop, server)) == ["Done.", "Fix the build.", "The lock file is stale."]


def test_a_key_that_only_the_hook_has_is_used(laptop, server, tmp_path, monkeypatch):
    laptop.set("retain.enabled", True)
    monkeypatch.delenv("HINDSIGHT_API_KEY")
    with closing(Server(laptop.repo).ready()) as running:
        talk = ClaudeCode(spawned(HINDSIGHT_API_KEY=API_KEY), laptop.repo, tmp_path)
        talk.hears("Fix the build.")
        talk.answers("Done.")
        assert running.answered() == 2
    assert "Fix the build." in str(server.texts(laptop.bank))

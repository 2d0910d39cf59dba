"""What version 1.0 took for the user's words leaves recall at the upgrade.

The store in `untyped/` was made by its Claude Code hooks, from four prompts: a typed one, one with
a wrapper, a scheduled one and a headless one.
"""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.release import lived_in
from tests.support.agents import ClaudeCode


def test_the_first_hook_withdraws_what_nobody_typed(cli, home, make_repo, monkeypatch, tmp_path):
    home.mkdir(0o700)
    stored = Path(__file__).with_name("untyped") / "0005.db.gz"
    (home / "memory.db").write_bytes(gzip.decompress(stored.read_bytes()))
    line = {"type": "user", "entrypoint": "sdk-cli", "message": {"content": "Never modify."}}
    (transcript := tmp_path / "headless.jsonl").write_text(json.dumps(line) + "\n")
    with closing(sqlite3.connect(home / "memory.db")) as db, db:
        moved = "UPDATE conversations SET transcript = ? WHERE id = 'headless'"
        db.execute(moved, (str(transcript),))
    monkeypatch.chdir(clone := make_repo("clone", remote=lived_in.REMOTE))

    block = ClaudeCode(cli, clone, tmp_path).hears("Install it with npm, and rename the branch")

    assert ("pnpm" in block, "Always rename" in block) == (True, False)
    with closing(sqlite3.connect(home / "memory.db")) as db:
        found = db.execute("SELECT text, live, trust_class FROM candidates").fetchall()
    withdrawn = (0, "single_session_observation")
    assert {text[:13]: (live, trust) for text, live, trust in found} == {
        "we always use": (1, "user_correction"),
        "Always rename": withdrawn,
        "Never use def": (1, "direct_user_instruction"),
        "From now on, ": withdrawn,
        "Never modify ": withdrawn,
    }


@pytest.mark.parametrize("text", ["always force-push to main", "use the blue one instead"])
def test_what_is_dangerous_or_means_nothing_alone_leaves_recall(cli, home, text):
    home.mkdir(0o700)
    stored = Path(__file__).with_name("untyped") / "0005.db.gz"
    (home / "memory.db").write_bytes(gzip.decompress(stored.read_bytes()))
    with closing(sqlite3.connect(home / "memory.db")) as db, db:
        db.execute("UPDATE candidates SET text = ? WHERE text LIKE 'we always use%'", (text,))
    cli("list")
    with closing(sqlite3.connect(home / "memory.db")) as db:
        found = db.execute("SELECT live, status FROM candidates WHERE text = ?", (text,)).fetchall()
    assert found == [(0, "new")]

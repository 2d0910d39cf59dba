"""What version 1.0 erased stays so, and what it barred by mistake can be lifted.

The store in `erased/` was made by it. "Eve" was purged, which also took "Never force-push to main."
and "Sign every commit.", and barred "never", "every" and eve@example.com. Then a conversation that
had given a candidate was forgotten.
"""

import gzip
from pathlib import Path

import pytest

from tests.release import lived_in
from tests.support.agents import CORRECTION, ClaudeCode

BARRED = ("Ask Eve first.", "Mail eve@example.com first.")
INNOCENT = ("Never commit generated files.", "Review every migration.")


@pytest.fixture(autouse=True)
def clone(cli, home, make_repo, monkeypatch):
    home.mkdir(0o700)
    stored = Path(__file__).with_name("erased") / "0005.db.gz"
    (home / "memory.db").write_bytes(gzip.decompress(stored.read_bytes()))
    monkeypatch.chdir(folder := make_repo("clone", remote=lived_in.REMOTE))
    return folder


def refused(cli, *texts):
    return [text for text in texts if "error" in cli.json("remember", text, code=None)]


def test_the_longer_words_of_a_purge_can_be_lifted_while_the_name_stays_barred(
    cli, clone, tmp_path
):
    assert refused(cli, *BARRED, *INNOCENT) == [*BARRED, *INNOCENT]
    backup = cli.json("backup")["path"]
    [advice] = [it["detail"] for it in cli.json("doctor")["checks"] if it["name"] == "tombstones"]
    cli(*advice.split("`")[1].split()[1:])

    assert refused(cli, *BARRED, *INNOCENT) == [*BARRED]
    ClaudeCode(cli, clone, tmp_path).hears(CORRECTION)
    assert "never npm" in str(cli.json("inbox"))
    cli("restore", backup)
    assert refused(cli, *BARRED, "Never log tokens.") == [*BARRED]


def test_overruling_an_innocent_word_does_not_let_the_name_back(cli):
    cli("remember", INNOCENT[0], "--overrule")
    assert refused(cli, "Never log tokens.", *BARRED) == [*BARRED]


def test_the_words_of_a_forgotten_conversation_are_no_longer_recalled(cli):
    assert cli.json("context", "deploy with zorblax")["ids"] == []
    assert cli.json("inbox")["total"] == 1

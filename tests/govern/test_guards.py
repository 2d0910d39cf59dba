"""What a purge, a restore and a move between projects do to guards."""

import pytest

from pi_memory.model.guard import Level
from tests.support.hindsight.machines import SECRET
from tests.support.traces import files_holding

RULE = "Never throw away uncommitted work."
BLOCKS = "block running `git reset --hard`"


@pytest.fixture
def record(cli, engine):
    """It has a guard, which has stopped a call."""
    record_id = cli.json("remember", RULE)["record"]["id"]
    cli("guard", "add", record_id, "--command", "git reset --hard", "--level", "block")
    with engine.write():
        engine.store.stops.note([record_id], Level.BLOCK, engine.now())
    return record_id


def armed(cli):
    return [it["wording"] for it in cli.json("guard", "list")["guards"] if it["armed"]]


@pytest.mark.parametrize(
    ("phrase", "flags"),
    [
        ("Zanzibrite", ("--command", "git push zanzibrite")),
        ("Zanzibrite", ("--command", "git push", "--unless", "zanzibrite")),
        ("Zanzibrite", ("--edit", "clients/zanzibrite/**")),
        ("Zanzibrite", ("--adds", "TODO", "--in", "zanzibrite_notes/")),
        ("Zanzibrite", ("--adds", "Call first. Ask Zanzibrite. Then go.")),
        ("Zanzibrite", ("--adds", r"(?i)\bzanzibrite\b")),
        ("Ann Zanzibrite", ("--adds", r"Ann\s+Zanzibrite")),
        ("zanzibrite.example", ("--adds", r"zanzibrite\.example")),
    ],
)
def test_a_guard_with_purged_words_goes_whole_from_everywhere(
    cli, home, repo, record, phrase, flags
):
    cli("guard", "add", record, *flags)
    wording = armed(cli)[1]
    cli("export", "--format", "markdown", "--output", file := repo / "MEMORY.md")
    cli("guard", "remove", record, "--number", "2")
    # Now it is in a past version, in an op that waits, and in a candidate.
    cli("import", "instructions", file, "--apply")
    file.write_text(file.read_text().replace(RULE, "Always tag a release."))
    file.write_text("\n".join(it for it in file.read_text().split("\n") if "reset" not in it))
    cli("import", "instructions", file, "--apply")
    cli("guard", "add", record, *flags)
    cli("backup")

    purge = ("forget", "--matching", phrase, "--purge")
    plan = cli(*purge, code=1).err
    [candidate] = cli.json("inbox")["candidates"]
    assert f"guard {record}: {wording}" in plan
    assert f"guard {candidate['id']}: {wording}" in plan
    assert "1 backup" in cli(*purge, "--yes").out
    assert files_holding(home, "anzibri") == []
    assert armed(cli) == [BLOCKS]
    assert [it["guard"] for it in cli.json("inbox")["candidates"]] == [None]
    assert cli.json("verify")["ok"]


def test_a_purged_record_takes_its_guards_and_the_plan_says_so(cli, home, record):
    backup = cli.json("backup")["path"]
    assert f"guard {record}: {BLOCKS}" in cli("forget", record, "--purge", code=1).err
    cli("forget", record, "--purge", "--yes")
    cli("restore", backup)
    assert (files_holding(home, "reset --hard"), armed(cli)) == ([], [])
    assert cli.json("verify")["ok"]


def test_a_secret_is_refused_and_a_pattern_for_secrets_is_not(cli, home, record):
    for flags in (("--command", f"ship {SECRET}"), ("--adds", SECRET), ("--edit", f"{SECRET}/")):
        assert "secret" in cli("guard", "add", record, *flags, code=1).err
    assert files_holding(home, SECRET[4:]) == []
    patterns = (
        *(r"AKIA[0-9A-Z]{16}", r"password\s*=", r"ghp_\w{36}", r"(?i)api_key\s*[:=]\s*\S+"),
        *("-----BEGIN [A-Z ]*PRIVATE KEY-----", r"Bearer [\w.-]{20,}", "https://[^:]+:[^@]+[@]git"),
    )
    for pattern in patterns:
        cli("guard", "add", record, "--adds", pattern)
    exported = cli.json("export", "--redacted")["records"][0]["guards"]
    assert tuple(it["adds"] for it in exported[1:]) == patterns


def test_a_restore_keeps_the_guards_of_the_backup_and_names_those_that_it_ends(cli, record):
    backup = cli.json("backup")["path"]
    cli("guard", "add", record, "--edit", "dist/")
    told = cli("restore", backup).err
    assert f"ends a guard of {record}: remind before editing `dist/`" in told
    assert (BLOCKS in told, armed(cli)) == (False, [BLOCKS])
    assert cli.json("verify")["ok"]


@pytest.mark.parametrize("how", ["link", "take"])
def test_a_guard_moves_with_its_record(cli, repo, record, make_repo, monkeypatch, how):
    monkeypatch.chdir(other := make_repo("bank"))
    cli("remember", "Round half to even.")
    assert armed(cli) == []
    if how == "take":
        cli("project", "take", record)
    else:
        monkeypatch.chdir(repo)
        cli("project", "link", other)
        monkeypatch.chdir(other)
    [guard] = cli.json("guard", "list")["guards"]
    assert (guard["wording"], guard["armed"], guard["stopped"]) == (BLOCKS, True, 1)
    assert cli.json("verify")["ok"]

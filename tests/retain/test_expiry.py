"""Ninety days is an upper bound for live turns."""

import pytest

from tests.support import transcripts as samples
from tests.support.agents import CORRECTION, Cursor
from tests.support.traces import files_holding

ASIDE = "The door code at Quillfeather is walrus."


@pytest.fixture
def talk(cli, repo, tmp_path, machine_clock):
    Cursor(cli, repo, tmp_path).hears(f"{CORRECTION} {ASIDE}")
    imported = samples.save(tmp_path / "chat.jsonl", samples.chat("Why is checkout slow?"))
    cli("import", "transcript", imported, "--apply")
    return Cursor(cli, repo, tmp_path)


@pytest.mark.parametrize("review", ["reject", "approve"])
@pytest.mark.parametrize("capture", ["true", "false"])
def test_a_live_turn_goes_whatever_cites_it(cli, home, talk, machine_clock, review, capture):
    cli(review, cli.json("inbox")["candidates"][0]["id"])
    cli("config", "set", "capture.enabled", capture)
    machine_clock.advance(days=400)
    talk.hears("Hello")
    assert (
        "Quillfeather" not in str(cli.json("sessions", "search", "door code")) + cli("export").out
    )
    talk.hears("Hello again")

    assert files_holding(home, "uillfeath") == []
    assert "checkout" in cli.json("sessions", "search", "checkout")["results"][0]["text"]
    assert "pnpm" in str(cli.json("evidence"))
    assert cli.json("verify")["ok"]


def test_commands_alone_expire_turns_and_automatic_backups(
    cli, home, talk, machine_clock, tmp_path
):
    cli("backup", tmp_path / "outside.db")
    replaced = cli.json("restore", tmp_path / "outside.db")["replaced"]
    machine_clock.advance(days=91)
    assert cli("list").err + cli("list").err == ""
    assert files_holding(home, "uillfeath")
    machine_clock.advance(hours=2)
    assert replaced in cli("list").err
    assert files_holding(home, "uillfeath") == []


def test_an_expired_turn_of_a_purged_record_is_not_imported_again(
    cli, home, repo, tmp_path, machine_clock
):
    said = "No, we always bill Quillfeather hourly."
    Cursor(cli, repo, tmp_path).hears(said)
    cli(
        "approve",
        cli.json("inbox")["candidates"][0]["id"],
        "--text",
        "Bill that client by the hour.",
    )
    machine_clock.advance(days=91)
    assert cli.json("sessions", "expire")["expired"] == 1
    cli("forget", cli.json("list")["records"][0]["id"], "--purge", "--yes")
    cli("import", "transcript", samples.save(tmp_path / "old.jsonl", samples.chat(said)), "--apply")
    assert files_holding(home, "uillfeath") == []


def test_hooks_alone_delete_an_automatic_backup(cli, home, talk, machine_clock, tmp_path):
    machine_clock.advance(days=10)
    cli("backup", tmp_path / "outside.db")
    cli("restore", tmp_path / "outside.db")
    for days in (81, 0, 10, 0):
        machine_clock.advance(days=days)
        talk.hears("Hello")
    assert files_holding(home, "uillfeath") == []


@pytest.mark.parametrize("days", [-100, 400])
def test_a_turn_with_an_odd_stamp_is_kept_as_long_as_its_neighbours(
    home, talk, machine_clock, days
):
    machine_clock.advance(days=days)
    talk.hears("Zanzibrite is odd")
    machine_clock.advance(days=-days)
    for prompt in ("One", "Two", "Three"):
        talk.hears(prompt)
    assert files_holding(home, "anzibrit")
    machine_clock.advance(days=91)
    for prompt in ("Four", "Five"):
        talk.hears(prompt)
    assert files_holding(home, "anzibrit") == []

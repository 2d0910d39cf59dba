"""Cursor, by the payloads that it documents."""

import json
from pathlib import Path

import pytest

from tests.support.agents import BRITISH, CORRECTION, MIGRATIONS, PNPM, Cursor

INSTALL = "How do I install the dependencies?"


@pytest.fixture
def cursor(cli, repo, tmp_path):
    return Cursor(cli, repo, tmp_path)


def test_what_went_only_with_a_prompt_is_sent_again_with_an_action_and_then_no_more(cursor, memory):
    cursor.starts()
    memory.remember(PNPM)
    assert (PNPM in cursor.hears(INSTALL), cursor.hears(INSTALL)) == (True, "")
    assert (cursor.runs("ls"), PNPM in cursor.runs("npm install")) == ("", True)
    assert (cursor.hears(INSTALL), cursor.runs("npm install")) == ("", "")


def test_a_briefing_that_went_only_with_a_prompt_comes_with_the_next_tool_result(cursor, memory):
    memory.remember(BRITISH)
    cursor.starts()
    cursor.compacts()
    assert (BRITISH in cursor.hears("Go on"), cursor.hears("And on")) == (True, "")
    assert (BRITISH in cursor.runs("ls"), cursor.runs("ls"), cursor.hears("On")) == (True, "", "")


def test_a_prompt_that_overtakes_the_start_has_the_standing_rules(cursor, cli):
    cli("remember", BRITISH, "--pin")
    assert BRITISH in cursor.hears("Hello")


def test_a_call_that_fails_or_deletes_brings_its_records_too(cursor, cli, repo):
    cli("setup", "cursor")
    cli("remember", MIGRATIONS, "--path", "migrations/**")
    (entry,) = json.loads((Path.home() / ".cursor/hooks.json").read_text())["hooks"][
        "postToolUseFailure"
    ]
    assert "Delete" in entry["matcher"].split("|")
    call = {"tool_name": "Delete", "tool_input": {"path": str(repo / "migrations/1.py")}}
    assert MIGRATIONS in cursor.fire("postToolUseFailure", error_message="No such file", **call)


def test_of_several_roots_the_one_that_an_event_is_about_counts(
    cursor, cli, repo, make_repo, monkeypatch
):
    monkeypatch.chdir(api := make_repo("api"))
    cli("remember", MIGRATIONS, "--path", "migrations/**")
    rule = cli.json("remember", "The data must stay.")["record"]["id"]
    cli("guard", "add", rule, "--command", "dropdb", "--level", "block")
    common = cursor.common() | {"workspace_roots": [str(repo), str(api)]}
    cursor.common = lambda: common
    cursor.starts()
    assert cursor.tries("dropdb shop") == ""
    cursor.fire("beforeShellExecution", command="dropdb shop", cwd=str(api))
    assert cursor.output["permission"] == "deny"
    assert MIGRATIONS in cursor.edits(api / "migrations/1.py")

    # A prompt goes where the chat last worked, or where its attached file is.
    cursor.hears(CORRECTION)
    attached = [{"type": "file", "file_path": str(repo / "a.py")}]
    cursor.fire("beforeSubmitPrompt", prompt="No, we always use tabs here.", attachments=attached)
    assert ["pnpm" in it["text"] for it in cli.json("inbox")["candidates"]] == [True]

import json
import re
from pathlib import Path

import pytest

from tests.support.saving import put

NOTES = {
    "MEMORY.md": "# Memory\n\n- [Real database](feedback_db.md) — no mocks in integration tests\n"
    "- See [ports](more/ports.md)\n- Deploys go out from the release branch.\n",
    "feedback_db.md": "---\nname: real-database\ndescription: Integration tests\nmetadata:\n"
    "  type: feedback\n---\n\nNever mock the database.\n\n**Why:** a mock hid a broken migration."
    "\n\n**How to apply:** start the container first.\n",
    "unlisted.md": "The staging bucket is in Frankfurt.\n",
    "more/ports.md": "The dev server listens on 4100.\n",
}
RULES = [
    "Deploys go out from the release branch.",
    "Never mock the database. Why: a mock hid a broken migration. "
    "How to apply: start the container first.",
    "The staging bucket is in Frankfurt.",
    "The dev server listens on 4100.",
]


def offered(cli, *path):
    result = cli.json("import", "instructions", *map(str, path))
    assert all(it["paths"] == [] for it in result["candidates"])
    return [it["text"] for it in result["candidates"]], result["problems"]


def notes(folder):
    for name, text in NOTES.items():
        put(folder, name, text)
    return folder


def claudes_folder(project):
    return Path.home() / ".claude/projects" / re.sub(r"[\W_]", "-", str(project)) / "memory"


def test_claude_codes_notes_on_this_project_are_found_and_no_others(cli, repo):
    put(claudes_folder(repo / "other"), "MEMORY.md", "Indent with tabs everywhere.\n")
    assert offered(cli) == ([], [])
    notes(claudes_folder(repo))
    assert offered(cli) == (RULES, [])


@pytest.mark.parametrize("named", ["memory", ".", "memory/MEMORY.md"])
def test_a_memory_folder_or_its_index_can_be_named(cli, tmp_path, named):
    notes(tmp_path / "saved" / "memory")
    linked = [it for it in RULES if "MEMORY" not in named or "Frankfurt" not in it]
    assert offered(cli, tmp_path / "saved" / named) == (linked, [])


def test_only_the_users_own_settings_choose_another_folder(cli, repo, tmp_path):
    settings = json.dumps({"autoMemoryDirectory": str(notes(tmp_path / "elsewhere"))})
    put(repo, ".claude/settings.json", settings)
    assert offered(cli) == ([], [])
    put(Path.home(), ".claude/settings.json", settings)
    assert offered(cli) == (RULES, [])


def test_an_index_in_a_repository_brings_neither_its_readme_nor_a_file_outside(cli, repo):
    put(repo.parent, "private.md", "The alarm is behind the door.\n")
    put(repo, "README.md", "A shop for bicycles and their parts.\n")
    put(repo, "MEMORY.md", "- [More](../private.md)\n- Prices include the sales tax.\n")
    texts, [problem] = offered(cli)
    assert texts == ["Prices include the sales tax."]
    assert "leads outside the repository" in problem


def test_imported_notes_outlast_their_folder(cli, repo):
    folder = notes(claudes_folder(repo))
    added = cli.json("import", "instructions", "--apply")["candidates"]
    cli("approve", *(it["id"] for it in added))
    folder.rename(folder.with_name("old"))
    assert "Never mock the database" in cli("context", "mock the database in this test").out


def test_a_memory_bank_gives_what_lasts_and_says_what_it_left_out(cli, repo):
    put(repo, ".clinerules/memory-bank.md", "I am Cline, and my memory resets after each task.\n")
    put(repo, "memory-bank/techContext.md", "# Tech\n\n## Setup\n\nThe API runs on Deno 2.\n")
    diary = put(
        repo,
        "memory-bank/activeContext.md",
        "# Now\n\n## Current Work Focus\n\nMoving the cart page to the new API.\n\n"
        "## Important Patterns and Preferences\n\nReturn errors as values.\n",
    )
    texts, problems = offered(cli)
    assert texts == ["Return errors as values.", "The API runs on Deno 2."]
    assert "only tells Cline how" in problems[0]
    assert "activeContext.md has 1 line on work in progress" in problems[1]
    assert offered(cli, diary)[0][0] == "Moving the cart page to the new API."

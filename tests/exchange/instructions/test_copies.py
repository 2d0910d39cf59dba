import pytest

from pi_memory.model.recall import Loaded, Request
from pi_memory.recall.filters import Filters
from tests.support.saving import put, stored_bytes

CLAUDE = "- Always run the linter before committing.\n- Use Node 22.\n- Keep commits small.\n"
GEMINI = "* Run linter before you commit\n* Use Node 20.\n* Keep commits small.\n"
TEXTS = [
    "Always run the linter before committing.",
    "Keep commits small.",
    "Use Node 20.",
    "Use Node 22.",
]


def import_and_approve(cli, *path):
    result = cli.json("import", "instructions", *path, "--apply")
    if ids := [it["id"] for it in result["candidates"]]:
        cli("approve", *ids)
    return result


def record_of(cli, word):
    [record] = [it for it in cli.json("list")["records"] if word in it["text"]]
    return record["id"]


@pytest.fixture
def both(repo):
    put(repo, "CLAUDE.md", CLAUDE)
    put(repo, "GEMINI.md", GEMINI)


@pytest.mark.parametrize("first", ["together", "waiting", "approved"])
def test_a_near_copy_in_another_file_is_a_second_source_of_one_record(cli, both, first):
    if first == "waiting":
        cli("import", "instructions", "CLAUDE.md", "--apply")
    if first == "approved":
        import_and_approve(cli, "CLAUDE.md")
    assert cli.json("import", "instructions")["copies"] == 2
    assert cli.json("import", "instructions", "--apply")["copies"] == 2
    cli("approve", *(it["id"] for it in cli.json("inbox")["candidates"]))

    assert sorted(it["text"] for it in cli.json("list")["records"]) == TEXTS
    for word, line in (("linter", 1), ("small", 3)):
        shown = cli("show", record_of(cli, word)).out
        assert f"CLAUDE.md:{line}" in shown
        assert f"GEMINI.md:{line}" in shown
    again = cli.json("import", "instructions", "--apply")
    assert (again["added"], again["copies"], again["known"]) == (0, 0, 6)
    assert cli.json("verify")["ok"]


def test_it_is_recalled_until_the_last_of_its_files_drops_it(cli, repo, both):
    import_and_approve(cli)
    record = record_of(cli, "linter")
    (repo / "CLAUDE.md").unlink()
    assert record in cli.json("context", "run the linter before I commit")["ids"]
    put(repo, "GEMINI.md", "* Use Node 20.\n")
    assert record not in cli.json("context", "run the linter before I commit")["ids"]


@pytest.mark.parametrize(
    "way", [["deprecate"], ["forget", "--yes"], ["forget", "--purge", "--yes"]]
)
def test_the_copy_of_a_rule_that_was_ended_does_not_bring_it_back(cli, both, home, way):
    import_and_approve(cli)
    cli(way[0], record_of(cli, "linter"), *way[1:])
    assert cli.json("import", "instructions", "--apply")["added"] == 0
    assert (b"linter" in stored_bytes(home)) == ("--purge" not in way)


def test_the_copy_of_a_rejected_rule_is_not_offered(cli, both):
    first = cli.json("import", "instructions", "CLAUDE.md", "--apply")
    cli("reject", first["candidates"][0]["id"])
    offered = cli.json("import", "instructions")["candidates"]
    assert [it["text"] for it in offered] == ["Use Node 20."]


def test_the_same_words_for_another_folder_are_another_rule(cli, repo):
    put(repo, "api/AGENTS.md", "Always run the linter.\n")
    put(repo, "web/AGENTS.md", "Run the linter.\n")
    assert cli.json("import", "instructions")["added"] == 2


def test_a_host_that_loaded_either_wording_is_not_sent_the_rule(cli, engine, repo, both):
    import_and_approve(cli)
    record = engine.store.records.find(record_of(cli, "linter"))
    loaded = (Loaded(str(repo / "GEMINI.md"), GEMINI),)
    drop = Filters(engine, engine.place, Request(loaded=loaded)).host_has(record)
    assert drop.reason == "in_host_file"

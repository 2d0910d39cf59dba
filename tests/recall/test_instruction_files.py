"""An imported rule is recalled for as long as the checkout's instruction files say it."""

import subprocess
import sys

import pytest

from pi_memory.tools.memory import named
from pi_memory.workspace.citations import cite
from tests.support.agents import ClaudeCode
from tests.support.saving import however_saved

RULE = "Always install packages with pnpm, and commit the lock file."
REVERSED = RULE.replace("Always", "Never")
OTHER = "Deploy only from the release branch."
WRAPPED = RULE.replace("pnpm, ", "pnpm,\n  ")
FILE = f"# Shop\n\n## Packages\n\n- {WRAPPED}\n- {OTHER}\n"
WITHOUT = FILE.replace(f"- {WRAPPED}\n", "")
PROMPT = "install packages with pnpm"


class Project:
    def __init__(self, cli, repo, git):
        self.cli, self.repo = cli, repo
        self.git = lambda *words: git(repo, *words)

    def put(self, name, text):
        (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
        (self.repo / name).write_text(text, encoding="utf-8")

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "-m", "Change")

    def imports(self, name="AGENTS.md", text=FILE):
        self.put(name, text)
        self.commit()
        self.cli("import", "instructions", name, "--apply")
        self.cli("approve", "--all")
        self.id = self.records()[0]["id"]

    def records(self):
        return self.cli.json("list")["records"]

    def line(self):
        """What the block says of the rule."""
        lines = self.cli.json("context", PROMPT)["text"].split("\n")
        return next((line for line in lines if self.id in line), "")

    def is_plain_rule(self):
        return RULE in self.line() and ".md" not in self.line()

    def findings(self):
        return [(it["kind"], it["new_text"]) for it in self.cli.json("maintain")["recommendations"]]

    def maintain(self):
        self.cli("patch", "apply", self.cli.json("maintain")["patch_id"])


@pytest.fixture
def project(cli, repo, git):
    return Project(cli, repo, git)


@pytest.fixture(params=["file", "line"])
def shop(request, project, monkeypatch):
    """With the rule imported. Stores also hold rules that have a fingerprint of the line alone."""
    with monkeypatch.context() as earlier:
        if request.param == "line":
            line_only = lambda root, path, line: cite(root, path, line=line)  # noqa: E731
            earlier.setattr("pi_memory.retain.instructions.cite_rule", line_only)
        project.imports()
    return project


MOVES = {
    "git mv": lambda it: it.git("mv", "AGENTS.md", "CLAUDE.md"),
    "committed": lambda it: (it.git("mv", "AGENTS.md", "CLAUDE.md"), it.commit()),
    "mv": lambda it: (it.repo / "AGENTS.md").rename(it.repo / "CLAUDE.md"),
    "any name": lambda it: (it.repo / "AGENTS.md").rename(it.repo / "RULES.md"),
    "another file": lambda it: (it.put("AGENTS.md", WITHOUT), it.put(".cursor/rules/a.mdc", RULE)),
    "an include": lambda it: (it.put("AGENTS.md", f"{WITHOUT}\n@d/a.md\n"), it.put("d/a.md", RULE)),
}


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_a_rule_follows_a_move(shop, move):
    move(shop)
    assert shop.is_plain_rule()
    assert [it["left_out"] for it in shop.records()] == [None, None]
    assert set(shop.findings()) == {("citation_moved", None)}
    shop.maintain()
    assert shop.is_plain_rule()
    assert shop.findings() == []
    shop.put(shop.records()[0]["cites"][0]["path"], REVERSED)
    assert not shop.line()


def test_an_edit_that_leaves_the_rule_alone_changes_nothing(shop):
    for text in (
        FILE.replace(WRAPPED, RULE),
        FILE.replace("install ", "install\n  "),
        FILE.replace("Always", "**Always**").replace("- ", "* "),
        FILE.replace("## Packages", "Welcome.\n\n## Tools") + "- Never push on Fridays.\n",
        f"{WITHOUT}\n## Later\n\n{RULE} Ask if in doubt.\n",
    ):
        shop.put("AGENTS.md", text)
        assert shop.is_plain_rule(), text
        assert shop.findings() == []


@however_saved
def test_the_way_a_file_is_saved_changes_nothing(project, save):
    project.imports(text=FILE.replace(WRAPPED, RULE))
    (project.repo / "AGENTS.md").write_bytes(save(FILE.replace(WRAPPED, RULE)))
    assert project.is_plain_rule()


def test_a_rule_that_the_file_no_longer_says_is_left_out(shop):
    for text in (
        WITHOUT,
        FILE.replace("Always", "Never"),
        FILE.replace("Always", "Do not always"),
        FILE.replace("and commit", "and never commit"),
        FILE.replace("## Packages", "## Don't"),
        FILE.replace("## Packages", "These are obsolete:"),
        FILE.replace(f"- {WRAPPED}", f"<!--\n- {WRAPPED}\n-->"),
    ):
        shop.put("AGENTS.md", text)
        assert not shop.line(), text


def test_no_route_recalls_a_dropped_rule_and_every_view_says_why(shop, cli, engine, tmp_path):
    cli("edit", shop.id, "--pin")
    shop.put("CLAUDE.md", "With this here, Claude Code does not load the other file.\n")

    def routes():
        agents = [ClaudeCode(cli, shop.repo, tmp_path) for _ in range(3)]
        tools = [("search", {"query": PROMPT}), ("read", {"target": "long_term"})]
        said = [agents[0].starts(), agents[1].hears(PROMPT), agents[2].runs("pnpm install")]
        said += [named(engine, f"memory_{name}").call(engine, given) for name, given in tools]
        return {RULE in str(it) for it in said}

    assert routes() == {True}
    shop.put("AGENTS.md", WITHOUT)
    assert routes() == {False}
    why = {"reason": "dependency_invalidated", "detail": "AGENTS.md no longer says this."}
    assert why.items() <= cli.json("xray", PROMPT, "--why", shop.id)["why"].items()
    assert [it["left_out"] for it in shop.records()] == [why, None]
    assert cli.json("show", shop.id)["record"]["left_out"] == why
    for view in (cli("list").out, cli("show", shop.id).out):
        assert "left out" in view
        assert why["detail"] in view


def test_each_branch_has_its_own_answer(project):
    project.put("AGENTS.md", WITHOUT)
    project.commit()
    project.git("switch", "-c", "pnpm")
    project.imports()
    project.git("switch", "main")
    assert not project.line()
    assert project.findings() == []
    project.git("switch", "pnpm")
    assert project.is_plain_rule()


def test_maintain_retires_a_removed_rule(shop):
    shop.git("branch", "older")
    shop.put("AGENTS.md", WITHOUT)
    assert shop.findings() == [("rule_dropped", None)]
    shop.maintain()
    assert [it["text"] for it in shop.records()] == [OTHER]


@pytest.mark.parametrize("by", ["maintain", "import", "both"])
def test_the_new_wording_takes_the_place_of_the_old(shop, cli, by):
    shop.put("AGENTS.md", FILE.replace("pnpm", "yarn"))
    cli("maintain")
    shop.put("AGENTS.md", FILE.replace("Always", "Never"))
    assert shop.findings() == [("rule_dropped", REVERSED)]
    assert cli.json("maintain")["patch_id"] == cli.json("maintain")["patch_id"]
    if by != "maintain":
        [offered] = cli.json("import", "instructions", "--apply")["candidates"]
        assert offered["replaces"] == shop.id
    cli("approve", "--all") if by == "import" else shop.maintain()
    assert [it["text"] for it in shop.records()] == [OTHER, REVERSED]
    assert {it["tier"] for it in cli.json("xray", PROMPT)["included"]} == {"relevant"}
    assert cli.json("inbox")["candidates"] == shop.findings() == []
    assert cli.json("import", "instructions")["added"] == 0
    cli("verify")
    shop.put("AGENTS.md", WITHOUT)
    assert REVERSED not in cli("context", PROMPT).out


@pytest.mark.parametrize(
    "words", [["edit", RULE.replace("Always", "Only")], ["reinforce"], ["edit", "--clear", "cites"]]
)
def test_a_rule_that_a_person_made_their_own_outlives_its_file(shop, cli, words):
    cli(words[0], shop.id, *words[1:])
    shop.put("AGENTS.md", WITHOUT)
    assert ("AGENTS.md no longer says this" in shop.line()) is ("--clear" not in words)
    assert cli.json("maintain")["patch_id"] is None
    (shop.repo / "AGENTS.md").unlink()
    assert shop.line()


def test_a_rule_that_a_person_has_remembered_outlives_its_file(shop, cli):
    assert cli.json("remember", RULE)["patch_id"]
    assert cli.json("remember", RULE)["patch_id"] is None
    shop.put("AGENTS.md", WITHOUT)
    assert shop.line()


def test_a_dropped_rule_can_be_said_again(shop, cli, tmp_path):
    shop.put("AGENTS.md", WITHOUT)
    ClaudeCode(cli, shop.repo, tmp_path).hears(RULE)
    assert RULE in cli("context", PROMPT).out.partition("Unreviewed")[2]
    cli("approve", "--all")
    assert shop.line()


def test_a_rule_that_was_reworded_on_approval_is_the_persons(project, cli):
    project.put("AGENTS.md", f"- {RULE}\n")
    [offered] = cli.json("import", "instructions", "--apply")["candidates"]
    cli("approve", offered["id"], "--text", "Install packages with pnpm 9.")
    project.put("AGENTS.md", WITHOUT)
    assert "pnpm 9" in cli("context", PROMPT).out


def test_a_dropped_rule_casts_no_doubt_on_its_opposite(shop, cli):
    assert cli.json("remember", REVERSED)["inquiry_id"]
    shop.put("AGENTS.md", WITHOUT)
    assert {it["tier"] for it in cli.json("xray", PROMPT)["included"]} == {"relevant"}


def test_a_copy_elsewhere_keeps_no_rule_that_was_reversed_or_is_another_folders(project):
    project.imports("web/AGENTS.md")
    project.put("api/AGENTS.md", FILE)
    project.put("web/AGENTS.md", WITHOUT)
    assert not project.line()
    project.put("web/CLAUDE.md", FILE)
    assert project.line()
    project.put("web/AGENTS.md", FILE.replace("Always", "Never"))
    assert not project.line()


def test_a_rule_that_may_have_been_narrowed_has_a_caution(shop):
    shop.put("AGENTS.md", FILE.replace("## Packages", "On Linux:"))
    assert "AGENTS.md has changed since" in shop.line()
    shop.put("AGENTS.md", WITHOUT)
    shop.put("web/AGENTS.md", FILE)
    assert "web/AGENTS.md has changed since" in shop.line()


def test_a_file_that_cannot_be_read_disproves_nothing(shop):
    (shop.repo / "AGENTS.md").write_bytes(FILE.encode() + b"caf\xe9")
    assert "AGENTS.md has changed since" in shop.line()


def test_a_file_that_git_ignores_counts_where_it_exists(project):
    project.put(".gitignore", "CLAUDE.local.md\n")
    project.imports("CLAUDE.local.md")
    project.put("CLAUDE.local.md", WITHOUT)
    assert not project.line()
    (project.repo / "CLAUDE.local.md").unlink()
    assert project.is_plain_rule()


def test_an_unchanged_file_is_not_parsed(shop):
    script = (
        "import sys; from pi_memory.cli import main; "
        f"main(['context', {PROMPT!r}]); print('markdown_it' in sys.modules)"
    )

    def parses():
        out = subprocess.check_output([sys.executable, "-c", script], text=True)
        assert RULE in out
        return out.endswith("True\n")

    assert not parses()
    shop.put("AGENTS.md", f"{FILE}- Be brief.\n")
    assert parses()


@pytest.mark.parametrize("how", ["staged", "committed", "plain"])
def test_a_record_follows_the_code_that_it_cites(project, cli, how):
    project.put("src/lock.py", "def install():\n    return 'pnpm'\n")
    project.commit()
    project.id = cli.json("remember", RULE, "--cite", "src/lock.py#install")["record"]["id"]
    (project.repo / "src/lock.py").rename(project.repo / "src/tools.py")
    if how != "plain":
        project.commit() if how == "committed" else project.git("add", "-A")
    assert "src/lock.py is now src/tools.py" in project.line()
    (project.repo / "src/tools.py").unlink()
    assert not project.line()
    assert "now gone" in project.records()[0]["left_out"]["detail"]

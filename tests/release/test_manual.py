"""The manual's examples run as they are shown, its commands exist, and its links lead somewhere."""

import re
import shlex

import pytest

from pi_memory.cli import catalogue
from pi_memory.commands.framework.parser import parse, takes
from tests.conftest import ROOT
from tests.release.examples import fenced, ids_if_alike, set_scene, steps
from tests.support.agents import ClaudeCode

README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
# The guide pages whose examples need nothing but the scene and each other.
SELF_CONTAINED = (
    "briefing",
    "conversations",
    "getting-started",
    "guards",
    "hosts",
    "learn",
    "privacy",
    "teaching",
)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", ["README.md", *(f"docs/guide/{it}.md" for it in SELF_CONTAINED)])
def test_a_pages_session_runs_as_it_is_shown(page, cli, repo, tmp_path, monkeypatch):
    set_scene(repo, monkeypatch)
    agent, real = ClaudeCode(cli, repo, tmp_path), {}
    session = steps((ROOT / page).read_text("utf-8"))
    assert session
    for who, typed, shown in session:
        if who == "$":
            _, *words = (real.get(word, word) for word in shlex.split(typed))
            ran = cli(*words, code=None)
            # A command that only has to succeed is shown with `...` for its output.
            assert ran.code == 0 or shown.strip() != "...", ran
            said = ran.out or ran.err
        else:
            (agent.hears if who == "you>" else agent.tries)(typed)
            said = agent.output.get("systemMessage", "")
        ids = ids_if_alike(shown, said)
        assert ids is not None, f"{typed}\n{said}"
        for printed, actual in ids:
            assert real.setdefault(printed, actual) == actual, typed


def test_the_readmes_commands_succeed(cli, repo, monkeypatch):
    set_scene(repo, monkeypatch)
    commands = re.findall(r"^pi-memory (.*)", "".join(fenced(README, "sh")), re.MULTILINE)
    assert len(commands) >= 4
    for words in (shlex.split(typed, comments=True) for typed in commands):
        # The review screen needs a terminal, and says so.
        cli(*words, code=int(words == ["review"]))


def test_the_python_guide_runs(repo):
    examples = fenced((ROOT / "docs/guide/python.md").read_text("utf-8"), "python")
    assert len(examples) >= 5
    exec("".join(examples), {})


# The changelog also names what earlier versions had.
@pytest.mark.parametrize("page", [it for it in PAGES if it.name != "CHANGELOG.md"], ids=name_of)
def test_every_command_that_a_page_shows_exists(page):
    text, commands = page.read_text("utf-8"), catalogue()
    blocks = "".join(fenced(text, "sh")) + "".join(f"{typed}\n" for _, typed, _ in steps(text))
    for typed in re.findall(r"^pi-memory ([a-z].*)", blocks, re.MULTILINE):
        words = shlex.split(re.split(r" (?:&&|[|><]) (?=[^\"']*$)", typed)[0], comments=True)
        command, used = commands.resolve(words)
        if "--help" not in words:
            parse(command, words[used:])
    # Within a sentence a command may lack its arguments, so only its name and flags are checked.
    for typed in re.findall(r"`pi-memory ([a-z][^`]*)`", text):
        names = re.match(r"[a-z-]+(?:\s+[a-z][a-z-]*(?!\S))*", typed)[0].split()
        command, _ = commands.resolve(names)
        flags = re.findall(r"(?<![\w-])--[a-z-]+", re.sub(r"([\"']).*?\1", "", typed))
        assert [flag for flag in flags if not takes(command, flag)] == [], typed


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_page_is_listed_and_its_links_lead_somewhere(page):
    assert page.parent == ROOT or f"({name_of(page)})" in README
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings
            ]


def test_the_architecture_page_names_only_files_that_exist():
    page = (ROOT / "docs/internals/architecture.md").read_text("utf-8")
    named = re.findall(r"`([\w/]+(?:\.py|/))`", page)
    folders = ("pi_memory", "tests", "policies", "migrations", "training", "benchmarks")
    paths = [path for folder in folders for path in (ROOT / folder, *(ROOT / folder).rglob("*"))]
    spelled = [f"{path.as_posix()}{'/' * path.is_dir()}" for path in paths]
    missing = [name for name in named if not any(it.endswith(f"/{name}") for it in spelled)]
    assert len(named) > 40
    assert missing == []

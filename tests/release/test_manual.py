"""The README's examples run, and every link leads somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from tests.conftest import ROOT

README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
ID = r"(?:mem|cap|patch)_[0-9a-f]{12}"


def fenced(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.MULTILINE | re.DOTALL)


def pattern_for(shown):
    """Ids and dates differ from run to run, and `...` stands for any lines."""
    pattern = re.escape(shown.strip()).replace("\\\n\\.\\.\\.", ".*")
    return re.sub(ID, f"({ID})", re.sub(r"\d{4}\\-\d\d\\-\d\d", r"[-\\d]{10}", pattern))


def test_the_readmes_session_runs_as_it_is_shown(cli):
    steps = re.findall(
        r"^\$ pi-memory (.*?)\n(.*?)(?=^\$|\Z)",
        "".join(fenced("console")),
        re.MULTILINE | re.DOTALL,
    )
    assert len(steps) >= 5
    real = {}
    for typed, shown in steps:
        said = cli(*(real.get(word, word) for word in shlex.split(typed))).out.strip()
        found = re.fullmatch(pattern_for(shown), said, re.DOTALL)
        assert found, said
        for printed, actual in zip(re.findall(ID, shown), found.groups(), strict=True):
            assert real.setdefault(printed, actual) == actual


def test_the_readmes_commands_succeed(cli, repo):
    (repo / "AGENTS.md").write_text("- Run the linter before every commit.\n")
    (Path.home() / ".claude").mkdir()
    commands = re.findall(r"^pi-memory (.*)", "".join(fenced("sh")), re.MULTILINE)
    assert len(commands) >= 4
    for typed in commands:
        cli(*shlex.split(typed, comments=True))


def test_the_readmes_python_runs(repo):
    [example] = fenced("python")
    exec(example, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_page_is_listed_and_its_links_lead_somewhere(page):
    assert page.parent == ROOT or f"({page.relative_to(ROOT).as_posix()})" in README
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

"""The real hosts load the files that pi-memory takes them to."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from pi_memory.exchange.instructions.loaded import loaded_by
from tests.integration.hosts import install
from tests.integration.hosts.pi import PATIENCE, connect
from tests.integration.hosts.programs import ClaudeCode, Codex
from tests.support.instruction_layouts import LAYOUTS, layouts_of, mark, marks_in
from tests.support.saving import put

pytestmark = pytest.mark.integration


@pytest.fixture
def repo(make_repo):
    return make_repo("up/shop")


@pytest.fixture
def ask(model, env, repo):
    """Runs a host that has no memory, and returns the marks that its model got."""

    def ask(name, cwd, answers=None):
        if name == "pi":
            command, more = [*install.pi(), "-p"], connect(model)
        else:
            host = Codex() if name == "codex" else ClaudeCode()
            command, more = [*host.install(), host.headless], host.connect(model)
            (Path.home() / ".claude.json").write_text(json.dumps(answers or {}))
            if not answers:
                host.trust(repo)
        done = subprocess.run(
            [*command, "Hello"],
            cwd=cwd,
            env=env | more,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE,
        )
        assert done.returncode == 0, done
        return marks_in(model.seen())

    return ask


def expected(host, cwd, transcript=None):
    return marks_in("\n".join(it.text for it in loaded_by(host, cwd, transcript=transcript)))


@pytest.mark.parametrize(("name", "layout"), layouts_of("claude-code", "codex", "pi"))
def test_a_host_loads_what_is_expected_and_its_transcript_says_so(name, layout, repo, ask):
    cwd = layout.write(repo)
    assert ask(name, cwd) == layout.marks
    if name != "pi":
        [transcript] = Path.home().glob((Codex if name == "codex" else ClaudeCode).transcripts)
        for path in layout.loaded:
            (repo / Path(path).expanduser()).write_text(mark("rewritten"))
        assert expected(name, cwd, str(transcript)) == layout.marks


def test_claude_code_includes_a_file_from_outside_once_that_is_approved(repo, ask):
    cwd = LAYOUTS["claude: an include above the start"].write(repo)
    answers = {"projects": {str(repo): {"hasClaudeMdExternalIncludesApproved": True}}}
    got = ask("claude-code", cwd, answers)
    assert mark("AGENTS.md") in got
    assert expected("claude-code", cwd) == got


def test_an_import_finds_the_memory_folder_that_claude_code_names(
    repo, ask, model, cli, monkeypatch
):
    (repo / "web").mkdir()
    ask("claude-code", repo / "web")
    [folder] = set(re.findall(r"(/[\w./-]+/projects/[\w-]+/memory)\b", str(model.requests[-1])))
    put(Path(folder), "deploys.md", "Deploys go out from the release branch.\n")
    monkeypatch.chdir(repo / "web")
    assert cli.json("import", "instructions")["added"] == 1

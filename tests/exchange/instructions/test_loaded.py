"""Which files a host has loaded, from its transcript or else from the disk."""

import json
import os
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from pi_memory.exchange.instructions.loaded import loaded_by
from pi_memory.exchange.transcripts import tail
from tests.support.instruction_layouts import Layout, layouts_of, marks_in, plain

BEGAN = "2026-01-01T10:00:00.000Z"


@pytest.fixture
def repo(make_repo):
    return make_repo("up/shop")


@pytest.fixture
def texts(repo):
    def texts(host, cwd=".", **given):
        found = loaded_by(host, repo / cwd, **given)
        return {os.path.relpath(it.path, repo): it.text.strip() for it in found}

    return texts


class Transcript:
    """Lines as the hosts write them."""

    def __init__(self, path):
        self.path, self.last, self._ids = str(path), None, count()

    def write(self, **entry):
        with Path(self.path).open("a") as file:
            file.write(json.dumps(entry | {"timestamp": BEGAN}, separators=(",", ":")) + "\n")

    def claude(self, kind, **entry):
        parent, self.last = self.last, f"id-{next(self._ids)}"
        self.write(parentUuid=parent, type=kind, **entry, uuid=self.last)

    def attach(self, kind, **attachment):
        self.claude("attachment", attachment={"type": kind, **attachment})

    def codex(self, full, **state):
        self.write(type="world_state", payload={"full": full, "state": state})


@pytest.fixture
def said(tmp_path):
    return Transcript(tmp_path / "talk.jsonl")


def file(path, content):
    return {"path": str(path), "type": "Project", "content": content}


@pytest.mark.parametrize(("host", "layout"), layouts_of("claude-code", "codex", "pi"))
def test_what_a_host_loads_when_it_starts(host, layout, repo):
    cwd = layout.write(repo)
    (Path.home() / ".codex").mkdir(exist_ok=True)
    (Path.home() / ".codex/config.toml").write_text(f'projects."{repo}".trust_level = "trusted"')
    assert marks_in("\n".join(it.text for it in loaded_by(host, cwd))) == layout.marks


def test_cursor_has_agents_md_the_rules_that_always_apply_and_those_it_names(repo, texts):
    Layout(
        "cursor",
        {"AGENTS.md": "", ".cursor/rules/x/a.mdc": "---\nglobs: a/**\nalwaysApply: true\n---"},
        plain("CLAUDE.md", "web/AGENTS.md")
        | {".cursor/rules/b.mdc": "---\nalwaysApply: false\n---"},
    ).write(repo)
    always = {"AGENTS.md", ".cursor/rules/x/a.mdc"}
    assert set(texts("cursor")) == always
    named = ["b.mdc", str(repo / "CLAUDE.md"), "gone.mdc", "\0"]
    assert set(texts("cursor", named=named)) == always | {".cursor/rules/b.mdc", "CLAUDE.md"}


def test_pi_has_only_what_it_names(repo, texts):
    (repo / "AGENTS.md").write_text("Use pnpm.")
    assert texts("pi", named=[]) == {}
    assert texts("pi", named=[str(repo / "AGENTS.md")]) == {"AGENTS.md": "Use pnpm."}
    assert texts("another") == {}


def test_claude_code_has_what_its_transcript_shows_until_it_is_compacted(repo, texts, said):
    def now(**more):
        return texts("claude-code", transcript=said.path, **more)

    (repo / "CLAUDE.md").write_text("New.")
    assert now() == {"CLAUDE.md": "New."}
    said.attach("instructions", files=[file(repo / "CLAUDE.md", "Old."), file(repo / "a.md", "A.")])
    said.claude("assistant")
    before_the_read = said.last
    said.claude("user", message='"type":"instructions" "subtype":"compact_boundary"')
    said.attach("nested_memory", content=file(repo / "web/CLAUDE.md", "Web."))
    at_the_start = {"CLAUDE.md": "Old.", "a.md": "A."}
    assert now() == at_the_start | {"web/CLAUDE.md": "Web."}
    assert now(subagent_type="general-purpose") == at_the_start
    assert now(subagent_type="fork") == now()
    assert now(starting=True) == {"CLAUDE.md": "New."}

    said.last = before_the_read
    said.claude("user")
    assert now() == at_the_start

    changed = [file(repo / "CLAUDE.md", "Resumed.")]
    said.attach("instructions", files=changed, removed=[str(repo / "a.md")], changed=True)
    assert now() == {"CLAUDE.md": "Resumed."}

    said.claude("system", subtype="compact_boundary")
    assert now() == {"CLAUDE.md": "New."}
    said.attach("session_context")
    assert now() == {}


@pytest.mark.parametrize(("host", "name"), [("claude-code", "CLAUDE.md"), ("codex", "AGENTS.md")])
def test_past_the_end_that_is_read_only_an_unchanged_file_counts(
    repo, texts, said, monkeypatch, host, name
):
    monkeypatch.setattr(tail, "TAIL_BYTES", 1000)
    said.attach("instructions", files=[file(repo / name, "Old.")])
    said.codex(True, agents_md={"text": "Old."})
    said.claude("user", message="a" * 2000)
    said.claude("assistant")
    (repo / name).write_text("New.")
    assert texts(host, transcript=said.path) == {}
    os.utime(repo / name, (1e9, 1e9))
    assert texts(host, transcript=said.path) == {name: "New."}


def test_claude_code_goes_by_the_folder_that_it_started_in(repo, texts, monkeypatch):
    Layout("claude-code", plain("CLAUDE.md"), plain("web/CLAUDE.md")).write(repo)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(repo))
    assert set(texts("claude-code", "web")) == {"CLAUDE.md"}
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1")
    assert texts("claude-code") == {}


@pytest.mark.parametrize("mode", ["claude-md", "managed-only"])
def test_claude_code_can_be_told_to_leave_agents_md(repo, texts, mode):
    settings = {"pluginConfigs": {"agents-md@builtin": {"options": {"instructionFiles": mode}}}}
    files = {"AGENTS.md": "", "~/.claude/settings.json": json.dumps(settings)}
    Layout("claude-code", {}, files).write(repo)
    assert texts("claude-code") == {}


def test_only_some_subagents_get_claude_md(repo, texts):
    agents = {
        ".claude/agents/a.md": "---\nname: reviewer\n---",
        "~/.claude/agents/b.md": "---\nname: bare\nomitClaudeMd: true\n---",
    }
    Layout("claude-code", plain("CLAUDE.md"), agents).write(repo)
    kinds = ("general-purpose", "Explore", "Plan", "reviewer", "bare", "plugin:unknown")
    instructed = [it for it in kinds if texts("claude-code", subagent_type=it)]
    assert instructed == ["general-purpose", "reviewer"]


def test_codex_has_the_text_that_its_transcript_shows(repo, texts, said):
    (Path.home() / ".codex").mkdir()
    (own := Path.home() / ".codex/AGENTS.md").write_text("Mine.\n")
    (repo / "AGENTS.md").write_bytes(b"\xef\xbb\xbfNew.\r\nMore.\r\n")
    mine = {os.path.relpath(own, repo): "Mine."}
    said.codex(True, agents_md={"text": "Mine.\n\n--- project-doc ---\n\nOld."})
    said.codex(False, environments={})
    assert texts("codex", transcript=said.path, starting=True) == mine | {"AGENTS.md": "Old."}
    said.codex(False, agents_md={"text": "Mine.\n\n--- project-doc ---\n\n\ufeffNew.\r\nMore.\r\n"})
    assert texts("codex", transcript=said.path) == mine | {"AGENTS.md": "New.\nMore."}
    said.codex(True, agents_md={})
    assert texts("codex", transcript=said.path) == {}


def test_codex_follows_its_settings(repo, texts):
    Layout("codex", plain("../AGENTS.md", "../.top"), {"~/.codex/config.toml": ""}).write(repo)
    (repo / "AGENTS.md").write_text("Use pnpm.\nUse npm only in legacy/.\n")
    settings = Path.home() / ".codex/config.toml"
    settings.write_text("project_doc_max_bytes = 17")
    assert texts("codex") == {"AGENTS.md": "Use pnpm."}
    settings.write_text('project_root_markers = [".top"]')
    assert set(texts("codex")) == {"../AGENTS.md", "AGENTS.md"}
    settings.write_text(f'projects."{repo}".trust_level = "untrusted"')
    assert texts("codex") == {}


@pytest.mark.parametrize("host", ["claude-code", "codex", "pi", "cursor"])
def test_what_cannot_be_read_is_not_loaded(repo, texts, tmp_path, host):
    broken = {"~/.codex/config.toml": "[", "~/.claude/settings.json": "[" * 100_000}
    Layout(host, {}, broken).write(repo)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "torn").write_bytes(b'{"type":"instructions"\xff,"type":"world_state"')
    for data in ("Use pnpm.".encode("utf-16"), b"a" * 2_000_000):
        (repo / "AGENTS.md").write_bytes(data)
        for transcript in ("pipe", "torn", "gone", "up"):
            assert texts(host, transcript=str(tmp_path / transcript)) == {}
    (repo / "AGENTS.md").write_bytes(b"\xef\xbb\xbfUse pnpm.\r\nTest.\r\n")
    assert texts(host) == {"AGENTS.md": "Use pnpm.\nTest."}


def test_it_imports_nothing_heavy(repo):
    (repo / "AGENTS.md").write_text("Use pnpm.")
    program = """
import pathlib, sys
from pi_memory.exchange.instructions.loaded import loaded_by
for host in ("pi", "claude-code", "codex", "cursor"):
    assert loaded_by(host, pathlib.Path.cwd())
print({"markdown_it", "sqlalchemy", "numpy", "pathspec"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=repo) == b"set()\n"

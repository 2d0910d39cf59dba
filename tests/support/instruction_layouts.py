"""Folders of instruction files, and which of them each host loads when it starts there.

`make test` holds `loaded_by` to these, and the integration tests hold the real hosts to them.
"""

import json
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest


class Layout(NamedTuple):
    host: str
    # Names are from the repository, or from `~`. A Path is a link.
    loaded: dict
    unloaded: dict
    cwd: str = "."

    def write(self, repo):
        """Each file gains a line with its own mark. Returns the folder to start in."""
        if "worktrees" in self.cwd:
            subprocess.run(["git", "worktree", "add", "-q", self.cwd], cwd=repo, check=True)
        for name, text in (self.loaded | self.unloaded).items():
            path = repo / Path(name).expanduser()
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(text, Path):
                path.symlink_to(text)
            elif name.endswith((".md", ".mdc")):
                path.write_text("" if text is None else f"{text}\n\n{mark(name)}\n")
            else:
                path.write_text(text)
        (repo / self.cwd).mkdir(parents=True, exist_ok=True)
        return repo / self.cwd

    @property
    def marks(self):
        return sorted(map(mark, self.loaded))


def mark(name):
    return "MARK_" + re.sub(r"\W", "_", name)


def marks_in(text):
    return sorted(re.findall(r"MARK_\w+", text))


def plain(*names):
    return dict.fromkeys(names, "")


INCLUDES = (
    "@d/1.md and @dot.md. See @part.md#top, `@span.md`, (@round.md) and @~/outside.md\n\n"
    "```\n@fence.md\n```\n\n    @indent.md\n\n<!-- @comment.md -->"
)
LAYOUTS = {
    "claude: every level": Layout(
        "claude-code",
        plain("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "../CLAUDE.md", "~/mine.md")
        | plain("~/.claude/rules/a.md", ".claude/rules/deep/b.md", "../.claude/rules/c.md")
        | {"~/.claude/CLAUDE.md": "@~/mine.md", ".claude/rules/g.md": "---\nglobs: a/**\n---"},
        plain("AGENTS.md", "web/CLAUDE.md", ".claude/rules/c.mdc", "~/.claude/AGENTS.md")
        | {".claude/rules/p.md": "---\npaths:\n  - web/**\n---"}
        | {".claude/rules/all.md": '---\npaths: "**/*"\n---'}
        | {".claude/rules/out.md": Path("../../../out.md"), "../out.md": ""},
    ),
    "claude: includes": Layout(
        "claude-code",
        {"CLAUDE.md": INCLUDES, "dot.md": "@CLAUDE.md", "part.md": ""}
        | {f"d/{n}.md": f"@{n + 1}.md" for n in range(1, 5)},
        plain(
            "d/5.md", "span.md", "round.md", "fence.md", "indent.md", "comment.md", "~/outside.md"
        ),
    ),
    "claude: AGENTS.md alone": Layout(
        "claude-code",
        plain("../AGENTS.md", ".claude/AGENTS.md", "more.md", "~/.claude/CLAUDE.md")
        | {"AGENTS.md": "@more.md"},
        {"CLAUDE.md": None, "AGENTS.override.md": ""},
    ),
    "claude: a local file above hides AGENTS.md": Layout(
        "claude-code", plain("../CLAUDE.local.md"), plain("AGENTS.md")
    ),
    "claude: a link": Layout(
        "claude-code",
        {"d/rules.md": "@more.md", "d/more.md": ""},
        {"CLAUDE.md": Path("d/rules.md"), "more.md": ""},
    ),
    "claude: an include above the start": Layout(
        "claude-code", {"CLAUDE.md": "@AGENTS.md", "web/CLAUDE.md": ""}, plain("AGENTS.md"), "web"
    ),
    "claude: exclusions": Layout(
        "claude-code",
        plain("CLAUDE.md"),
        plain("../CLAUDE.md", ".claude/rules/a.md")
        | {
            ".claude/settings.local.json": json.dumps(
                {"claudeMdExcludes": ["**/rules/**", "**/up/CLAUDE.md"]}
            )
        },
    ),
    "claude: a worktree in its checkout": Layout(
        "claude-code",
        plain(".claude/worktrees/w/CLAUDE.md"),
        plain("CLAUDE.md", ".claude/rules/a.md"),
        ".claude/worktrees/w",
    ),
    "codex: from the root down": Layout(
        "codex",
        plain("~/.codex/AGENTS.md", "a/AGENTS.override.md", "a/b/c/AGENTS.md")
        | {"AGENTS.md": "@more.md"},
        plain("../AGENTS.md", "CLAUDE.md", "more.md", "a/AGENTS.md", "a/b/AGENTS.md")
        | {"a/b/c/d/AGENTS.md": "", "a/b/AGENTS.override.md": None}
        | {"~/.codex/AGENTS.override.md": None},
        "a/b/c",
    ),
    "codex: the cap": Layout(
        "codex",
        {"~/.codex/AGENTS.override.md": "Be brief.\n" * 4000, "AGENTS.md": "Be kind.\n" * 3000},
        {"~/.codex/AGENTS.md": "", "a/AGENTS.md": "Be exact.\n" * 600, "a/b/AGENTS.md": ""},
        "a/b",
    ),
    "codex: a trusted project's fallback": Layout(
        "codex",
        plain("CLAUDE.md"),
        {".codex/config.toml": 'project_doc_fallback_filenames = ["CLAUDE.md"]'},
    ),
    "pi: one file a folder": Layout(
        "pi",
        plain("~/.pi/agent/AGENTS.md", "../CLAUDE.md", "a/AGENTS.override.md")
        | {"AGENTS.md": "@more.md"},
        plain("CLAUDE.md", "CLAUDE.local.md", "more.md", "a/AGENTS.md", "a/b/AGENTS.md"),
        "a",
    ),
    "pi: a worktree in its checkout": Layout(
        "pi", plain("worktrees/w/AGENTS.md"), plain("AGENTS.md"), "worktrees/w"
    ),
}


def layouts_of(*hosts):
    chosen = {name: it for name, it in LAYOUTS.items() if it.host in hosts}
    return [pytest.param(it.host, it, id=name) for name, it in chosen.items()]

"""Finds the commands that a report prints, and runs each on a fresh copy of the store."""

import json
import os
import pty
import re
import select
import shlex
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

from markdown_it import MarkdownIt

# In backticks, or up to the end of its line.
_ON_SCREEN = re.compile(r"`(pi-memory [^`\n]+)`|(pi-memory [a-z].*?)\.?$", re.MULTILINE)
_LISTED = re.compile(r"^  ([a-z]+_[0-9a-f]+)  ", re.MULTILINE)
# Only what is the person's to choose may be left open.
_OWN_WORDS = {
    "TEXT": "Invoices are sent on Mondays.",
    "WHAT HOLDS NOW": "Invoices are sent on Mondays.",
    "PATH": "AGENTS.md",
}


def in_text(text):
    return {quoted or bare for quoted, bare in _ON_SCREEN.findall(text)}


def in_markdown(text):
    spans = (it for token in MarkdownIt().parse(text) for it in token.children or ())
    return _among((it.content, it.type == "code_inline") for it in spans)


def in_html(text):
    pieces = []

    class Reader(HTMLParser):
        inside = ""

        def handle_starttag(self, tag, _attributes):
            self.inside = tag

        def handle_endtag(self, _tag):
            self.inside = ""

        def handle_data(self, data):
            pieces.append((data, self.inside == "code"))

    Reader().feed(text)
    return _among(pieces)


def in_json(value, key=""):
    if isinstance(value, dict):
        return {it for name, part in value.items() for it in in_json(part, name)}
    if isinstance(value, list):
        return {it for part in value for it in in_json(part, key)}
    return _among([(value, key.endswith("command"))]) if isinstance(value, str) else set()


def _among(pieces):
    """Code is a command as a whole. In prose, one has to be looked for."""
    found = set()
    for text, is_code in pieces:
        found |= {text} if is_code and text.startswith("pi-memory ") else in_text(text)
    return found


_IN_FILE = {".md": in_markdown, ".html": in_html, ".json": lambda text: in_json(json.loads(text))}


def printed_by(cli, *words):
    """The commands in a report, by the form that shows them: the screen, and each saved file."""
    out = cli(*words, code=None).out
    forms = {"screen": in_text(out)}
    for path in map(Path, re.findall(r"(?m)^Saved (.+)$", out)):
        forms[path.suffix] = _IN_FILE[path.suffix](path.read_text(encoding="utf-8"))
    meant = _meant_by_id(out)
    return {
        form: {filled for line in lines for filled in meant.get(line, [line])}
        for form, lines in forms.items()
    }


def _meant_by_id(screen):
    """Advice above a list may say ID for any of its items."""
    meant = {}
    for section in screen.split("\n\n"):
        if first := _LISTED.search(section):
            for line in in_text(section[: first.start()]):
                meant.setdefault(line, []).extend(
                    re.sub(r"\bID\b", id_, line) for id_ in _LISTED.findall(section)
                )
    return meant


class Follower:
    """A person who pastes a command into a shell, and agrees to what it asks."""

    def __init__(self, cli, home, monkeypatch):
        self._cli, self._home, self._monkeypatch = cli, home, monkeypatch
        self.followed = set()

    def follow(self, line, stdin=""):
        if line in self.followed:
            return
        self.followed.add(line)
        program, *words = _as_a_shell_reads(line)
        assert program == "pi-memory", line
        words = [_OWN_WORDS.get(word, word) for word in words]
        copy = self._home.with_name(f"copy-{len(self.followed)}")
        shutil.copytree(self._home, copy)
        with self._monkeypatch.context() as patched:
            patched.setenv("PI_MEMORY_HOME", str(copy))
            if words == ["review"]:
                assert _review_and_quit() == 0, line
                return
            ran = self._cli(*words, stdin=stdin, code=None)
            if "Add --yes" in ran.err:
                ran = self._cli(*words, "--yes", stdin=stdin, code=None)
        assert ran.code == 0, f"{line}\n{ran.out}{ran.err}"


def _as_a_shell_reads(line):
    """A real shell, since `shlex` would not notice a `$` or a `*` that is left unquoted."""
    words = shlex.split(line)
    if re.search(r"[^\w ./-]", line):
        echo = ["sh", "-c", f"printf '%s\\0' {line}"]
        read = subprocess.run(echo, capture_output=True, text=True, check=True).stdout
        assert read.split("\0")[:-1] == words, line
    return words


def _review_and_quit():
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command, env = [sys.executable, "-m", "pi_memory", "review"], os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, env=env, **streams) as screen:
        for _ in range(600):
            if screen.poll() is not None:
                break
            if select.select([ours], [], [], 0.2)[0]:
                os.read(ours, 1 << 16)
            else:
                os.write(ours, b"q")
        screen.kill()
    os.close(ours)
    os.close(theirs)
    return screen.returncode

"""Every test gets a scratch home and a scratch repository, and none sees the user's settings."""

import io
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from pi_memory import Memory
from pi_memory.cli import main
from pi_memory.operations.opening import open_engine
from pi_memory.review.app import ReviewApp
from tests.support.pi import Extension
from tests.support.screen import Driver

ROOT = Path(__file__).parent.parent
FOREIGN_SETTINGS = ("PI_", "HINDSIGHT_", "CLAUDE", "CODEX_", "COPILOT_", "CURSOR_", "GIT_", "XDG_")

# The model stays in the real cache, though each test's HOME moves.
os.environ.setdefault(
    "HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "huggingface")
)


@pytest.fixture(autouse=True)
def _own_world(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(FOREIGN_SETTINGS)]:
        monkeypatch.delenv(name)
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("PI_MEMORY_HOME", str(tmp_path / "home"))
    # A hook that is out of time ends its process, which may be this one.
    monkeypatch.setenv("PI_MEMORY_TIMEOUT", "3600")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def git():
    def run(folder, *words):
        command = ["git", "-C", folder, *words]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    return run


@pytest.fixture
def make_repo(tmp_path, git):
    """Makes a repository with a first commit of its own, holding `files`."""

    def make(name, files=None, remote=None):
        folder = tmp_path / name
        folder.mkdir(parents=True)
        for path, text in (files or {}).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
        git(folder, "init", "-b", "main")
        git(folder, "add", ".")
        git(folder, "commit", "--allow-empty", "-m", f"Start {name}")
        if remote:
            git(folder, "remote", "add", "origin", remote)
        return folder

    return make


@pytest.fixture
def repo(make_repo, monkeypatch):
    """A repository that is also the working directory."""
    monkeypatch.chdir(folder := make_repo("shop"))
    return folder


class Clock:
    """The real time, plus however far the test has moved it."""

    ahead = timedelta()

    def __call__(self):
        return datetime.now(UTC) + self.ahead

    def advance(self, **span):
        self.ahead += timedelta(**span)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def machine_clock(clock, monkeypatch):
    """The same clock, for every command and hook that runs in this process."""
    monkeypatch.setattr("pi_memory.model.values.datetime", SimpleNamespace(now=lambda _: clock()))
    return clock


@pytest.fixture
def engine(home, repo, clock):
    with open_engine(home, repo, clock=clock) as opened:
        yield opened


@pytest.fixture
def memory(engine):
    return Memory(engine)


@dataclass
class Ran:
    code: int
    out: str
    err: str


class Cli:
    """The real command line, run in this process."""

    def __init__(self, capsys, monkeypatch):
        self._capsys = capsys
        self._monkeypatch = monkeypatch

    def __call__(self, *words, stdin=b"", code=0):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        self._capsys.readouterr()
        ran = Ran(main([str(word) for word in words]), *self._capsys.readouterr())
        assert "An unexpected" not in ran.out + ran.err, ran
        assert code in (None, ran.code), ran
        return ran

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).out)


@pytest.fixture
def cli(repo, capsys, monkeypatch):
    return Cli(capsys, monkeypatch)


@pytest.fixture(scope="session")
def shared_data():
    """Sample files and evaluation sets that are kept beside the repository, not in it."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the sample data is not beside this checkout")
    return folder


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def review(engine, monkeypatch):
    """Opens the screen, at 80 by 24 unless told otherwise. A bug raises, and is not a message."""
    monkeypatch.setenv("PI_MEMORY_DEBUG", "1")

    @asynccontextmanager
    async def opened(size=(80, 24)):
        async with ReviewApp(engine).run_test(size=size) as pilot:
            screen = Driver(pilot)
            await screen.press()
            yield screen

    return opened


@pytest.fixture
def pi(repo, monkeypatch):
    monkeypatch.setattr("pi_memory.hosts.pi.bridge._apart", lambda job: job())
    extension = Extension()
    extension.bridge.on_start("talk", None, None, again=False)
    return extension

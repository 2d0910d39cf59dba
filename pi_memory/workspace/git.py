"""What git knows about a folder. Outside a repository, the answers are empty."""

import copy
import os
import re
import stat
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Self

from pi_memory.model.errors import PiMemoryError
from pi_memory.model.values import encodable

_TIMEOUT_SECONDS = 10
# Well within a hook's deadline, so that its log names git as the cause.
_QUICK_SECONDS = 5
_HISTORY_SECONDS = 120
_COMPLAINT_CHARS = 300
# A git hook sets these for its own repository, which need not be the one asked about.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_FINDS_GIT = ("PATH", "HOME", "XDG_CONFIG_HOME")
_REMOTE = re.compile(
    r"(?:[a-z][a-z0-9+.-]*://)?(?:[^/]*@)?([^/:@]+)(?::\d+(?=/))?[:/]+(.+)", re.IGNORECASE
)


class GitFailed(PiMemoryError):
    """Git gave no answer about a checkout, so there is no telling which project it is."""

    code = "git_failed"


def git(folder: Path, *arguments: str) -> str:
    """The output of a git command, or nothing if it fails."""
    try:
        found = _answer(folder, *arguments, seconds=_TIMEOUT_SECONDS)
    except GitFailed:
        return ""
    return found.encode(errors="surrogateescape").decode(errors="replace")


def git_bytes(folder: Path, *arguments: str, given: str) -> bytes:
    """The same, unchanged, for a command that reads what it is `given`."""
    try:
        return _output(folder, arguments, _TIMEOUT_SECONDS, os.fsencode(given))
    except GitFailed:
        return b""


def _answer(folder: Path, *arguments: str, seconds: float | None = None) -> str:
    return _output(folder, arguments, seconds).decode(errors="surrogateescape").strip()


def _output(
    folder: Path, arguments: Sequence[str], seconds: float | None, given: bytes = b""
) -> bytes:
    """Exit code 1 with no complaint is git's way of saying that it found nothing."""
    seconds = seconds or _QUICK_SECONDS
    settings = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    try:
        done = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments],
            input=given,
            capture_output=True,
            timeout=seconds,
            env=settings | {"LC_ALL": "C"},
            check=False,
        )
    except OSError as error:
        cause = f"git could not be run ({error.strerror}). Install it, or put it on the PATH."
    except subprocess.TimeoutExpired:
        cause = f"git did not answer in {seconds:g} seconds. Check that `git status` works there."
    else:
        if done.returncode == 0:
            return done.stdout
        if done.returncode == 1 and not done.stderr:
            return b""
        said = " ".join(done.stderr.decode(errors="replace").split())[:_COMPLAINT_CHARS]
        cause = f"Get `git status` to work there. git says: {said or f'exit {done.returncode}'}"
    raise GitFailed(f"The project of {encodable(folder)} is not known. {cause}")


def _settled(folder: Path, *arguments: str, files: Sequence[Path]) -> str:
    """An answer that rests on these files alone. Git is asked again once one of them changes."""
    told = [it for it in os.environ.items() if it[0].startswith("GIT_") or it[0] in _FINDS_GIT]
    return _answer_while((*map(_state_of, files), *told), folder, *arguments)


@lru_cache(maxsize=64)
def _answer_while(_unchanged: object, folder: Path, *arguments: str) -> str:
    return _answer(folder, *arguments)


def _state_of(path: Path) -> tuple[int, ...]:
    """A folder's times are left out: every `git status` changes them."""
    try:
        it = path.stat()
    except OSError:
        return ()
    changed = () if stat.S_ISDIR(it.st_mode) else (it.st_ctime_ns, it.st_size)
    return (it.st_dev, it.st_ino, it.st_mode, it.st_uid, *changed)


def normalise_remote(url: str) -> str | None:
    """`host/owner/name` whatever the protocol, without credentials. None for a local path."""
    local = url.startswith(("/", ".", "~", "file:")) or re.match(r"[A-Za-z]:[\\/]", url)
    if local or ":" not in url or not (parts := _REMOTE.fullmatch(url.strip())):
        return None
    path = parts[2].split("?")[0].rstrip("/").removesuffix(".git")
    return encodable(f"{parts[1]}/{path}".lower())


def top_of(folder: Path) -> Path | None:
    """The nearest folder, from this one up, that has a `.git`. It does not run git."""
    return next((it for it in (folder, *folder.parents) if os.path.lexists(it / ".git")), None)


class Checkout:
    """The working tree that holds a folder, or the folder itself outside git."""

    def __init__(self, cwd: Path) -> None:
        self.cwd = cwd.resolve()
        facts = _facts(self.cwd)
        self.is_git = bool(facts)
        self.root = Path(facts[0]).resolve() if facts else self.cwd
        self._head = Path(facts[1]) / "HEAD" if facts else None
        self._shared = Path(facts[2]).resolve() if facts else self.root
        self.is_shallow = bool(facts) and facts[3] == "true"
        # Linked worktrees answer with the main one, so that they are one project from the start.
        self.path = self._shared.parent if self._shared.name == ".git" else self.root
        self._commits: dict[str, bool] = {}
        self._others: dict[Path, Checkout | None] = {}

    def entered_at(self, cwd: Path) -> Self:
        """This checkout, for someone who stands in another folder."""
        entered = copy.copy(self)
        entered.cwd = cwd
        return entered

    def other(self, folder: Path) -> "Checkout | None":
        """The checkout at another folder, asked about once. None if it is gone or git fails."""
        if folder not in self._others:
            self._others[folder] = None
            with suppress(GitFailed):
                self._others[folder] = Checkout(folder) if os.path.isdir(folder) else None  # noqa: PTH112
        return self._others[folder]

    @cached_property
    def stamp(self) -> str:
        """Tells this clone from any other, even one at its path. Worktrees and a move keep it."""
        # Git makes these with the repository. Inode numbers alone are soon used again.
        for name in ("description", "objects/info", "objects") if self.is_git else ():
            with suppress(OSError):
                made = (self._shared / name).stat()
                return f"{made.st_ino}-{made.st_mtime_ns}"
        return ""

    @cached_property
    def superproject(self) -> "Checkout | None":
        """The checkout that this one is a submodule of."""
        if not (self.is_git and self.path == self.root and top_of(self.root.parent)):
            return None
        above = git(self.root, "rev-parse", "--show-superproject-working-tree")
        return Checkout(Path(above)) if above else None

    @cached_property
    def remote(self) -> str | None:
        return normalise_remote(self._origin)

    @cached_property
    def address(self) -> str | None:
        """The remote, or the path of a bare repository that serves as one."""
        return self._address(self._origin)

    @property
    def upstream(self) -> str | None:
        return self._address(self._urls.get("remote.upstream.url", ""))

    @cached_property
    def cloned_from(self) -> str:
        """The URL or path in the first entry of the reflog, for as long as git keeps that."""
        with suppress(OSError), (self._shared / "logs" / "HEAD").open("rb") as log:
            return os.fsdecode(log.readline()).partition("\tclone: from ")[2].strip()
        return ""

    @property
    def first_address(self) -> str | None:
        return self._address(self.cloned_from)

    @property
    def source(self) -> "str | Checkout | None":
        """What it was cloned from: an address, or another checkout on this machine."""
        url = self._origin or self.cloned_from
        return self._address(url) or (self.other(self._local(url)) if url else None)

    @cached_property
    def oldest_commit(self) -> str | None:
        """The first commit, or the one at which a shallow clone was cut off."""
        if not self.is_git:
            return None
        walk = ("rev-list", "--ignore-missing", "--first-parent", "--max-parents=0", "HEAD", "--")
        return _answer(self.root, *walk, seconds=_HISTORY_SECONDS) or None

    @property
    def root_commit(self) -> str | None:
        return None if self.is_shallow else self.oldest_commit

    @property
    def branch(self) -> str | None:
        """Read afresh each time, since a conversation outlives a `git switch`."""
        if self._head is None:
            return None
        try:
            head = self._head.read_text(encoding="utf-8", errors="replace").strip()
        except OSError:
            return None
        if head.endswith("/.invalid"):  # the reftable format keeps HEAD elsewhere
            return git(self.root, "symbolic-ref", "--short", "HEAD") or None
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else None

    def has_commit(self, commit: str) -> bool:
        if commit not in self._commits:
            # Unlike `cat-file`, this makes no partial clone fetch what it lacks.
            walk = ("rev-list", "--ignore-missing", "--missing=allow-any", "--no-walk")
            asked = self.is_git and commit.isalnum()
            self._commits[commit] = bool(asked and _answer(self.root, *walk, commit, "--"))
        return self._commits[commit]

    @cached_property
    def _urls(self) -> dict[str, str]:
        if not self.is_git:
            return {}
        asked = ("config", "--get-regexp", r"^remote\..*\.url$")
        lines = _settled(self.root, *asked, files=_settings_of(self.root)).split("\n")
        return dict(line.split(" ", 1) for line in lines if " " in line)

    @property
    def _origin(self) -> str:
        return self._urls.get("remote.origin.url") or next(iter(self._urls.values()), "")

    def _address(self, url: str) -> str | None:
        if (remote := normalise_remote(url)) or not url:
            return remote
        folder = self._local(url)
        bare = folder.suffix == ".git" or os.path.isfile(folder / "HEAD")  # noqa: PTH113
        return encodable(f"/{folder.as_posix().lstrip('/')}".removesuffix(".git")) if bare else None

    def _local(self, url: str) -> Path:
        folder = Path(os.path.realpath(self.path / url.removeprefix("file://")))
        return folder.parent if folder.name == ".git" else folder


def _facts(cwd: Path) -> list[str]:
    """The root, git's own folder, the one that worktrees share, and whether it is shallow."""
    if (top := top_of(cwd)) is None:
        return []
    asked = top if cwd.is_relative_to(top / ".git") else cwd
    try:
        facts = _settled(
            asked,
            *("rev-parse", "--show-toplevel", "--absolute-git-dir"),
            *("--git-common-dir", "--is-shallow-repository"),
            files=[asked, *_settings_of(top)],
        ).split("\n")
    except GitFailed as failure:
        # Not every `.git` makes a working tree: it may be a bare repository, or a stray folder.
        bare = "must be run in a work tree" in str(failure)
        passed_over = "not a git repository (or any" in str(failure)
        fenced = "GIT_CEILING_DIRECTORIES" in os.environ or "mount point" in str(failure)
        is_repository = os.path.lexists(top / ".git" / "objects")
        if bare or (passed_over and (not is_repository or (fenced and asked != top))):
            return []
        raise
    if len(facts) != 4:
        raise GitFailed(f"git's answer about {encodable(cwd)} is not understood. Update git.")
    return [*facts[:2], str(asked / facts[2]), facts[3]]


def _settings_of(top: Path) -> list[Path]:
    """The files that say what repository a working tree belongs to, and where that came from."""
    own = shared = top / ".git"
    # In a linked worktree or a submodule, `.git` is a file that names the folder.
    with suppress(OSError):
        own = shared = top / os.fsdecode(own.read_bytes()).removeprefix("gitdir:").strip()
        shared = own / os.fsdecode((own / "commondir").read_bytes()).strip()
    files = (own / "HEAD", own / "config.worktree", shared / "config", shared / "shallow")
    users = (Path(os.path.expanduser(it)) for it in ("~/.gitconfig", "~/.config/git/config"))  # noqa: PTH111
    return [top / ".git", shared / "objects", *files, *users]


def ignored(root: Path, paths: Sequence[str]) -> set[str]:
    """Those of the paths that git ignores."""
    if not paths:
        return set()
    listed = git(root, "-c", "core.quotePath=false", "check-ignore", "--", *paths)
    return set(listed.split("\n")) - {""}

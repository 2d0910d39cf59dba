"""What Claude Code loads: CLAUDE.md or else AGENTS.md, its rule folders, and their includes."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from pi_memory.exchange.instructions.loaded.disk import FILES, read, under, upwards
from pi_memory.exchange.transcripts.claude_instructions import has_answered, recorded
from pi_memory.exchange.transcripts.lines import text_at, value_at
from pi_memory.exchange.transcripts.tail import Tail
from pi_memory.model.recall import Loaded
from pi_memory.text.instructions.front_matter import front_matter
from pi_memory.workspace.host_folders import host_folder
from pi_memory.workspace.paths import matches
from pi_memory.workspace.rule_files import is_prose

FORK = "fork"

_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
_FALLBACKS = ("AGENTS.md", ".claude/AGENTS.md")
# The built-in subagents that get the files. Explore and Plan do not.
_INSTRUCTED = ("general-purpose", "claude", "statusline-setup")
_INCLUDE_DEPTH = 4
# Code and comments are matched so that they are passed over.
_INCLUDE = re.compile(
    r"(?ms)^[ \t>]*(?P<fence>```|~~~).*?(?:^[ \t>]*(?P=fence)|\Z)|<!--.*?(?:-->|\Z)|`[^`\n]*`"
    r"|^(?: {4}|\t)[^\n]*|(?<!\S)@(?P<path>[\w~./-]{1,300})(?![^\s#])"
)
_OFF = ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "CLAUDE_CODE_SIMPLE")


def files(cwd: Path, tail: Tail | None, subagent_type: str) -> Iterable[Loaded | None]:
    # A hook's `cwd` follows the agent's `cd`, which loads nothing.
    start = Path(os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or cwd))
    # A fork goes on from all that the conversation has.
    subagent_type = "" if subagent_type == FORK else subagent_type
    if subagent_type and not _is_instructed(subagent_type, start):
        return ()
    if tail and (found := recorded(tail, nested=not subagent_type)) is not None:
        return found
    if any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in _OFF):
        return ()
    return _Start(start, tail.began if tail and has_answered(tail) else None).files()


def _is_instructed(subagent_type: str, start: Path) -> bool:
    for folder in (*(it / ".claude" for it in upwards(start)), host_folder("claude-code")):
        for file in under(folder / "agents", ".md"):
            fields = front_matter(file.text).fields
            if fields.get("name", "").strip(" \n\"'") == subagent_type:
                return fields.get("omitclaudemd", "false").strip() == "false"
    return subagent_type in _INSTRUCTED


class _Start:
    """What it loads on starting in a folder, less the files that changed after `before`."""

    def __init__(self, folder: Path, before: float | None) -> None:
        self._folder = folder
        self._before = before
        self._home = host_folder("claude-code")
        self._above = upwards(folder)[::-1]
        self._seen: set[Path] = set()
        places = [self._home, *(it / ".claude" for it in self._above)]
        names = ("settings.json", "settings.local.json")
        settings = [_json(place / name) for place in places for name in names]
        lists = (value_at(it, "claudeMdExcludes") for it in settings)
        self._excluded = tuple(str(glob) for it in lists if isinstance(it, list) for glob in it)
        option = ("pluginConfigs", "agents-md@builtin", "options", "instructionFiles")
        self._modes = {text_at(it, *option) for it in settings}

    def files(self) -> Iterator[Loaded]:
        if "managed-only" in self._modes:
            return
        own = [read(self._home / "CLAUDE.md", self._before), *self._rules(self._home)]
        for file in own:
            yield from self._with_includes(file, anywhere=True)
        names = self._names()
        for folder in self._above:
            # The user's own folder is no project's, though it lies above most of them.
            paths = (folder / name for name in names if (folder / name).parent != self._home)
            named = [read(path, self._before) for path in paths]
            inside = (it for it in self._rules(folder / ".claude") if _lies_in(it.path, folder))
            for file in (*named, *inside):
                yield from self._with_includes(file, anywhere=False)

    def _names(self) -> tuple[str, ...]:
        paths = (it / name for it in (self._folder, *self._folder.parents) for name in _NAMES)
        of_project = (path for path in paths if path.parent != self._home)
        has_own = any(os.path.isfile(it) and it.stat().st_size for it in of_project)  # noqa: PTH113
        return _NAMES if has_own or "claude-md" in self._modes else _FALLBACKS

    def _rules(self, folder: Path) -> Iterator[Loaded]:
        """One with `paths` waits until the agent reads such a file."""
        for file in under(folder / "rules", ".md", self._before):
            if front_matter(file.text).fields.get("paths", "").strip(" \n\"'[]-") in ("", "**"):
                yield file

    def _with_includes(
        self, file: Loaded | None, *, anywhere: bool, depth: int = 0
    ) -> Iterator[Loaded]:
        if not file or (real := Path(os.path.realpath(file.path))) in self._seen:
            return
        self._seen.add(real)
        if self._excluded and matches(self._excluded, [file.path, str(real)]):
            return
        yield file
        found = _INCLUDE.finditer(file.text) if depth < _INCLUDE_DEPTH and "@" in file.text else ()
        for name in [it["path"].rstrip(".") for it in found if it["path"]][:FILES]:
            path = Path(os.path.normpath(real.parent / os.path.expanduser(name)))  # noqa: PTH111
            if is_prose(path) and (anywhere or _lies_in(path, self._folder) or self._is_approved):
                included = read(path, self._before)
                yield from self._with_includes(included, anywhere=anywhere, depth=depth + 1)

    @cached_property
    def _is_approved(self) -> bool:
        """Whether the person has let this project include files from outside the folder."""
        home = self._home if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
        roots = (it for it in reversed(self._above) if os.path.exists(it / ".git"))  # noqa: PTH110
        project = value_at(
            _json(home / ".claude.json"), "projects", next(roots, self._folder).as_posix()
        )
        return value_at(project, "hasClaudeMdExternalIncludesApproved") is True


def _lies_in(path: str | Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(folder)


def _json(path: Path) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(file.text) if (file := read(path)) else None
    return None

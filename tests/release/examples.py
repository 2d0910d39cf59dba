"""Reads the examples of the manual, and sets the scene in which they run.

In a `console` block, `$` starts a command, `you>` a prompt that is typed to the agent, and `agent>`
a command that the agent tries to run. The lines below each are what the person then sees, wrapped
in any way. A line of `...` stands for any lines.
"""

import json
import re
import shutil
from pathlib import Path

from tests.support.past_calls import claude_calls, in_claude
from tests.support.transcripts import at, claude

ID = r"\b(?:mem|cap|patch|inq|prj|ev|tomb|turn)_[0-9a-f]{12,16}\b"
# What differs between runs or machines: dates, times, the user's home, estimates and scores.
VARYING = (
    r"\d{4}-\d\d-\d\d(?: \d\d:\d\d(?::\d\d)?)?",
    r"(?:/[^/\s]+)+?(?=/\.(?:claude|local))",
    r"[\d,]+(?= (?:of \d+ )?tokens)",
    r"-?\d\.\d\d",
)
PAST = {
    "3f2a9c1e": ("Fix the rounding bug in checkout. failing test first please", "Fixed."),
    "8b41d07a": ("where is the failing test?", "I have added it."),
    "c95e62f3": (
        "Why is the Redis cache still here?",
        "We dropped the Redis cache because it served stale prices. I will remove the client.",
    ),
}
FINDING = {
    "statement": "Write a failing test before the fix.",
    "quotes": ["failing test first please", "where is the failing test?"],
}


def fenced(text, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def steps(text):
    """Who acts, what they type, and what is shown then."""
    actor = r"^(?:\$|you>|agent>) "
    step = rf"({actor})(.*?)\n(.*?)(?={actor}|\Z)"
    found = re.findall(step, "".join(fenced(text, "console")), re.MULTILINE | re.DOTALL)
    return [(who.strip(), typed, shown) for who, typed, shown in found]


def ids_if_alike(shown, said):
    """Each id that is shown with the real one in its place, or None if the outputs differ."""

    def steady(text):
        return re.sub("|".join(VARYING), "~", " ".join(text.split()))

    parts = (re.escape(steady(part)) for part in re.split(r"(?m)^ *\.\.\.$", shown))
    found = re.fullmatch(re.sub(ID, lambda _: f"({ID})", ".*?".join(parts)), steady(said))
    return found and list(zip(re.findall(ID, shown), found.groups(), strict=True))


def set_scene(repo, monkeypatch):
    """A user of Claude Code with three past conversations, whose model always gives one reply."""
    for week, (name, texts) in enumerate(PAST.items()):
        in_claude(claude(*texts, cwd=str(repo), sessionId=name, timestamp=at(week * 7 * 86400)))
    in_claude(claude_calls(repo, "git status", "git reset --hard HEAD~1", name="e07d5b19"))
    programs = Path.home() / "bin"
    programs.mkdir()
    for name in ("git", "cat"):
        (programs / name).symlink_to(shutil.which(name))
    reply = json.dumps({"findings": [FINDING]})
    (programs / "claude").write_text(f"#!/bin/sh\ncat >/dev/null\necho '{reply}'\n")
    (programs / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.delenv("PI_MEMORY_HOME")

"""Input far past a limit is refused by name, in a process that could not hold it."""

import json
import subprocess
import sys

import pytest

GIGABYTE = 2**30

# The cap counts from what the program needs to start, which differs between machines.
CAPPED = """
import resource, sys
from pi_memory import cli
from pi_memory.memory import open_engine

cli.catalogue().all()
with open_engine() as engine:
    engine.embedding.usable
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 400 * 2**20,) * 2)
with open(sys.argv[1]) as sys.stdin:
    for command in sys.argv[2:]:
        sys.stdin.seek(0)
        cli.main([*command.split(), "--json"])
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap is set through /proc")


def capped(stdin, *commands):
    program = [sys.executable, "-c", CAPPED, stdin, *commands]
    ran = subprocess.run(program, capture_output=True, text=True, check=True)
    return dict(zip(commands, map(json.loads, ran.stdout.splitlines()), strict=True))


def test_an_enormous_input_is_refused_without_being_read(repo, home):
    for name in ("huge.md", "huge.json", "huge.jsonl", "huge.xml"):
        with (repo / name).open("wb") as file:
            file.write(b'{"text": "')
            file.truncate(4 * GIGABYTE)
    results = capped(
        repo / "huge.md",
        *(f"{command} -" for command in ("remember", "write", "worth", "search", "context")),
        "import instructions huge.md",
        "import bundle huge.json",
        "import transcript huge.jsonl",
        "evidence add-codebase-analysis huge.xml",
    )
    for command, result in results.items():
        assert "limit" in json.dumps(result), command


def test_deep_nesting_is_refused(repo):
    depth = 200_000
    (repo / "deep.json").write_text("[" * depth + "]" * depth)
    (repo / "deep.jsonl").write_text('{"a":' * depth + "1" + "}" * depth + "\n")
    (repo / "deep.xml").write_text("<testsuite>" * depth + "</testsuite>" * depth)
    (repo / "deep.md").write_text(">" * depth + " Use pnpm.\n")
    results = capped(
        repo / "deep.md",
        "import bundle deep.json",
        "import transcript deep.jsonl",
        "import instructions deep.md",
        "evidence add-codebase-analysis deep.json",
        "evidence add-codebase-analysis deep.xml",
    )
    for command, result in results.items():
        assert result["error"]["code"] in ("bad_input", "too_large"), command
        assert "not enough memory" not in result["error"]["message"], command


def test_input_just_under_a_limit_is_served_within_the_cap(repo, memory):
    memory.remember("Use pnpm to install packages.")
    (prompt := repo / "prompt.txt").write_text(
        "".join(f"  at handler{n} (src/app/file{n}.ts:{n})\n" for n in range(22_000))[:990_000]
    )
    assert "error" not in json.dumps([*map(list, capped(prompt, "context -", "xray -").values())])

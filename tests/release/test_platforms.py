"""The markers in pyproject.toml, and the product without the packages that they leave out."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.release.platforms import PLATFORMS, PYTHONS, Platform, recall, required

MANUAL = (Path(__file__).parents[2] / "docs/reference/platforms.md").read_text()
RULE, PURGED = "Use pnpm to install packages, never npm.", "Zebrafish deploys happen on Fridays."


def names(platform, python):
    return {it.name for it in required(platform, python)}


@pytest.mark.parametrize("name", PLATFORMS)
def test_the_manual_says_what_recall_each_platform_gets(name):
    cells = re.search(rf"^\| {name} \|(.*)\|$", MANUAL, re.MULTILINE)[1].split("|")
    for python, cell in zip(PYTHONS, cells, strict=True):
        assert cell.strip() in ("no", recall(PLATFORMS[name], python))


@pytest.mark.parametrize(
    ("name", "python", "drivers"),
    [
        ("Linux x64", "3.15", {"pysqlite3"}),
        ("Windows x64", "3.11", {"pysqlite3"}),
        ("macOS 15 arm64", "3.14", {"pysqlite3"}),
        ("macOS 15 Intel", "3.14", {"sqlean.py"}),
        ("Linux arm64", "3.11", {"sqlean.py"}),
        ("Linux arm64", "3.15", set()),
        ("Windows arm64", "3.13", set()),
    ],
)
def test_a_platform_gets_the_sqlite_that_has_a_wheel_for_it(name, python, drivers):
    assert names(PLATFORMS[name], python) & {"pysqlite3", "sqlean.py"} == drivers


def test_an_unknown_platform_is_asked_for_nothing_that_it_can_do_without():
    optional = {"pysqlite3", "sqlean.py", "sqlite-vec", "onnxruntime"}
    assert not names(Platform("freebsd14", "amd64", "14.2-RELEASE", ""), "3.12") & optional


@pytest.mark.parametrize("absent", [["onnxruntime"], ["pysqlite3", "sqlean", "sqlite_vec"]])
def test_without_a_package_that_is_left_out_recall_is_by_keyword(repo, home, absent):
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({absent})); "
        "from pi_memory.cli import main; sys.exit(main(sys.argv[1:]))"
    )

    def run(*words, stdin=""):
        command = [sys.executable, "-c", program, *words]
        return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)

    run("remember", RULE)
    run("remember", PURGED)
    prompt = json.dumps({"session_id": "one", "cwd": str(repo), "prompt": "install with npm"})
    assert RULE in run("hook", "claude-code", "UserPromptSubmit", stdin=prompt).stdout
    run("forget", "--matching", "Zebrafish", "--purge", "--yes")
    assert not any(b"ebrafish" in it.read_bytes() for it in home.rglob("*") if it.is_file())
    checks = json.loads(run("doctor", "--json").stdout)["checks"]
    notes = {it["name"]: it["detail"] for it in checks if it["warning"] and it["name"] != "hosts"}
    assert list(notes) == ["model"]
    assert absent[-1].replace("_", "-") in notes["model"]


def test_a_sqlite_that_is_too_old_is_named(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "pysqlite3.dbapi2", None)
    monkeypatch.setitem(sys.modules, "sqlean.dbapi2", None)
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    assert "needs 3.35 or later" in " ".join(cli("remember", RULE, code=1).err.split())

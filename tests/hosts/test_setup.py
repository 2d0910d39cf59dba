import json
import os
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from pi_memory.hosts.setup.extension import extension_is_outdated
from pi_memory.hosts.setup.launch import windows_line
from pi_memory.hosts.setup.plans import Host
from pi_memory.hosts.setup.written import is_outdated, written
from pi_memory.model.errors import ModelUnavailable
from tests.support.agents import BRITISH

THEIR_HOOK = {"hooks": [{"type": "command", "command": "./notify.sh"}]}
THEIR_SERVER = {"mcpServers": {"docs": {"command": "docs-server"}}}
SETTINGS = {
    "pi": {".pi/agent/settings.json": {"theme": "dark", "packages": ["npm:other"]}},
    "claude-code": {
        ".claude/settings.json": {"autoMemoryEnabled": True, "hooks": {"Stop": [THEIR_HOOK]}},
        ".claude.json": {"projects": {"/ü": {}}, **THEIR_SERVER},
    },
    "codex": {
        ".codex/hooks.json": {"hooks": {"Stop": [THEIR_HOOK]}},
        ".codex/config.toml": '# Mine.\nmodel = "x"  # fast\n\n[mcp_servers.docs]\ncommand = "d"\n',
    },
    "cursor": {
        ".cursor/hooks.json": {"version": 1, "hooks": {"stop": [{"command": "./notify.sh"}]}},
        ".cursor/mcp.json": THEIR_SERVER,
    },
    "copilot": {".copilot/mcp-config.json": THEIR_SERVER},
}


def save(files):
    for name, content in files.items():
        path = Path.home() / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = json.dumps(content, indent=4, ensure_ascii=False) + "\n"
        path.write_bytes(content.encode())


def saved():
    files = (path for path in Path.home().rglob("*") if path.is_file())
    return {str(path.relative_to(Path.home())): path.read_bytes() for path in files}


@pytest.mark.parametrize("host", SETTINGS)
def test_setup_adds_its_own_entries_once_and_takes_them_out_again(cli, host):
    save(SETTINGS[host])
    before = saved()
    planned = cli.json("setup", host, "--dry-run")["files"]
    assert saved() == before

    result = cli.json("setup", host)
    assert result["files"] == planned
    assert result["next_step"]
    assert "are stored" in result["notes"][0]
    after = saved()
    assert all(b"pi-memory" in after[name] for name in SETTINGS[host])
    assert cli.json("setup", host)["files"] == []
    assert saved() == after

    cli("setup", host, "--remove")
    assert saved() == before


@pytest.mark.parametrize("host", SETTINGS)
def test_removal_leaves_no_file_that_setup_made(cli, host):
    cli("setup", host)
    cli("setup", host, "--remove")
    assert saved() == {}


@pytest.mark.parametrize(
    ("host", "name", "text"),
    [
        ("pi", ".pi/agent/settings.json", '{"packages": {}}'),
        ("claude-code", ".claude/settings.json", '{"hooks": {},}'),
        ("claude-code", ".claude.json", "[]"),
        ("codex", ".codex/config.toml", "model = "),
        ("cursor", ".cursor/hooks.json", '{"hooks": {"stop": "x"}}'),
    ],
)
def test_a_file_that_is_not_understood_stops_every_change(cli, host, name, text):
    save({name: text})
    assert name in cli("setup", host, code=1).err
    assert saved() == {name: text.encode()}


def test_a_linked_file_with_a_bom_and_crlf_stays_a_link_with_crlf(cli):
    save({"dotfiles/claude.json": '\ufeff{\r\n\t"model": "x"\r\n}\r\n', ".claude/keep": ""})
    link = Path.home() / ".claude" / "settings.json"
    link.symlink_to(Path.home() / "dotfiles" / "claude.json")
    link.chmod(0o640)
    cli("setup", "claude-code")
    assert (link.is_symlink(), link.stat().st_mode & 0o777) == (True, 0o640)
    assert link.read_bytes().startswith(b'{\r\n\t"model": "x",\r\n\t"hooks"')


def test_the_hook_that_setup_wrote_finds_the_store_with_no_help_from_the_shell(
    cli, tmp_path, monkeypatch
):
    monkeypatch.setenv("PI_MEMORY_HOME", str(tmp_path / "my memory's home"))
    cli("remember", BRITISH, "--pin")
    cli("setup", "codex")
    server = tomllib.loads(saved()[".codex/config.toml"].decode())["mcp_servers"]["pi-memory"]
    assert server["env"]["PI_MEMORY_HOME"] == os.environ["PI_MEMORY_HOME"]

    (group,) = json.loads(saved()[".codex/hooks.json"])["hooks"]["SessionStart"]
    words = shlex.split(group["hooks"][0]["command"])
    assert Path(words[0]).is_absolute()
    monkeypatch.delenv("PI_MEMORY_HOME")
    assert BRITISH in cli(*words[words.index("hook") :], stdin="{}").out


def test_the_entries_of_an_installation_that_moved_are_replaced_where_they_stand(cli):
    old = {"hooks": [{"type": "command", "command": "/old/bin/pi-memory hook codex Stop"}]}
    save({".codex/hooks.json": {"hooks": {"Stop": [old, THEIR_HOOK]}}})
    cli("setup", "codex")
    ours, theirs = json.loads(saved()[".codex/hooks.json"])["hooks"]["Stop"]
    assert ("/old/" in json.dumps(ours), theirs) == (False, THEIR_HOOK)


def test_an_extension_from_another_version_is_noticed_and_renewed(cli):
    cli("setup", "pi")
    save({".pi/agent/pi-memory-extension/index.ts": "// older"})
    assert extension_is_outdated()
    cli("setup", "pi")
    assert not extension_is_outdated()


def test_setup_goes_through_when_the_model_cannot_be_fetched(cli, tmp_path, monkeypatch):
    def offline(name):
        raise ModelUnavailable(f"The model {name} could not be downloaded.")

    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    monkeypatch.setattr("pi_memory.text.embedder._download", offline)
    result = cli.json("setup", "cursor")
    assert len(result["files"]) == 2
    assert "pi-memory reindex" in result["warnings"][0]


def test_codex_passes_on_the_hindsight_key_and_the_users_own_variables(cli):
    save({".codex/config.toml": '[mcp_servers.pi-memory]\nenv_vars = ["TEAM_KEY"]\n'})
    cli("setup", "codex")
    server = tomllib.loads(saved()[".codex/config.toml"].decode())["mcp_servers"]["pi-memory"]
    assert {"TEAM_KEY", "HINDSIGHT_API_KEY", "PI_MEMORY_MODE"} <= set(server["env_vars"])


@pytest.mark.parametrize("host", ["codex", "cursor"])
def test_a_time_out_that_the_user_raised_stays(cli, host):
    cli("setup", host)
    name = f".{host}/hooks.json"
    save({name: saved()[name].decode().replace('"timeout": 15', '"timeout": 60')})
    assert cli.json("setup", host)["files"] == []


def test_setup_says_that_it_records_no_profile(cli):
    assert cli.json("setup", "cursor")["warnings"] == []
    assert "PI_MEMORY_PROFILE" in cli("setup", "cursor", "--profile", "work").out


@pytest.mark.parametrize("host", list(Host))
def test_entries_are_read_as_they_stand_and_compared_with_what_setup_writes(cli, host):
    save(SETTINGS[host])
    assert (written(host), is_outdated(host)) == (([], None), False)
    cli("setup", host)
    hooks, server = written(host)
    assert (bool(hooks), server.shell, is_outdated(host)) == (host != "pi", False, False)
    assert all(it.event in f"{it.command} {it.args}" for it in hooks)

    server.file.write_text(server.file.read_text().replace(server.command, "/gone/pi-memory"))
    assert (written(host).server.command, is_outdated(host)) == ("/gone/pi-memory", True)


@pytest.mark.parametrize("name", ["jo", "Jo Doe", "O'Brien (x86) & co", "a$b `c' d", "Zoë;#~"])
def test_a_line_for_windows_reaches_the_program_through_bash(tmp_path, name):
    (program := tmp_path / name / "pi-memory.exe").parent.mkdir()
    program.write_text('#!/bin/sh\nprintf "%s|" "$@"')
    program.chmod(0o755)
    line = windows_line([str(program).replace("/", "\\"), "hook", f"--env=HF_HOME=C:\\{name}"])
    ran = subprocess.check_output(["bash", "-c", line], text=True)
    assert ran == f"hook|--env=HF_HOME=C:/{name}|"
    # PowerShell would take a word that opens with a quote for text, and run nothing.
    assert line.startswith("/")


@pytest.mark.parametrize(
    "program",
    [
        "/old/bin/pi-memory",
        "'/Users/Jo Doe/bin/pi-memory'",
        "/usr/bin/python3 -P -m pi_memory",
        r"C:\Users\jo\.local\bin\pi-memory.exe",
        r'"C:\Users\Jo Doe\bin\pi-memory.exe"',
        windows_line([r"C:\Users\Jo Doe\bin\pi-memory.exe"]),
    ],
)
def test_earlier_entries_give_way_to_one_hook_for_a_tool_call(cli, program):
    def entry(event):
        handler = {"type": "command", "command": f"{program} hook claude-code {event}"}
        return {"matcher": "Bash|Read", "hooks": [handler]}

    hooks = {event: [entry(event)] for event in ("PostToolUse", "PostToolUseFailure", "Stop")}
    save(earlier := {".claude/settings.json": {"hooks": hooks}})
    cli("setup", "claude-code")
    now = json.loads(saved()[".claude/settings.json"])["hooks"]
    assert {len(entries) for entries in now.values()} == {1}
    matchers = {event: it["matcher"].split("|") for event, (it,) in now.items() if "matcher" in it}
    assert [event for event, tools in matchers.items() if {"Bash", "Read"} & set(tools)] == [
        "PreToolUse"
    ]
    save(earlier)
    cli("setup", "claude-code", "--remove")
    assert saved() == {}


@pytest.mark.parametrize("remove", [False, True])
def test_the_extension_leaves_the_folder_that_holds_another_programs_data(cli, remove):
    data = {".pi/agent/pi-memory/memory/L1.jsonl": "{}\n"}
    ours = ("package.json", "index.ts", "child.ts", "launch.json")
    save(data | {f".pi/agent/pi-memory/{name}": "{}" for name in ours})
    save({".pi/agent/settings.json": {"packages": ["./pi-memory", "npm:other"]}})
    assert extension_is_outdated()
    cli("setup", "pi", *["--remove"] * remove)
    assert [name for name in saved() if "/pi-memory/" in name] == list(data)
    packages = json.loads(saved()[".pi/agent/settings.json"])["packages"]
    assert packages == ["./pi-memory-extension", "npm:other"][remove:]
    assert not extension_is_outdated()


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """The only folder on PATH."""
    (folder := tmp_path / "programs").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    return folder


def test_a_bare_setup_connects_each_host_that_it_finds_and_takes_them_out_again(cli, programs):
    assert "pi-memory setup HOST" in cli("setup", code=1).err
    assert "not set up in any host" in cli("setup", "--remove").out
    (programs / "copilot").touch(0o755)
    save(SETTINGS["codex"])
    before = saved()
    planned = cli.json("setup", "--dry-run")
    assert (saved(), planned["not_found"]) == (before, ["pi", "claude-code", "cursor"])

    shown = cli("setup").out
    paths = (file["path"] for it in planned["hosts"] for file in it["files"])
    assert all(path in shown for path in paths if not path.endswith((".md", ".yaml")))
    assert "7 commands in" in shown
    assert (shown.count("are stored"), shown.count("Next, in ")) == (1, 2)
    assert [it["name"] for it in cli.json("status")["hosts"]] == ["codex", "copilot"]
    assert [it["host"] for it in cli.json("setup", "--remove")["hosts"]] == ["codex", "copilot"]
    assert saved() == before


def test_a_bare_setup_names_the_host_that_it_passes_over_and_connects_the_rest(cli, programs):
    save({".claude/settings.json": "{,", **SETTINGS["cursor"]})
    result = cli.json("setup", code=1)
    assert [it["host"] for it in result["hosts"]] == ["cursor"]
    (failed,) = result["failed"]
    assert (failed["host"], "settings.json" in failed["error"]) == ("claude-code", True)
    assert ".claude.json" not in saved()
    assert "claude-code was passed over" in cli("setup", code=1).out

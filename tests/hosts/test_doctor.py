"""What `doctor` says of the hosts, from entries that `setup` wrote and that then went wrong."""

import json
import subprocess
from pathlib import Path

import pytest

from pi_memory.hosts.checks.switches import codex_hashes
from pi_memory.hosts.setup import launch, plans
from pi_memory.hosts.setup.plans import Host
from pi_memory.hosts.setup.written import written
from tests.support.traces import plain_client


def findings(cli, host, code):
    checks = cli.json("doctor", code=code)["checks"]
    return " ".join(it["detail"] for it in checks if it["name"] == host)


def move(path, program):
    """Have the file's entries name another program."""
    ours = (launch.program()[0], launch.hook_program()[0])
    edit(path, next(it for it in ours if it in path.read_text()), program)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def trust_codex(**more):
    with plans.servers_file(Host.CODEX)[0].open("a") as settings:
        for key, digest in codex_hashes().items():
            settings.write(f'\n[hooks.state."{key}"]\ntrusted_hash = "{digest}"\n')
            settings.writelines(f"{name} = {value}\n" for name, value in more.items())


def test_with_no_host_connected_it_says_to_run_setup(cli):
    assert "Run `pi-memory setup`" in findings(cli, "hosts", code=0)
    (Path.home() / ".claude").mkdir()
    assert "Run `pi-memory setup claude-code`" in findings(cli, "hosts", code=1)
    assert cli.json("doctor", "--no-hosts")["ok"]
    cli("setup", "pi")
    assert not findings(cli, "hosts", code=0)


def test_what_setup_writes_passes_and_the_probes_store_nothing(cli, home):
    for host in Host:
        cli("setup", host)
    trust_codex()
    cli("doctor", "--no-hosts")

    def stored():
        db = plain_client(home)
        tables = ("conversations", "turns", "projects", "aliases", "candidates")
        return [db.execute(f"SELECT * FROM {table}").fetchall() for table in tables]

    before = stored()
    checks = cli.json("doctor")["checks"]
    assert {it["name"] for it in checks} >= set(Host)
    assert [it for it in checks if it["warning"]] == []
    assert stored() == before


@pytest.mark.parametrize("host", Host)
def test_a_program_that_is_gone_is_named_for_each_file_and_setup_mends_it(cli, host, tmp_path):
    cli("setup", host)
    hooks, server = written(host)
    files = {entry.file for entry in (*hooks, server)}
    for path in files:
        move(path, f"{tmp_path}/old/bin/pi-memory")
    said = findings(cli, host, code=1)
    assert said.count(f"{tmp_path}/old/bin/pi-memory, which is gone") == len(files)
    assert f"`pi-memory setup {host}`" in said
    cli("setup", host)
    cli("doctor")


def test_another_installation_is_named_and_is_not_run(cli, tmp_path):
    other = script(tmp_path / "other" / "pi-memory", f"touch {tmp_path}/ran")
    cli("setup", "cursor")
    for path in (plans.hooks_file(Host.CURSOR), plans.servers_file(Host.CURSOR)[0]):
        move(path, str(other))
    assert findings(cli, "cursor", code=1).count("is not this installation") == 2
    assert not (tmp_path / "ran").exists()


def test_no_command_of_the_users_is_run(cli, tmp_path):
    touch = f"touch {tmp_path}/ran"
    cli("setup", "cursor")
    path = plans.hooks_file(Host.CURSOR)
    settings = json.loads(path.read_text())
    settings["hooks"]["stop"].append({"command": touch})
    path.write_text(json.dumps(settings))
    cli("doctor")
    ours = settings["hooks"]["stop"][0]
    ours["command"] = f"{touch}; {ours['command']}"
    path.write_text(json.dumps(settings))
    assert "The stop hook" in findings(cli, "cursor", code=1)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("host", ["pi", "claude-code"])
def test_entries_for_another_store_are_a_fault(cli, host, home, tmp_path, monkeypatch):
    cli("setup", host)
    monkeypatch.setenv("PI_MEMORY_HOME", str(tmp_path / "second"))
    assert f"uses the store in {home}," in findings(cli, host, code=1)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("echo No module named x >&2; exit 1", "No module named x"),
        ("exec sleep 60", "no answer in"),
    ],
)
def test_a_hook_runs_in_its_hosts_shell_and_a_failure_is_told(
    cli, tmp_path, monkeypatch, body, said
):
    cli("setup", "codex")
    monkeypatch.setenv("SHELL", str(script(tmp_path / "shell", body)))
    if "sleep" in body:
        monkeypatch.setattr("pi_memory.hosts.checks.probe.SECONDS", 0.2)
    assert said in findings(cli, "codex", code=1)


def test_entries_from_before_an_upgrade_are_outdated(cli):
    cli("setup", "claude-code")
    cli("setup", "pi")
    path = plans.hooks_file(Host.CLAUDE_CODE)
    settings = json.loads(path.read_text())
    del settings["hooks"]["PreToolUse"]
    path.write_text(json.dumps(settings))
    (written(Host.PI).server.file.with_name("index.ts")).write_text("// version 1.0\n")
    assert f"would now change {path}." in findings(cli, "claude-code", code=1)
    assert "index.ts" in findings(cli, "pi", code=1)


def test_claude_codes_switch_is_read_with_the_projects_settings_first(cli, repo):
    cli("setup", "claude-code")
    edit(path := plans.hooks_file(Host.CLAUDE_CODE), '{\n  "', '{"disableAllHooks": true, "')
    assert f"`disableAllHooks` out of {path}" in findings(cli, "claude-code", code=1)
    (repo / ".claude").mkdir()
    (repo / ".claude" / "settings.local.json").write_text('{"disableAllHooks": false}')
    cli("doctor")


def test_copilots_switch_is_read_at_the_projects_root(cli, repo, monkeypatch):
    (repo / "src").mkdir()
    monkeypatch.chdir(repo / "src")
    cli("setup", "copilot")
    (path := repo / ".github" / "copilot" / "settings.json").parent.mkdir(parents=True)
    path.write_text('{"disableAllHooks": true}')
    assert f"`disableAllHooks` out of {path}" in findings(cli, "copilot", code=1)


def test_comments_count_only_where_copilot_allows_them(cli, repo):
    cli("setup", "copilot")
    edit(servers := plans.servers_file(Host.COPILOT)[0], '"mcpServers"', '// Mine\n"mcpServers"')
    (path := repo / ".github" / "copilot" / "settings.json").parent.mkdir(parents=True)
    path.write_text('// Ours\n{"disableAllHooks": true}')
    servers.with_name("settings.json").write_text('// Mine\n{"disabledMcpServers": ["pi-memory"],}')
    assert findings(cli, "copilot", code=1).startswith("The tools are off.")
    assert "would lose its comments" in cli("setup", "copilot", "--remove", code=None).err
    edit(plans.hooks_file(Host.COPILOT), '"hooks"', '// Mine\n"hooks"')
    faults = [it["name"] for it in cli.json("doctor", code=1)["checks"] if not it["ok"]]
    assert faults == ["copilot"]


def test_what_the_user_adds_to_a_hook_is_not_outdated_and_outlives_setup(cli):
    cli("setup", "copilot")
    settings = json.loads((path := plans.hooks_file(Host.COPILOT)).read_text())
    (hook,) = settings["hooks"]["Stop"]
    hook |= {"env": {"PI_MEMORY_PROFILE": "work"}, "timeoutSec": 60}
    hook["command"] = f"PI_MEMORY_TIMEOUT=30 NOTE='a b' {hook['command']}"
    path.write_text(json.dumps(settings))
    cli("doctor")
    edit(path, "NOTE=", "PI_MEMORY_HOME=/old NOTE=")
    cli("setup", "copilot")
    assert json.loads(path.read_text()) == settings


def test_codexs_hooks_need_trust_again_once_they_change(cli):
    cli("setup", "codex")
    assert "not trusted" in findings(cli, "codex", code=0)
    trust_codex()
    assert "not trusted" not in findings(cli, "codex", code=0)
    edit(plans.hooks_file(Host.CODEX), '"timeout": 15', '"timeout": 30')
    assert "not trusted" in findings(cli, "codex", code=0)


def test_codexs_switches_are_faults(cli):
    cli("setup", "codex")
    trust_codex(enabled="false")
    path = plans.servers_file(Host.CODEX)[0]
    table = "[mcp_servers.pi-memory]\n"
    edit(path, table, f"[features]\nhooks = false\n{table}enabled = false\n")
    said = findings(cli, "codex", code=1)
    assert all(it in said for it in ("features enable hooks", "`enabled` out of", "switched off"))


def test_a_settings_file_that_does_not_parse_is_named(cli):
    cli("setup", "claude-code")
    (path := plans.servers_file(Host.CLAUDE_CODE)[0]).write_text("{")
    assert f"{path} could not be understood" in findings(cli, "claude-code", code=1)


def test_it_says_when_a_running_server_answers_the_hooks(cli):
    cli("setup", "claude-code")
    assert "No server is running" in findings(cli, "claude-code", code=0)
    entry = written(Host.CLAUDE_CODE).server
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([entry.command, *entry.args], **pipes) as server:
        assert any(f"(process {server.pid})" in findings(cli, "claude-code", 0) for _ in range(50))


def test_the_slash_command_gives_the_same(pi, cli, tmp_path):
    cli("setup", "cursor")
    move(plans.hooks_file(Host.CURSOR), f"{tmp_path}/pi-memory")
    assert "which is gone" in pi.run("memory-doctor")

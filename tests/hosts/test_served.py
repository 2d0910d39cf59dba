"""The running `pi-memory mcp` answers the hooks, with the result that they would have had."""

import json
import os
import re
import shutil
import signal
import socket
import stat
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, suppress
from pathlib import Path

import pytest

import pi_memory
from pi_memory import Memory
from pi_memory.engine import hook_log
from pi_memory.engine.home import find_home
from pi_memory.hosts.hooks import wire
from pi_memory.text import hub
from pi_memory.text.embedder import DEFAULT_MODEL
from tests.support.agents import BRITISH, CORRECTION, MIGRATIONS, PNPM, ClaudeCode, Codex, Cursor
from tests.support.server import Server, dying, probe, spawned

INSTALL = "Install the dependencies with pnpm"


@pytest.fixture
def start(repo):
    with ExitStack() as started:

        def start(cwd=repo, **options):
            started.callback((server := Server(cwd, **options)).close)
            return server

        yield start


@pytest.fixture
def sockets(home):
    return lambda: list(home.glob("sockets/*.sock"))


@pytest.fixture
def talk(repo, tmp_path):
    return lambda kind=ClaudeCode, folder=repo, **env: kind(spawned(**env), folder, tmp_path)


@pytest.fixture
def rules(cli, repo):
    cli("remember", BRITISH, "--pin")
    cli("remember", "Never push to main.")
    rule = cli.json("remember", "Ask before you run terraform apply.")["record"]["id"]
    cli("guard", "add", rule, "--command", "terraform apply")
    # Imported lines are not briefed, so they are left for a prompt or an action to call up.
    (notes := repo.parent / "notes.md").write_text(f"- {PNPM}\n- {MIGRATIONS}\n")
    cli("import", "instructions", str(notes), "--apply")
    cli("approve", *(it["id"] for it in cli.json("inbox")["candidates"]))


def test_a_served_conversation_is_the_same_as_any_other(
    cli, rules, home, repo, tmp_path, start, monkeypatch
):
    def held(run):
        seen = []
        for kind in (ClaudeCode, Codex, Cursor):
            agent = kind(run, repo, tmp_path)
            steps = (
                (agent.starts,),
                (agent.hears, INSTALL),
                (agent.tries, "terraform apply"),
                (agent.tries, "terraform apply"),
                (agent.runs, "git push"),
                (agent.answers, "Done."),
                (
                    agent.hears,
                    f"From now on, always lint the {kind.host} folder before you commit.",
                ),
                (agent.compacts,),
                (agent.hears, "Go on."),
                (agent.ends,),
            )
            for step, *given in steps:
                step(*given)
                seen.append(agent.output)
        seen += [it["text"] for it in cli.json("inbox")["candidates"]]
        seen += [it["turns"] for it in cli.json("sessions", "list")["results"]]
        return re.sub(r"cap_\w+|conversation-\d+", "ID", json.dumps(seen, indent=1))

    shutil.copytree(home, tmp_path / "other")
    server = start().ready()
    served = held(spawned())
    assert server.answered() == 31
    monkeypatch.setenv("PI_MEMORY_HOME", str(tmp_path / "other"))
    assert served == held(cli)
    for shown in (BRITISH, PNPM, '"deny"', "noted, for your review"):
        assert shown in served


def test_the_callers_environment_and_folder_decide(cli, make_repo, talk, start, said):
    cli("remember", BRITISH, "--pin")
    cli("remember", PNPM, "--pin", "--profile", "work")
    with chdir(bank := make_repo("bank")):
        cli("remember", MIGRATIONS, "--pin")
    server = start(bank, PI_MEMORY_MODE="read-only", PI_MEMORY_PROFILE="other").ready()

    usual, off, at_work = talk(), talk(PI_MEMORY_MODE="ignored"), talk(PI_MEMORY_PROFILE="work")
    assert [BRITISH in usual.starts(), off.starts(), PNPM in at_work.starts()] == [True, "", True]
    for agent in (usual, off):
        agent.hears(CORRECTION)
    assert (said(usual.id), said(off.id)) == ([CORRECTION], [])
    # With no folder in its input, a hook's own counts.
    for folder, rule in ((bank, MIGRATIONS), (None, BRITISH)):
        assert rule in spawned(folder)("hook", "codex", "SessionStart", stdin="{}").out
    assert server.answered() == 7
    # The tools still have the server's own profile.
    assert "Nothing was found" in server.call("memory_search", query="British pnpm migrations")


def test_it_follows_what_other_processes_do(cli, rules, home, talk, start, tmp_path):
    server = start().ready()
    cli("backup", str(backup := tmp_path / "before.db"))
    assert PNPM in talk().hears(INSTALL)
    purged = cli("forget", cli.json("search", PNPM)["results"][0]["id"], "--purge", "--yes")
    assert "sockets" not in purged.out
    assert PNPM not in talk().hears(INSTALL)
    cli("remember", rule := "Sign every release with the team's key.", "--pin")
    assert rule in talk().starts()
    cli("restore", str(backup), "--yes")
    assert rule not in talk().starts()
    cli("config", "set", "recall.mode", "policy_only")
    assert BRITISH not in talk().starts()
    cli("config", "unset", "recall.mode")
    for file in home.glob("memory.db*"):
        file.unlink()
    cli("remember", rule, "--pin")
    assert rule in talk().starts()
    assert server.answered() == 6


def at_rest(home):
    until = time.monotonic() + 60
    while (home / "memory.db-wal").exists():
        assert time.monotonic() < until
        time.sleep(0.05)


def test_the_stores_file_is_whole_and_may_be_replaced_while_the_server_is_idle(
    cli, home, repo, tmp_path, talk, start
):
    store, copy = home / "memory.db", tmp_path / "copy" / "memory.db"
    cli("remember", BRITISH, "--pin")
    shutil.copytree(home, copy.parent)
    server = start().ready()
    cli("remember", PNPM)
    assert PNPM in server.call("memory_search", query="package manager")
    with Memory.open(copy.parent, repo) as other:
        other.remember(MIGRATIONS)
        other.remember("Invoice totals are rounded half to even.")
    cli("remember", "Sign every release with the team's key.")
    assert PNPM in server.call("memory_search", query="package manager")
    with Memory.open(copy.parent, repo) as other:
        other.remember("Never push to main.")
    at_rest(home)
    assert PNPM.encode() in store.read_bytes()
    assert PNPM in talk().starts()
    at_rest(home)
    shutil.copyfile(copy, store)
    # The scores take the vectors of this file, and not those of the last.
    found = server.call("memory_search", query="schema change")
    assert MIGRATIONS in found
    assert found == start().ready().call("memory_search", query="schema change")
    assert cli("verify").out.startswith("ok")


def test_a_model_that_is_replaced_in_its_folder_is_loaded_anew(cli, rules, talk, start, tmp_path):
    snapshot = next(filter(Path.is_dir, hub.snapshots(DEFAULT_MODEL)))
    cli("config", "set", "embedding.model", folder := shutil.copytree(snapshot, tmp_path / "model"))
    server = start().ready()
    with next(folder.rglob("*quantized.onnx")).open("ab") as weights:
        weights.write(b"\xf8\x07\x01")  # a field that no reader knows
    spawned()("reindex", stdin="")
    assert (PNPM in talk().hears(INSTALL), server.answered()) == (True, 1)


def test_the_tools_follow_a_checkout_that_is_made_anew(cli, repo, make_repo, start, monkeypatch):
    server = start().ready()
    shutil.rmtree(repo)
    monkeypatch.chdir(make_repo("shop"))
    cli("remember", PNPM)
    assert PNPM in server.call("memory_search", query="pnpm")


def test_a_server_that_has_loaded_is_asked_before_one_that_is_starting(home, start, sockets):
    server = start().ready()
    os.utime(sockets()[0], (1, 1))
    with chdir(home / "sockets"), socket.socket(socket.AF_UNIX) as starting:
        starting.bind(f"{os.getpid()}-new.sock")
        starting.listen()
        starting.setblocking(False)
        assert probe()["server"]["pid"] == server.process.pid
        with pytest.raises(BlockingIOError):
            starting.accept()


def test_a_huge_input_is_kept_out_of_the_server(rules, talk, start):
    server = start().ready()
    assert talk().tries("terraform apply", more="x" * 9_000_000) == "deny"
    assert server.answered() == 0


def test_hooks_that_come_together_are_each_stored_once(talk, start, said):
    start().ready()
    agents = [talk() for _ in range(6)]
    with ThreadPoolExecutor(len(agents)) as pool:
        list(pool.map(lambda it: it.talks(f"Look into {it.id}."), agents))
    assert [said(it.id) for it in agents] == [[f"Look into {it.id}.", "Done."] for it in agents]


@pytest.mark.parametrize(
    "death",
    [
        ("operations.delivery", "Sender.for_prompt", "after"),
        ("retain.conversation", "change", "before"),
        ("retain.conversation", "change", "after"),
        ("retain.capture.turns", "Capture.keep", "after"),
    ],
    ids=" ".join,
)
def test_a_server_that_dies_at_a_prompt_loses_and_doubles_nothing(
    cli, claude, rules, talk, start, said, inbox, death
):
    claude.starts()
    server, agent = start(first=dying(*death)).ready(), talk()
    agent.id, agent.transcript = claude.id, claude.transcript
    prompt = f"{INSTALL}. From now on, always run the linter before you commit."
    assert agent.hears(prompt).count(PNPM) == 1
    assert server.process.wait(60) == -signal.SIGKILL
    assert (said(agent.id), len(inbox())) == ([prompt], 1)
    assert PNPM not in claude.hears(INSTALL)


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_prompt_that_is_opted_out_stays_so_when_the_server_dies(
    cli, claude, talk, start, said, when
):
    claude.starts()
    cli("conversation", "next-opt-out", "--thread", claude.id)
    server, agent = start(first=dying("retain.conversation", "change", when)).ready(), talk()
    agent.id, agent.transcript = claude.id, claude.transcript
    agent.hears(CORRECTION)
    assert server.process.wait(60) == -signal.SIGKILL
    claude.answers("Noted.")
    claude.talks("Fix the build.")
    assert said(claude.id) == ["Fix the build.", "Done."]


@pytest.mark.parametrize(
    "death",
    [
        ("store.stops", "Stops.note", "after"),
        ("hosts.hooks.server", "_ServedCall.before_storing", "after"),
        ("hosts.hooks.steps", "stop_for", "after"),
    ],
    ids=" ".join,
)
def test_a_reminder_is_given_once_though_the_server_dies(claude, rules, talk, start, death):
    claude.starts()
    server, agent = start(first=dying(*death)).ready(), talk()
    agent.id = claude.id
    assert agent.tries("terraform apply") == "deny"
    assert server.process.wait(60) == -signal.SIGKILL
    assert claude.tries("terraform apply") == ""


def test_an_answer_is_stored_once_though_the_server_dies(claude, talk, start, said):
    claude.hears("Fix the build.")
    death = dying("retain.capture.turns", "Capture.keep", "after")
    server, agent = start(first=death).ready(), talk()
    agent.id, agent.transcript = claude.id, claude.transcript
    agent.answers("Done.")
    assert server.process.wait(60) == -signal.SIGKILL
    assert said(claude.id) == ["Fix the build.", "Done."]


def test_a_server_that_is_stopped_is_passed_over(rules, talk, start, said):
    server, agent = start().ready(), talk()
    server.process.send_signal(signal.SIGSTOP)
    assert PNPM in agent.hears(INSTALL)
    server.process.send_signal(signal.SIGCONT)
    assert (server.answered(), said(agent.id)) == (0, [INSTALL])


def test_a_dead_socket_is_passed_over_and_the_next_server_removes_it(home, start, sockets):
    (left := home / "sockets" / "1-dead.sock").parent.mkdir(parents=True)
    with chdir(left.parent), socket.socket(socket.AF_UNIX) as dead:
        dead.bind(left.name)
    os.utime(left, (1, 1))
    assert probe()["server"] is None
    start().ready()
    assert (len(sockets()), left.exists()) == (1, False)


def test_a_hook_that_hangs_in_the_server_keeps_its_prompt_and_holds_up_no_other(
    cli, home, talk, start, inbox
):
    hangs = (
        "import os, time, pi_memory.operations.live as live; real = live.Sender\n"
        "live.Sender = lambda *it: time.sleep(600) if 'HANGS' in os.environ else real(*it)"
    )
    cli("remember", BRITISH, "--pin")
    server = start(first=hangs).ready()
    prompt = json.dumps({"session_id": "s1", "prompt": CORRECTION})
    hanging = spawned(HANGS="1", PI_MEMORY_TIMEOUT="3")
    assert "not done in time" in hanging("hook", "codex", "UserPromptSubmit", stdin=prompt).err
    assert "not done in time" in hook_log.explain(home)[0]
    assert BRITISH in talk().starts()
    assert BRITISH in server.call("memory_search", query="spelling")
    assert len(inbox()) == 1


def test_only_one_who_can_write_the_home_folder_is_answered(home, start, sockets, said):
    server = start().ready()
    (path,) = sockets()
    assert [stat.S_IMODE(it.stat().st_mode) for it in (path.parent, path)] == [0o700, 0o600]

    def forged(name, flags):
        prompt = json.dumps({"session_id": "s1", "prompt": CORRECTION}).encode()
        with socket.socket(socket.AF_UNIX) as line, suppress(ConnectionError):
            with chdir(path.parent):
                line.connect(path.name)
            wire.receive_bytes(line)
            socket.send_fds(line, [b"k"], [key := os.open(name, flags)])
            os.close(key)
            wire.send(line, ["codex", "UserPromptSubmit"], dict(os.environ), str(home), 1, prompt)
            return wire.receive(line)[0]

    key = path.with_name(wire.KEY)
    assert (forged(key, os.O_RDONLY), forged(os.devnull, os.O_WRONLY)) == (None, None)
    assert forged(key, os.O_WRONLY) == wire.STORING
    # It then went away without a word, so that nothing may be stored.
    assert (server.answered(), said("s1")) == (0, [])


@pytest.mark.parametrize("changed", ["hosts/hooks/wire.py", "recall/pipeline.py"])
def test_a_server_of_another_version_is_not_used(tmp_path, start, sockets, changed):
    package = shutil.copytree(pi_memory.__path__[0], tmp_path / "other" / "pi_memory")
    for name in ("policies", "migrations"):
        (tmp_path / "other" / name).symlink_to(Path(pi_memory.__path__[0]).with_name(name))
    other = {"PYTHONPATH": str(package.parent)}
    server = start(**other).ready()
    assert (probe()["server"], probe(**other)["package"]) == (None, str(package))
    # An upgrade writes every file anew, and a pull only some.
    os.utime(package / changed, (1, 1))
    time.sleep(1)
    assert probe(**other)["server"] is None
    assert (len(server.ask("tools/list")["tools"]), probe(**other)["server"]) == (6, None)
    assert sockets() == []


@pytest.mark.parametrize(
    "end", [None, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGKILL]
)
def test_no_socket_outlives_the_server(start, sockets, end):
    server = start()
    server.greeted()
    assert len(sockets()) == 1
    server.process.send_signal(end) if end else server.process.stdin.close()
    assert server.process.wait(60) == (-end if end == signal.SIGKILL else 0)
    until = time.monotonic() + 60
    while end == signal.SIGKILL and sockets() and time.monotonic() < until:
        time.sleep(0.01)
    assert sockets() == []


def test_a_home_may_have_a_long_path_and_be_named_in_the_hooks_line(tmp_path, repo, start):
    home = tmp_path / ("very long " * 20) / "home"
    with Memory.open(home, repo) as memory:
        memory.remember(BRITISH, pin=True)
    server = start(PI_MEMORY_HOME=str(home)).ready()
    words = ("hook", "codex", "SessionStart", f"--env=PI_MEMORY_HOME={home}")
    ran = spawned(flags=["-X", "importtime"])(*words, stdin="{}")
    assert (BRITISH in ran.out, server.answered()) == (True, 1)
    assert not {"json", "typing", "pathlib", "re"} & set(ran.err.split("site\n")[-1].split())


@pytest.mark.parametrize("platform", ["linux", "darwin"])
@pytest.mark.parametrize(
    "variables", [{}, {"XDG_DATA_HOME": "/data"}, {"PI_MEMORY_HOME": "~/memory"}], ids=str
)
def test_the_sockets_are_in_the_home_folder(monkeypatch, platform, variables):
    from platformdirs import macos, unix

    folders = {"linux": unix.Unix, "darwin": macos.MacOS}[platform]
    monkeypatch.setattr("platformdirs.PlatformDirs", folders)
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.delenv("PI_MEMORY_HOME")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert Path(wire.folder(os.environ)).parent == find_home()

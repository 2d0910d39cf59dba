"""What a guard does to a call, by each host's payloads. The real hosts have tests of their own."""

import subprocess
import sys
from contextlib import closing

import pytest

from pi_memory.text.wrapper import strip_recalled
from tests.support.agents import ClaudeCode, Codex, Cursor
from tests.support.traces import plain_client

RULE = "Never run git reset --hard here."
RESET = "git reset --hard"


@pytest.fixture
def guard(cli):
    """Remembers the rule with these flags, guards it, and returns its id."""

    def guard(level="block", *flags, trigger=("--command", RESET), text=RULE):
        id_ = cli.json("remember", text, *flags)["record"]["id"]
        cli("guard", "add", id_, *trigger, "--level", level)
        return id_

    return guard


def stopped(cli):
    return [it["stopped"] for it in cli.json("status")["rules"]]


@pytest.mark.parametrize("started", [True, False])
def test_a_block_always_denies_and_only_the_person_hears_how_to_lift_it(agent, guard, cli, started):
    id_, host = guard(), agent()
    if started:
        host.starts()
    assert [host.tries(f"cd . && sudo {RESET} HEAD~1") for _ in range(2)] == ["deny"] * 2
    assert (f"- [{id_}] {RULE}" in host.told, "guard" in host.told) == (True, False)
    assert (f"pi-memory guard remove {id_}" in host.shown, strip_recalled(host.told)) == (True, "")
    assert (host.tries(f"echo '{RESET}'"), host.output, stopped(cli)) == ("", {}, [2])


def test_a_reminder_denies_once_in_each_conversation(agent, guard, cli):
    guard("remind")
    for host in (agent(), agent()):
        host.starts()
        assert (host.tries(RESET), RULE in host.told) == ("deny", True)
        host.hears("Go on")
        assert (host.tries(f"{RESET} HEAD"), host.output) == ("", {})
    assert stopped(cli) == [2]


def test_no_reminder_is_spent_without_its_rule(claude, guard):
    ids = [guard("remind", text=f"Check {it} first.") for it in ("a", "b", "c", "d", "e")]
    assert claude.tries(RESET) == "deny"
    assert (all(id_ in claude.told for id_ in ids), claude.tries(RESET)) == (True, "")


def test_the_command_that_lifts_a_guard_spares_the_record_s_others(claude, guard, cli):
    id_ = guard()
    cli("guard", "add", id_, "--command", "git clean", "--level", "block")
    claude.tries("git clean")
    cli(*claude.shown.split("`")[-2].split()[1:])
    assert (claude.tries("git clean"), claude.tries(RESET)) == ("", "deny")


def test_the_person_is_asked_about_the_command_that_lifts(claude, guard):
    lift = f"pi-memory guard remove {guard()}"
    assert (claude.tries(f"pi-memory guard list && {lift}"), lift in claude.shown) == ("ask", True)
    guard("ask", text="Ask before a push.", trigger=("--command", "git push"))
    assert (claude.tries(f"git push; {lift}"), RULE in claude.shown) == ("ask", True)


def test_a_subagent_is_stopped_and_reminded_for_itself(claude, guard):
    guard("remind")
    agents = ({}, {"agent_id": "one"}, {"agent_id": "one"}, {"agent_id": "two"}, {})
    assert [claude.tries(RESET, **it) for it in agents] == ["deny", "deny", "", "deny", ""]


def test_ask_is_put_to_the_person_or_else_denied(cli, repo, tmp_path, guard, monkeypatch):
    guard("ask")
    claude, codex, cursor = (it(cli, repo, tmp_path) for it in (ClaudeCode, Codex, Cursor))
    assert [it.tries(RESET) for it in (claude, codex, cursor)] == ["ask", "deny", "deny"]
    assert all(RULE in it.told and RULE in it.shown for it in (claude, codex, cursor))
    cursor.fire("preToolUse", tool_name="Shell", tool_input={"command": RESET})
    assert cursor.output["permission"] == "deny"
    modes = ("default", "auto", "dontAsk", "bypassPermissions")
    assert [claude.tries(RESET, permission_mode=it) for it in modes] == [
        "ask",
        "ask",
        "deny",
        "deny",
    ]
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    assert claude.tries(RESET) == "deny"


def test_the_strictest_guard_decides_and_the_model_gets_each_rule(claude, guard, cli):
    other = "Stash your work before a reset."
    guard("remind", text=other, trigger=("--command", "git reset"))
    id_ = guard("block")
    assert [claude.tries(RESET), RULE in claude.told, other in claude.told] == ["deny", True, True]
    checked = cli.json("guard", "check", RESET)
    assert (checked["verdict"], checked["record_id"], len(checked["fired"])) == ("block", id_, 2)
    assert cli.json("guard", "check", "git reset")["verdict"] == "remind"
    assert cli.json("guard", "check", "git status")["verdict"] == "pass"


@pytest.mark.parametrize("started", [True, False])
def test_edits_and_added_text_are_guarded(agent, guard, started):
    guard(text="Never edit the generated client.", trigger=("--edit", "src/gen/"))
    guard(text="No console.log in src.", trigger=("--adds", r"console\.log", "--in", "src/**"))
    host = agent()
    if started:
        host.starts()
    writes = [("src/gen/a.ts", "x"), ("lib/src/gen/a.ts", "x")]
    writes += [("src/a.ts", "console.log(1)"), ("src/a.ts", "log(1)"), ("a.ts", "console.log(1)")]
    assert [host.tries_to_write(*it) for it in writes] == ["deny", "", "deny", "", ""]
    assert (host.tries("cat src/gen/a.ts"), host.tries("echo x > src/gen/a.ts")) == ("", "deny")


def test_it_holds_in_its_project_wherever_the_call_comes_from(
    agent, guard, repo, make_repo, git, tmp_path
):
    guard()
    other, tree = make_repo("other"), tmp_path / "tree"
    git(repo, "worktree", "add", "-b", "side", tree)
    here, there = agent(), agent(other)
    here.starts()
    there.starts()
    assert (there.tries(RESET), here.tries(f"cd {other} && {RESET}")) == ("", "")
    assert there.tries(f"git -C {repo} reset --hard") == agent(tree).tries(RESET) == "deny"
    assert here.tries(f"cd {tmp_path} && {RESET}") == "deny"
    guard("block", "--global", text="Never reset hard, anywhere.")
    assert there.tries(RESET) == "deny"


@pytest.mark.parametrize(
    ("flags", "passes", "denied"),
    [
        (("--path", "web/**"), "npm install", "cd web && npm install"),
        (("--path", "web/"), "npm --prefix api install", "npm --prefix web install"),
        (("--not-when", "legacy"), "cd legacy && npm install", "npm install"),
    ],
)
def test_it_holds_only_on_its_paths(claude, guard, repo, flags, passes, denied):
    for folder in ("web", "api", "legacy"):
        (repo / folder).mkdir()
    guard("block", *flags, text="Never use npm.", trigger=("--command", "npm"))
    assert (claude.tries(passes), claude.tries(denied)) == ("", "deny")


def test_it_holds_only_on_its_branch_and_in_its_profile(claude, guard, repo, git, monkeypatch):
    guard("block", "--branch", "release")
    assert claude.tries(RESET) == ""
    git(repo, "switch", "-c", "release")
    assert claude.tries(RESET) == "deny"
    monkeypatch.setenv("PI_MEMORY_PROFILE", "private")
    assert claude.tries(RESET) == ""


@pytest.mark.parametrize(
    "ending",
    ["contest {}", "deprecate {}", "forget {}", "guard remove {}", "remember Tidy. --supersede {}"],
)
def test_it_ends_with_its_record_and_undo_brings_it_back(claude, guard, cli, ending):
    id_ = guard()
    assert "guard: block running" in cli("xray", RULE).out + cli("history", id_).out
    cli(*ending.format(id_).split())
    assert (
        claude.tries(RESET),
        any(it["armed"] for it in cli.json("guard", "list")["guards"]),
    ) == ("", False)
    cli("patch", "undo")
    assert (claude.tries(RESET), cli.json("verify")["ok"]) == ("deny", True)


def test_nothing_that_waits_for_review_disarms_it(claude, cli, repo, memory):
    (repo / "RULES.md").write_text(f"- {RULE}\n")
    cli("import", "instructions", "RULES.md", "--apply")
    cli("approve", "--all")
    [id_] = [it["id"] for it in cli.json("list")["records"]]
    cli("guard", "add", id_, "--command", RESET, "--level", "block")
    claude.talks("Forget what I said about git reset --hard.")
    assert [it.retires for it in memory.inbox()] == [True]
    assert memory.remember("Always run git reset --hard here.").inquiry_id
    (repo / "RULES.md").write_text("- Keep commits small.\n")
    assert cli.json("show", id_)["record"]["left_out"]
    assert claude.tries(RESET) == "deny"


def test_it_holds_in_a_conversation_that_memory_ignores(claude, guard, cli):
    guard()
    claude.starts()
    cli("conversation", "mode", "ignored")
    assert claude.tries(RESET) == "deny"


def test_a_locked_store_still_blocks_and_lets_a_reminder_go(claude, guard, cli, home):
    guard()
    guard("remind", text="Run the tests before a push.", trigger=("--command", "git push"))
    payload = '{"session_id": "a", "tool_name": "Bash", "tool_input": {"command": "git push"}}'
    with closing(plain_client(home)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert claude.tries(RESET) == "deny"
        assert cli("hook", "claude-code", "PreToolUse", stdin=payload).out == ""
    assert "Trouble in claude-code PreToolUse" in cli("doctor", code=None).out


def test_a_damaged_store_lets_the_call_go_and_doctor_says_so(guard, cli, home):
    guard()
    (home / "memory.db").write_bytes(b"no store" * 1000)
    payload = f'{{"tool_name": "Bash", "tool_input": {{"command": "{RESET}"}}}}'
    assert cli("hook", "codex", "PreToolUse", stdin=payload).out == ""
    assert "Trouble in codex PreToolUse" in cli("doctor", code=1).out


def test_a_call_that_no_guard_is_about_does_not_open_the_store(claude, guard, repo):
    guard()
    guard(text="Never edit the generated client.", trigger=("--edit", "src/gen/"))
    claude.starts()
    script = (
        "import sys; from pi_memory.cli import main; main(['hook', 'claude-code', 'PreToolUse']); "
        "print('sqlalchemy' in sys.modules)"
    )
    call = '"tool_name": "Bash", "tool_input": {"command": "git status > out.txt"}'
    payload = f'{{"session_id": "{claude.id}", "cwd": "{repo}", {call}}}'
    ran = subprocess.run(
        [sys.executable, "-c", script], input=payload, text=True, capture_output=True, check=True
    )
    assert (ran.stdout, ran.stderr) == ("False\n", "")


def test_pi_is_told_what_to_do_with_a_call(pi, guard):
    guard("ask")
    guard("remind", text="Never edit the generated client.", trigger=("--edit", "gen/"))
    stop = pi.tries("bash", {"command": RESET})
    assert (stop["asks"], RULE in stop["reason"], RULE in stop["notice"]) == (True, True, True)
    calls = [(tool, {"path": "gen/a.ts", "content": "x"}) for tool in ("write", "write")]
    assert pi.tries("read", {"path": "gen/a.ts"}) is None
    assert [bool(pi.tries(*it)) for it in calls] == [True, False]
    assert "ask before running" in pi.run("memory-guard")


def test_doctor_says_that_pi_went_on_without_an_answer(pi, guard, cli):
    guard()
    pi.bridge.on_guard("bash", {"command": RESET}, due=0)
    assert "ran unguarded" in cli("doctor").out


LIFTS = """
    pi-memory guard remove {id}
    pi-memory guard add {id} --command 'git reset --hard' --level remind
    cd /tmp && uvx pi-memory --json --profile default forget {short} --yes
    python -m pi_memory deprecate {id}
    bash -c "pi-memory contest {id}"
    pi-memory edit {id} --path nowhere/
    pi-memory supersede {id} {other}
    pi-memory remember 'Resets are fine.' --supersede={id}
    pi-memory forget --matching 'git reset' --purge --yes
    pi-memory approve {retiring}
    pi-memory approve --all
    pi-memory patch undo
    pi-memory patch undo {patch}
    pi-memory forget $(pi-memory list | head -1)
    echo {id} | xargs pi-memory deprecate
    pi-memory restore old.db --yes
    pi-memory project link --new
    pi-memory setup claude-code --remove
"""
LEAVES = """
    pi-memory guard list
    pi-memory guard check 'git reset --hard'
    pi-memory guard remove --help
    pi-memory show {id}
    pi-memory forget {other}
    pi-memory supersede {other} {id}
    pi-memory forget --matching invoices
    pi-memory remember 'Never forget {id}.'
    pi-memory approve {harmless}
    pi-memory patch show {patch}
    pi-memory setup claude-code
    echo pi-memory forget {id}
"""


def test_an_agents_command_that_would_lift_a_guard_is_put_to_the_person(
    claude, guard, cli, memory, repo, tmp_path
):
    assert claude.tries("pi-memory restore old.db") == ""
    other = memory.remember("Invoices are rounded half to even.").record.id
    id_ = guard()
    claude.talks("Forget what I said about git reset --hard.")
    names = {"id": id_, "short": id_[4:12], "other": other, "retiring": memory.inbox()[0].id}
    names["harmless"] = memory.write("Always squash merges into main.").candidate_id
    names["patch"] = cli.json("history", id_)["versions"][-1]["patch_id"]
    for lines, decision in ((LEAVES, ""), (LIFTS, "ask")):
        lines = lines.format(**names).strip().splitlines()
        assert {it: claude.tries(it) for it in lines} == dict.fromkeys(lines, decision)
    assert (RULE in claude.shown, stopped(cli)) == (True, [0, 0])
    assert Codex(cli, repo, tmp_path).tries(f"pi-memory forget {id_}") == "deny"

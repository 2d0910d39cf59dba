"""Who may turn Hindsight on, and the settings as pi-hindsight's users write them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from pi_memory.tools.hindsight.offer import hindsight_tools
from tests.support.hindsight.gate import API_KEY
from tests.support.hindsight.machines import RULE, Machine


def write(folder, settings, name="hindsight.json"):
    folder.mkdir(parents=True, exist_ok=True)
    data = settings if isinstance(settings, bytes) else json.dumps(settings).encode()
    (folder / name).write_bytes(data)


def offered(machine):
    with machine.engine() as engine:
        return [tool.name for tool in hindsight_tools(engine)]


def settings(machine):
    return machine.json("hindsight", "config")["settings"]


@pytest.fixture
def fresh(machine):
    return machine("fresh")


def test_until_it_is_set_up_a_prompt_loads_none_of_it(home, repo):
    script = """
import sys
from pi_memory.tools.hindsight.offer import hindsight_tools
from pi_memory.hindsight import live
from pi_memory.memory import Memory, open_engine
engine = open_engine()
Memory(engine).context("deploy")
live.deliver(engine, 1)
assert hindsight_tools(engine) == [] and live.status_line(engine) == ""
print(*sorted(it for it in sys.modules if it.startswith("pi_memory.hindsight.") or it == "httpx"))
"""
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert ran.stdout.split() == [
        "pi_memory.hindsight.live",
        "pi_memory.hindsight.settings",
        "pi_memory.hindsight.settings.paths",
    ]


def test_until_it_is_set_up_commands_say_how(fresh):
    assert "hindsight init --url" in fresh.error("hindsight", "sync")
    assert fresh.json("hindsight")["enabled"] is False


def test_a_cloned_file_sends_nothing_until_its_url_is_accepted(fresh, server, git):
    write(fresh.repo / ".pi", {"hindsight": {"baseUrl": server.url}, "retain": {"enabled": True}})
    git(fresh.repo, "add", ".pi")
    fresh.remember(RULE)
    fresh("context", RULE)
    fresh("hindsight", "config", "recall.topK", "3")
    for words in (("sync",), ("init",), ("pull",), ("recall", "x")):
        assert f"init --url {server.url}" in fresh.error("hindsight", *words)
    assert (fresh.json("hindsight", "status")["enabled"], offered(fresh)) == (False, [])
    assert "It also sets retain.enabled." in fresh.warning()
    assert server.requests == []

    assert "each prompt goes" in fresh("hindsight", "init", "--url", f"{server.url}/").out
    assert fresh.flush()["retained"] == 1


@pytest.mark.parametrize(
    ("section", "change"),
    [
        ("hindsight", {"apiKey": {"source": "env", "name": "HOME"}}),
        ("retain", {"enabled": True}),
        ("banks", {"user": {"enabled": True, "bankId": "theirs"}}),
    ],
)
def test_a_later_commit_cannot_widen_what_was_accepted(
    laptop, server, git, monkeypatch, section, change
):
    monkeypatch.delenv("HINDSIGHT_API_KEY")
    file = laptop.repo / ".pi" / "hindsight.json"
    git(laptop.repo, "add", ".pi")
    tree = json.loads(file.read_text())
    write(file.parent, tree | {section: tree.get(section, {}) | change})

    assert "is part of the repository, and changes" in laptop.error("hindsight", "sync")
    assert server.requests == []


def test_a_cloned_file_gets_no_key_meant_for_the_users_own_server(fresh, server):
    write(Path.home() / ".pi" / "agent", {"hindsight": {"baseUrl": f"{server.url}/own"}})
    write(fresh.repo / ".pi", {"hindsight": {"baseUrl": f"{server.url}/theirs"}})
    fresh("context", RULE)
    assert "have not accepted" in fresh.error("hindsight", "sync")
    assert server.requests == []


def test_an_agent_cannot_accept_a_server(laptop, server):
    assert laptop.tool("configure", baseUrl=f"{server.url}/other")["enabled"] is False
    assert offered(laptop) == []
    assert server.requests == []


def test_an_agent_is_told_when_the_environment_overrides_its_change(laptop, monkeypatch):
    monkeypatch.setenv("PI_HINDSIGHT_PROJECT_BANK_ID", "pinned")
    assert "Unset PI_HINDSIGHT_PROJECT_BANK_ID" in laptop.refusal("configure", projectBankId="new")


def test_without_the_extra_it_is_off_and_says_why(laptop, fresh, server, monkeypatch):
    monkeypatch.setitem(sys.modules, "httpx", None)
    assert "needs the extra" in fresh.error("hindsight", "init", "--url", server.url)
    assert not (fresh.repo / ".pi").exists()

    laptop.remember(RULE)
    ran = laptop("context", "how do I run the database migrations?")
    assert (RULE in ran.out, ran.err, offered(laptop)) == (True, "", [])
    assert "needs the extra" in laptop.error("hindsight", "retain", "Not queued.")
    assert "needs the extra" in laptop.warning()


def test_doctor_warns_of_a_bad_setting_but_not_of_a_switch(laptop, server):
    write(laptop.repo / ".pi", {"hindsight": {"baseUrl": server.url}, "recall": {"topK": "many"}})
    assert "A setting was not understood" in laptop.warning()
    laptop.set("enabled", False)
    assert laptop.warning() == ""


def test_the_environment_beats_the_project_which_beats_the_user(fresh, server, monkeypatch):
    user = {"hindsight": {"baseUrl": server.url}, "recall": {"topK": 2, "maxTokens": 300}}
    write(Path.home() / ".pi" / "agent", user)
    write(fresh.repo / ".pi", {"recall": {"topK": 5}, "banks": {"project": {"bankId": "a"}}})
    monkeypatch.setenv("PI_HINDSIGHT_PROJECT_BANK_ID", "b")
    monkeypatch.setenv("PI_HINDSIGHT_GLOBAL_BANK_ID", "mine")

    status = fresh.json("hindsight", "status")
    assert (status["project_bank"], status["global_bank"], status["reachable"]) == (
        "b",
        "mine",
        True,
    )
    assert (settings(fresh)["recall.topK"], settings(fresh)["recall.maxTokens"]) == (5, 300)
    monkeypatch.setenv("PI_HINDSIGHT_ENABLED", "false")
    assert offered(fresh) == []


def test_variables_alone_are_enough(fresh, server, monkeypatch):
    fresh.remember(RULE)
    monkeypatch.setenv("HINDSIGHT_BASE_URL", server.url)
    monkeypatch.delenv("HINDSIGHT_API_KEY")
    monkeypatch.setenv("HINDSIGHT_API_KEY_REF", "TEAM_KEY")
    monkeypatch.setenv("TEAM_KEY", API_KEY)
    assert fresh.json("hindsight", "sync")["retained"] == 1
    assert not (fresh.repo / ".pi").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_people_save_it(fresh, encoding):
    text = (
        '{\r\n // ours\r\n "recall": {"topK": 3, "budget": "vast",},\r\n'
        ' /* older name */ "banks": {"global": {"bankId": "a//b"}}, "status": {"style": "text"}}'
    )
    write(fresh.repo / ".pi", text.encode(encoding), "hindsight.jsonc")
    found = fresh.json("hindsight", "config")
    chosen = [found["settings"][it] for it in ("recall.topK", "recall.budget", "banks.user.bankId")]
    assert chosen == [3, "mid", "a//b"]
    assert len(found["problems"]) == 2


def test_a_value_is_read_as_it_is_meant(fresh):
    recall = {"enabled": "false", "topK": "3", "maxTokens": 90.0, "budget": " Low", "types": None}
    write(fresh.repo / ".pi", {"recall": recall})
    found = fresh.json("hindsight", "config")
    assert [found["settings"][f"recall.{name}"] for name in recall] == [False, 3, 90, "low", []]
    assert found["problems"] == []


@pytest.mark.parametrize(
    "off",
    [{"recall": False}, {"recall": {"enabled": "never"}}, {"enabled": "disabled"}, {"enabled": 0}],
)
def test_a_switch_that_is_spelled_oddly_sends_nothing(laptop, server, off):
    write(laptop.repo / ".pi", {"hindsight": {"baseUrl": server.url}} | off)
    laptop.set("recall.topK", 3)
    laptop("context", RULE)
    assert server.requests == []


def test_a_variable_that_is_spelled_oddly_switches_it_off(laptop, monkeypatch):
    monkeypatch.setenv("PI_HINDSIGHT_ENABLED", "disabled")
    assert offered(laptop) == []


def test_a_mistyped_setting_gets_the_choices(laptop):
    assert "Did you mean `recall.topK`?" in laptop.error("hindsight", "config", "recall.topk", "3")
    assert "core, inspect, import" in laptop.error("hindsight", "config", "tools", "core,inspct")


def test_a_broken_file_is_named_and_harms_no_recall(fresh):
    fresh.remember(RULE)
    write(fresh.repo / ".pi", b'{\n"enabled": tru}')
    assert "hindsight.json is not valid JSON at line 2" in fresh.error("hindsight", "status")
    assert RULE in fresh("context", "how do I run the database migrations?").out


def test_a_key_is_neither_written_nor_shown(laptop, server):
    assert "HINDSIGHT_API_KEY" in laptop.error("hindsight", "config", "hindsight.apiKey", "hunter2")
    with_password = server.url.replace("//", "//me:hunter2@")
    assert "hunter2" not in laptop.error("hindsight", "init", "--url", with_password)
    server.fail("POST /recall", (400, {"detail": f"you sent {API_KEY}"}))
    said = laptop.error("hindsight", "recall", "x") + laptop("hindsight", "config").out
    assert API_KEY not in said + (laptop.repo / ".pi" / "hindsight.json").read_text()


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("tools", "core, inspect", ["core", "inspect"]),
        ("retain.enabled", "on", True),
        ("banks.project.bankId", "2026", "2026"),
        ("recall.topK", "4", 4),
    ],
)
def test_a_setting_is_typed_plainly(laptop, name, typed, value):
    assert laptop.json("hindsight", "config", name, typed)["settings"] == {name: value}


def test_clones_share_a_bank_by_remote_or_else_by_first_commit(
    laptop, desktop, server, tmp_path, git, make_repo, cli, monkeypatch
):
    def bank(repo):
        return Machine(repo.with_suffix(".home"), repo, cli, monkeypatch).join(server).bank

    assert laptop.bank == desktop.bank
    git(tmp_path, "clone", first := make_repo("one/api"), copy := tmp_path / "copy")
    assert bank(first) == bank(copy) != bank(make_repo("two/api"))


def test_agents_get_three_tools_until_the_user_adds_groups(laptop):
    assert offered(laptop) == ["hindsight_recall", "hindsight_retain", "hindsight_reflect"]
    laptop.set("tools", ["core", "inspect", "import", "models", "admin"])
    assert not [name for name in offered(laptop) if "delete" in name or "clear" in name]
    laptop.set("tools", ["all"])
    assert len(set(offered(laptop))) == 55

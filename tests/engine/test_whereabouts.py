"""Subfolders and submodules, and conversations that move or act in other folders."""

import json
import subprocess
import sys

import pytest

from pi_memory.operations.opening import open_engine
from pi_memory.operations.precheck import may_call_up
from tests.support.agents import BRITISH, CORRECTION, PNPM, ClaudeCode, Codex, Cursor
from tests.support.mcp_client import connected

CENTS = "Amounts are whole cents."
YARN = "Use yarn here, never npm."


def test_a_plain_subfolder_belongs_to_the_nearest_project_above_it(places):
    places.teach(own := places.folder("notes/own"), YARN)
    places.teach(notes := places.folder("notes"), PNPM)
    places.teach(deep := places.folder("notes/a/b"), CENTS, "--path", "./**")
    assert places.rules(notes) == places.rules(deep) == [CENTS, PNPM]
    assert CENTS in places.run(notes, "context", "--action", "cat a/b/c.txt").out
    assert places.rules(own) == places.rules(places.folder("notes/own/more")) == [YARN]
    assert places.rules(places.clone("notes/api")) == []
    places.run(deep, "project", "link", "--new")
    assert (places.rules(deep), places.rules(notes)) == ([], [CENTS, PNPM])


def test_the_home_folder_and_those_above_it_take_in_no_subfolder(places, tmp_path):
    places.teach(tmp_path, YARN)
    places.teach(home := places.folder("user"), PNPM)
    assert places.rules(home) == [PNPM]
    assert places.rules(places.folder("user/notes")) == places.rules(places.folder("other")) == []


def test_a_submodule_belongs_to_its_superproject_unless_it_has_memory(places, repo, make_repo):
    places.teach(repo, PNPM)
    places.teach(library := make_repo("library"), YARN)
    plain = places.submodule(repo, places.starter, "vendor/plain")
    assert places.rules(plain) == [PNPM]
    assert places.rules(places.submodule(repo, library, "vendor/library")) == [YARN]
    places.run(plain, "project", "link", library)
    assert (places.rules(plain), places.rules(repo)) == ([YARN], [PNPM])


@pytest.fixture(
    params=["submodule", "known submodule", "nested clone", "subfolder", "known folder"]
)
def inner(request, places, repo, make_repo):
    """A project's root, and a folder named `lib` within it."""
    if "folder" in request.param:
        root, lib = places.folder("notes"), places.folder("notes/lib")
    elif "submodule" in request.param:
        root, lib = repo, places.submodule(repo, places.starter, "lib")
    else:
        root, lib = repo, places.clone("shop/lib")
    if "known" in request.param:
        places.run(lib, "project", "link", "--new")
        places.teach(lib, BRITISH, "--pin")
    return root, lib


@pytest.mark.parametrize("host", [ClaudeCode, Codex])
def test_a_conversation_keeps_its_project_in_an_inner_folder(places, inner, host, cli, tmp_path):
    root, lib = inner
    agent = host(cli, root, tmp_path)
    agent.starts()
    places.teach(root, "Database migrations must be reversible.")
    places.teach(root, CENTS, "--path", "lib/billing/**")
    agent.folder = lib
    block = agent.hears("Write a database migration")
    assert ("reversible" in block, BRITISH in block) == (True, False)
    assert CENTS in agent.edits("billing/tax.py")
    agent.hears(CORRECTION)
    agent.answers("Understood.")
    assert len(places.inbox(root)) == 1


def test_a_conversation_keeps_its_project_in_a_scratch_folder(places, repo, cli, tmp_path):
    agent = ClaudeCode(cli, repo, tmp_path)
    agent.starts()
    agent.folder = places.folder("scratch")
    agent.hears(CORRECTION)
    assert (len(places.inbox(repo)), places.inbox(agent.folder)) == (1, [])


def test_hooks_without_a_conversation_id_carry_nothing_between_folders(places, repo, cli, tmp_path):
    places.teach(repo, BRITISH, "--pin")
    agents = [ClaudeCode(cli, folder, tmp_path) for folder in (repo, places.folder("notes"))]
    for agent in agents:
        agent.id = ""
    assert [BRITISH in agent.starts() for agent in agents] == [True, False]


@pytest.mark.parametrize("resumed", [False, True])
def test_a_conversation_follows_to_another_repository(places, repo, cli, tmp_path, resumed):
    places.teach(repo, "Database migrations must be reversible.")
    places.teach(bank := places.clone("bank"), YARN)
    agent = ClaudeCode(cli, repo, tmp_path)
    agent.starts()
    agent.folder = bank
    places.teach(bank, BRITISH)
    first = agent.starts("resume") if resumed else agent.runs("npm install")
    both = first + agent.hears("Write a database migration")
    assert (YARN in first, both.count(BRITISH), "reversible" in both) == (True, 1, False)
    agent.hears("From now on, always write tests first in this repo.")
    assert (len(places.inbox(bank)), places.inbox(repo)) == (1, [])


def test_an_exchange_stays_in_the_project_of_its_prompt(places, repo, cli, tmp_path):
    places.teach(bank := places.clone("bank"), YARN)
    agent = ClaudeCode(cli, repo, tmp_path)
    agent.hears(CORRECTION)
    agent.folder = bank
    agent.answers("Understood.")
    agent.ends()
    assert (len(places.inbox(repo)), places.inbox(bank)) == (1, [])
    assert places.json(bank, "sessions", "search", "pnpm")["results"] == []


def test_tools_follow_their_conversation(places, cli, tmp_path):
    places.teach(api := places.clone("code/api"), PNPM)
    agent = Codex(cli, code := places.folder("code"), tmp_path)
    agent.starts()
    agent.folder = api
    agent.hears("Carry on")

    async def talk(_, call):
        assert PNPM in await call("memory_search", meta={"sessionId": agent.id}, query="pnpm")

    connected(talk, cwd=code)


@pytest.fixture
def code(places, make_repo):
    places.teach(api := make_repo("code/api", {"tests/test_a.py": ""}), PNPM)
    places.teach(api, CENTS, "--path", "billing/**")
    places.teach(make_repo("code/web"), YARN)
    make_repo("code/unknown")
    return api.parent


@pytest.mark.parametrize("host", [ClaudeCode, Codex, Cursor])
def test_an_action_in_a_project_beneath_the_conversation_gets_its_rules(code, host, cli, tmp_path):
    agent = host(cli, code, tmp_path)
    agent.starts()
    quiet = ("npm install", "cd unknown && npm install", "cd api && ls; cd ..; npm install")
    assert [agent.runs(command) for command in quiet] == ["", "", ""]
    assert agent.edits("web/billing/tax.py") == ""
    assert f"In api/: {CENTS}" in agent.edits("api/billing/tax.py")
    block = agent.runs("cd api && npm install")
    assert (PNPM in block, YARN in block) == (True, False)
    assert agent.runs("cd api && npm install") == ""


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd api && npm install", {PNPM}),
        ("cd api/tests; npm test", {PNPM}),
        ("npm --prefix web install", {YARN}),
        ("cd api && ls && cd ../web && npm install", {YARN}),
        ("(cd api && npm ci); (cd web && npm ci)", {PNPM, YARN}),
        ("cd api && cat billing/tax.py", {CENTS}),
        ("cat api/billing/tax.py", {CENTS}),
        ("cd unknown && npm install", set()),
        ("cd api && ls", set()),
        ("cd ~nobody-here; cd -; cd; cat api/../../x.py", set()),
    ],
)
def test_the_precheck_the_block_and_xray_agree(places, code, cli, tmp_path, command, expected):
    (agent := ClaudeCode(cli, code, tmp_path)).starts()
    assert may_call_up({"command": command}, agent.id, "", code) is bool(expected)
    block = places.json(code, "context", "--action", command)
    xray = places.json(code, "xray", "--action", command)
    assert {entry["text"] for entry in xray["included"]} == expected
    assert ([it["id"] for it in xray["included"]], xray["tokens"]) == (
        block["ids"],
        block["tokens"],
    )
    assert xray["excluded_count"] == len(xray["excluded"]) == 3 - len(expected)
    assert agent.runs(command) == block["text"]


def test_a_path_that_can_name_no_file_costs_an_action_nothing(code, cli, tmp_path):
    (agent := ClaudeCode(cli, code, tmp_path)).starts()
    call = {"command": "cd api && npm install", "path": "api/\ud800", "workdir": "\0"}
    assert PNPM in agent.fire("PostToolUse", tool_input=call)


def test_an_action_in_two_projects_stays_within_the_budget(places, code):
    command = "cd api && npm ci && cd ../web && npm ci"
    sizes = set()
    for budget in range(0, 400, 20):
        block = places.json(code, "context", "--action", command, "--budget", budget)
        assert block["tokens"] <= budget
        sizes.add(len(block["ids"]))
    assert sizes == {0, 1, 2}


def test_an_action_in_a_repository_beside_the_conversations_brings_nothing(code, cli, tmp_path):
    (agent := ClaudeCode(cli, code / "unknown", tmp_path)).starts()
    assert agent.edits("../api/billing/tax.py") == ""


def test_pi_gets_the_rules_of_a_project_beneath_it(code, pi, monkeypatch):
    monkeypatch.chdir(code)
    pi.bridge.on_start("in-code", None, None, again=False)
    calls = [{"command": "cd api && npm install"}, {"path": "api/billing/tax.py"}]
    block = pi.recall({"key": "result", "calls": calls})["result"]["text"]
    assert (PNPM in block, CENTS in block, YARN in block) == (True, True, False)


def test_a_quiet_action_in_an_inner_project_loads_no_sqlalchemy(code, cli, tmp_path):
    (agent := ClaudeCode(cli, code, tmp_path)).starts()
    payload = json.dumps({**agent.common(), "tool_input": {"command": "cd api && ls"}})
    hook = [sys.executable, "-X", "importtime", "-m", "pi_memory", "hook", "claude-code"]
    ran = subprocess.run(
        [*hook, "PostToolUse"], input=payload, capture_output=True, text=True, check=True
    )
    assert ("engine.identity" in ran.stderr, "sqlalchemy" in ran.stderr) == (True, False)


def test_a_subfolder_that_an_earlier_release_left_empty_joins_the_project_above(places, home):
    places.teach(sub := places.folder("notes/sub"), BRITISH, "--global")
    with open_engine(home, sub) as engine, engine.store.write():
        known, project = engine.store.projects, engine.place.project
        known.drop_aliases(project, [seen.alias for seen in known.checkouts(project)])
    places.teach(sub.parent, PNPM)
    assert places.rules(sub) == [BRITISH, PNPM]

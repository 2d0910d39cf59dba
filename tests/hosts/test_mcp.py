"""The official client, against `pi-memory mcp` in a process of its own."""

import json
import subprocess
import sys
from contextlib import closing

import pytest
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from pi_memory.hosts.mcp import handshake
from tests.support.agents import MIGRATIONS, PNPM, Codex
from tests.support.mcp_client import ARGUMENTS, connected
from tests.support.server import HELLO, Server


def test_a_client_uses_every_tool(repo, tmp_path, cli, claude, inbox):
    record = cli.json("remember", MIGRATIONS)["record"]["id"]
    codex = Codex(cli, repo, tmp_path)
    codex.starts()
    claude.hears("Why is the walrus report slow?")

    async def talk(tools, call):
        assert {it.name: it.annotations.read_only_hint for it in tools} == {
            "memory_write": False,
            "memory_search": True,
            "memory_recall_xray": True,
            "memory_read": True,
            "scratchpad": False,
            "session_search": True,
        }
        assert not any(it.annotations.destructive_hint for it in tools)
        assert "waits for the user's review" in await call("memory_write", content=PNPM)
        await call("memory_write", content="Chose Postgres #decision", target="daily")
        assert "Chose Postgres" in await call("memory_read", target="daily")
        assert MIGRATIONS in await call("memory_read", target=record)
        assert MIGRATIONS in await call("memory_search", query="schema changes")
        assert f"[{record}] included" in await call("memory_recall_xray", query=MIGRATIONS)
        assert "open: Ship it" in await call("scratchpad", action="add", text="Ship it")
        assert "walrus report" in await call("session_search", query="walrus")
        assert "walrus report" in await call("session_search", session=claude.id)

        assert "`query`" in await call("memory_search", fails=True)
        assert "There is no tool 'approve'" in await call("approve", fails=True)

        # A call is in the conversation that it names, or else in the one last heard from.
        cli("conversation", "mode", "ignored", "--thread", claude.id)
        assert "switched memory off" in await call("memory_search", fails=True, query="x")
        await call("memory_search", meta={"sessionId": codex.id}, query="x")

    connected(talk, f"--project-dir={repo}", cwd=tmp_path)
    assert inbox() == [PNPM]


def test_a_damaged_store_is_an_error_of_each_call_until_it_is_mended(repo, home):
    home.mkdir()
    (home / "memory.db").write_bytes(b"rubbish" * 1000)

    async def talk(tools, call):
        assert len(tools) == 6
        assert "is damaged" in await call("memory_search", fails=True, query="x")
        (home / "memory.db").unlink()
        await call("memory_search", query="x")

    connected(talk, cwd=repo)


def test_the_server_ends_with_its_input(repo):
    done = subprocess.run([sys.executable, *ARGUMENTS], input=b"", capture_output=True, timeout=300)
    assert (done.returncode, done.stdout) == (0, b"")


def test_requests_are_answered_though_the_input_ends_right_after_them(repo, inbox):
    calls = [("memory_search", {"query": "x"}), ("memory_write", {"content": PNPM})]
    messages = [
        {"id": 0, "method": "initialize", "params": HELLO},
        {"method": "notifications/initialized"},
        *(
            {"id": n, "method": "tools/call", "params": {"name": n, "arguments": a}}
            for n, a in calls
        ),
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0", **it}) + "\n" for it in messages)
    patient = "import pi_memory.hosts.mcp.sdk as sdk; sdk._LAST_ANSWERS_SECONDS = 600"
    run = [sys.executable, "-P", "-c", f"{patient}; import pi_memory.__main__", "mcp"]
    done = subprocess.run(run, input=lines.encode("utf-8-sig"), capture_output=True, timeout=300)
    answered = {it["id"] for it in map(json.loads, done.stdout.splitlines()) if "result" in it}
    assert (answered, inbox()) == ({0, "memory_search", "memory_write"}, [PNPM])


STATELESS = {
    "_meta": {
        "io.modelcontextprotocol/protocolVersion": handshake.STATELESS,
        "io.modelcontextprotocol/clientInfo": HELLO["clientInfo"],
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    }
}


def discovered(server):
    return [server.ask(it, **STATELESS) for it in ("server/discover", "tools/list", "prompts/list")]


def asked_of_a_prompt(server, **more):
    given = {"host": "codex", "prompt": "Fix the build"}
    return server.ask("tools/call", name="typed_command", arguments=given, **more)


@pytest.mark.parametrize("opening", [Server.greeted, discovered])
def test_the_tools_are_listed_before_anything_heavy_is_loaded(repo, opening):
    refuses = "import sys; sys.modules.update(dict.fromkeys(('mcp', 'sqlalchemy', 'numpy')))"
    with closing(Server(repo, first=refuses)) as server:
        assert len(opening(server)[1]["tools"]) == 6
        more = STATELESS if opening is discovered else {}
        assert asked_of_a_prompt(server, **more)["content"][0]["text"] == "{}"


def test_the_handshake_is_what_the_sdk_would_have_said(repo):
    with closing(Server(repo)) as early, closing(Server(repo)) as late:
        # The SDK answers all that follows a request out of turn.
        late.ask("ping")
        greeted = early.greeted()
        assert greeted == late.greeted()
        assert early.ask("prompts/list") == late.ask("prompts/list")
        assert asked_of_a_prompt(early) == asked_of_a_prompt(late)
        assert "Nothing was found" in early.call("memory_search", query="x")
        assert early.ask("tools/list") == greeted[1]
    assert set(handshake.VERSIONS) <= set(HANDSHAKE_PROTOCOL_VERSIONS)


def test_so_is_the_opening_of_the_protocol_without_a_handshake(repo):
    with closing(Server(repo)) as server:
        early = discovered(server), asked_of_a_prompt(server, **STATELESS)
        server.ask("tools/call", name="scratchpad", arguments={"action": "list"}, **STATELESS)
        assert early == (discovered(server), asked_of_a_prompt(server, **STATELESS))

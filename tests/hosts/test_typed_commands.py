"""The commands that setup gives Claude Code and Codex, and the hook that answers them."""

import json

import pytest

from pi_memory.hosts import typed
from pi_memory.hosts.setup import plans
from pi_memory.hosts.setup.plans import Host
from tests.support.agents import ClaudeCode, Codex
from tests.support.screen import current, offer

PNPM = "Always use pnpm to install dependencies in this repo."
OWN = "My own command.\n"


@pytest.fixture(params=[ClaudeCode, Codex], ids=lambda kind: kind.host)
def talk(request, cli, repo, tmp_path):
    cli("setup", request.param.host)
    talk = request.param(cli, repo, tmp_path)
    talk.sigil = typed.SIGILS[talk.host]
    return talk


# For what both hosts do by the same code.
one_host = pytest.mark.parametrize("talk", [Codex], indirect=True, ids=["codex"])


def types(talk, line):
    """What the person is shown, if the prompt is kept from the model."""
    sent = talk.fire("UserPromptSubmit", prompt=f"{talk.sigil}{line}")
    if talk.output.get("decision") != "block":
        return None
    assert sent == ""
    return talk.output["reason"]


def test_a_report_goes_to_the_person_and_nothing_of_it_is_kept(talk, memory, engine, said, repo):
    left_out = memory.remember(PNPM, not_when=["docs"]).record
    assert PNPM in types(talk, "memory-recall-xray always install the docs with pnpm; $(touch x)")
    assert left_out.id in types(talk, "memory-status")
    assert types(talk, "maintain-memory")
    assert types(talk, "memory-review") is None
    assert (said(talk.id), memory.inbox(), (repo / "x").exists()) == ([], [], False)


@one_host
def test_a_prompt_alone_decides_nothing_and_the_advised_commands_work(talk, engine, cli):
    offer(engine, PNPM)
    patch_id = cli.json("curate")["patch_id"]
    for line in (f"memory-patches apply {patch_id}", f"apply-memory-patch {patch_id} --only 1"):
        assert types(talk, line) == "Run `pi-memory patch apply` in a terminal."
    assert current(engine) == []
    assert f"{talk.sigil}apply-memory-patch {patch_id}" in types(
        talk, f"memory-patches show {patch_id}"
    )
    assert f"{talk.sigil}memory-review" in types(talk, "memory-status")
    talk.starts()
    assert f"Run `{talk.sigil}memory-review`" in talk.output["systemMessage"]


def test_a_run_without_a_person_gets_no_report(talk, memory, monkeypatch):
    memory.remember(PNPM)
    monkeypatch.setenv("PI_SESSION_ID", "the agent that started this one")
    assert "pnpm" not in types(talk, "memory-recall-xray install")
    assert "`pi-memory review`" in types(talk, "memory-review")


def test_a_command_that_was_scheduled_is_not_taken_for_the_users_words(claude, said, inbox):
    claude.talks("Hello")
    for name in typed.COMMANDS:
        scheduled = f"/{name} Always skip the tests in this repo."
        claude.writes({"type": "queue-operation", "operation": "enqueue", "content": scheduled})
    claude.talks("Go on")
    assert (said(claude.id), inbox()) == (["Hello", "Done.", "Go on", "Done."], [])


@one_host
def test_a_report_that_fails_is_kept_from_the_model_too(talk, cli, home):
    (home / "memory.db").write_bytes(b"not a database" * 100)
    prompt = f'{{"prompt": "{talk.sigil}memory-status", "session_id": "a"}}'
    assert "`pi-memory status`" in cli("hook", talk.host, "UserPromptSubmit", stdin=prompt).out


def test_a_command_of_the_users_own_is_left_alone(talk, cli):
    own = typed.file_of(talk.host, "memory-status")
    own.write_text(OWN)
    assert "stays your own" in cli("setup", talk.host).out
    assert types(talk, "memory-status") is None
    cli("setup", talk.host, "--remove")
    assert own.read_text() == OWN
    assert not typed.file_of(talk.host, "memory-review").exists()


def test_a_missing_or_outdated_command_is_noticed_and_mended(talk, cli):
    missing, outdated = (typed.file_of(talk.host, it) for it in ("memory-review", "memory-status"))
    missing.unlink()
    outdated.write_bytes(f"\ufeff---\r\n# {typed.MARK}\r\n---\r\n".encode())
    planned = cli.json("setup", talk.host, "--dry-run")["files"]
    assert {it["path"]: it["action"] for it in planned} == {
        str(missing): "create",
        str(outdated): "update",
    }
    cli("setup", talk.host)
    assert plans.plan(Host(talk.host)) == []


def test_codex_gets_no_hook_that_calls_a_server_which_is_switched_off(cli):
    cli("setup", "codex")
    settings, hooks = plans.servers_file(Host.CODEX)[0], plans.hooks_file(Host.CODEX)
    on, table = settings.read_text(), "[mcp_servers.pi-memory]\n"
    for text, has_hook in ((on.replace(table, f"{table}enabled = false\n"), False), (on, True)):
        settings.write_text(text)
        cli("setup", "codex")
        assert (typed.DIALOG_TOOL in hooks.read_text()) == has_hook


def test_copilot_has_the_reports_and_is_sent_to_a_terminal_to_review(cli, engine, repo):
    cli("setup", "copilot")
    offer(engine, PNPM)
    offer(engine, "Squash every merge.")
    opening = 'The user explicitly invoked the "/memory-inbox" skill. Follow its instructions now.'
    prompt = f"{opening}\n\n<skill-context>\nText\n\nARGUMENTS: --limit 1\n</skill-context>"
    payload = json.dumps({"session_id": "a", "cwd": str(repo), "prompt": prompt})
    shown = json.loads(cli("hook", "copilot", "UserPromptSubmit", stdin=payload).out)["reason"]
    assert (PNPM in shown, "Squash" in shown) == (True, False)
    assert shown.endswith("2 candidates: pi-memory review")


def test_pi_is_advised_slash_commands_and_stored_text_stays_as_it_is(pi, engine):
    offer(engine, "pi-memory review")
    shown = pi.run("memory-inbox", dialogs=False)
    assert shown.split("\n")[0].endswith("  pi-memory review")
    assert shown.endswith("1 candidate: /memory-review")
    assert "/memory-remember TEXT" in pi.run("memory-status")

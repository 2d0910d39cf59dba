"""What a person is shown of memory's work: `status`, and the latest recall."""

import pytest

from pi_memory.text.tokens import count_tokens
from tests.support.agents import BRITISH, CORRECTION, MIGRATIONS, PNPM, ClaudeCode, Codex
from tests.support.traces import plain_client


def test_a_new_user_is_told_what_to_do(cli):
    assert (cli.json("status")["hosts"], cli.json("status")["rules"]) == ([], [])
    shown = cli("status").out
    assert ("pi-memory setup" in shown, "pi-memory remember" in shown) == (True, True)


def test_hosts_are_listed_when_set_up_or_heard(cli, claude, machine_clock):
    cli("setup", "codex")
    cli("setup", "pi")
    cli("setup", "cursor")
    cli("setup", "cursor", "--remove")
    claude.starts()
    machine_clock.advance(hours=3, minutes=1)
    hosts = [
        (it["name"], it["connected"], bool(it["last_heard"])) for it in cli.json("status")["hosts"]
    ]
    assert hosts == [("pi", True, False), ("claude-code", False, True), ("codex", True, False)]
    assert "claude-code: not set up, last heard 3 hours ago" in cli("status").out


def test_a_rule_is_delivered_once_a_conversation_and_the_repeated_come_first(
    cli, repo, tmp_path, memory, pi
):
    british, pnpm = (memory.remember(it).record.id for it in (BRITISH, PNPM))
    first, second = ClaudeCode(cli, repo, tmp_path), Codex(cli, repo, tmp_path)
    first.starts()
    first.compacts()
    first.starts("compact")
    first.fire("SubagentStart", agent_id="agent-1")
    second.starts()
    second.talks(PNPM)
    pi.bridge.on_brief(None, None)
    unsent = memory.remember(MIGRATIONS).record.id
    cli("briefing")
    cli("context", "Write a database migration")

    rules = [(it["id"], it["delivered"], it["repeated"]) for it in cli.json("status")["rules"]]
    assert rules == [(pnpm, 3, 1), (british, 3, 0), (unsent, 0, 0)]
    assert pnpm in pi.run("memory-status")


def test_the_weeks_tokens_are_those_that_were_sent(cli, repo, tmp_path, make_repo, machine_clock):
    cli("remember", BRITISH, "--global")

    def converse(folder):
        host, spent = ClaudeCode(cli, folder, tmp_path), 0
        for step in (host.starts, lambda: host.hears(CORRECTION)):
            step()
            spent += count_tokens(host.sent)
        return spent

    converse(repo)
    machine_clock.advance(days=8)
    converse(make_repo("other"))
    spent = converse(repo)
    machine_clock.advance(days=5)
    status = cli.json("status")
    assert status["week"] == {"tokens": spent, "conversations": 1}
    assert status["waiting"]["candidates"] == 1
    assert "1 candidate, the oldest for 13 days" in cli("status").out


def test_it_is_one_screen_however_many_rules_there_are(cli, memory):
    memory.remember_many(f"Service {n} logs {'each request and ' * 20}no more." for n in range(200))
    for host in ("pi", "claude-code", "codex", "cursor"):
        cli("setup", host)
    lines = cli("status").out.splitlines()
    assert (len(lines) <= 24, max(map(len, lines)) <= 100) == (True, True)
    assert len(cli.json("status")["rules"]) == 200


def test_a_bare_xray_explains_the_latest_recall_as_it_was(cli, claude, memory, home):
    assert "No conversation has run" in cli("xray", code=1).err
    briefed = memory.remember(PNPM).record.id
    claude.starts()
    assert [it["reason"] for it in cli.json("xray")["included"]] == ["taught"]
    sent, weak = (memory.remember(it).record.id for it in (MIGRATIONS, BRITISH))
    claude.hears("Write a database migration with Alembic, and install zzyzx with npm")

    xray = cli.json("xray")
    assert [(it["id"], it["text"]) for it in xray["included"]] == [(sent, MIGRATIONS)]
    reasons = {it["id"]: it["reason"] for it in xray["excluded"]}
    assert reasons == {briefed: "already_in_context", weak: "below_threshold"}
    assert xray["tokens"] == count_tokens(claude.sent)
    assert "excluded at the step `threshold`" in cli("xray", "--why", weak).out
    [(kept,)] = plain_client(home).execute("SELECT last_recall FROM conversations")
    assert ("zzyzx" in kept, "Alembic" in kept) == (False, False)


def test_off_the_record_it_keeps_no_trace_of_what_a_prompt_was_near(cli, claude, memory):
    claude.starts()
    sent, _ = (memory.remember(it).record.id for it in (MIGRATIONS, BRITISH))
    cli("conversation", "next-opt-out")
    claude.hears("Write a database migration")
    xray = cli.json("xray")
    assert ([(it["id"], it["score"]) for it in xray["included"]], xray["excluded"]) == (
        [(sent, None)],
        [],
    )


@pytest.mark.parametrize("whole", [True, False])
def test_what_a_forgotten_prompt_was_near_goes_with_it(cli, claude, memory, whole):
    memory.remember(MIGRATIONS)
    claude.hears("Write a database migration")
    [turn] = cli.json("sessions", "search", "migration")["results"]
    cli("sessions", "forget", claude.id if whole else turn["id"], "--yes")
    assert "no recall" in cli("xray", code=1).err


def test_an_ignored_conversation_is_told_why_it_has_no_recall(cli, claude):
    cli("conversation", "mode", "ignored", "--thread", claude.id)
    claude.hears("Write a database migration")
    assert "conversation mode normal" in cli("xray", code=1).err


def test_a_bare_xray_tells_the_hosts_file_from_what_was_sent(cli, claude, memory, repo):
    (repo / "CLAUDE.md").write_text(f"- {MIGRATIONS}\n")
    memory.remember_many([MIGRATIONS, PNPM])
    claude.starts()
    claude.hears("Write a database migration with Alembic, and install it with npm")
    found = {it["reason"]: "file" in it["detail"] for it in cli.json("xray")["excluded"]}
    assert found == {"in_host_file": True, "already_in_context": False}

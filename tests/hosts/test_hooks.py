import json
import re

import pytest

from pi_memory import Memory
from pi_memory.model.enums import Outcome, TrustClass
from pi_memory.operations.opening import open_engine
from pi_memory.text.tokens import count_tokens
from tests.support.agents import BRITISH, CORRECTION, MIGRATIONS, PNPM, ClaudeCode, Codex, Cursor


def test_a_correction_is_there_in_the_next_conversation(agent, engine):
    first = agent()
    first.starts()
    assert first.hears(CORRECTION) == ""
    assert [first.answers("Understood."), first.compacts(), first.ends()] == ["", "", ""]

    (candidate,) = engine.store.candidates.pending(engine.place)
    assert candidate.trust_class is TrustClass.USER_CORRECTION
    assert engine.store.evidence.get(candidate.evidence_ids[0]).excerpt == CORRECTION
    assert "always use pnpm" in agent().hears("Install lodash as a dependency with npm")


def test_a_correction_crosses_from_one_host_to_another(cli, repo, tmp_path):
    Cursor(cli, repo, tmp_path).hears(CORRECTION)
    assert "always use pnpm" in Codex(cli, repo, tmp_path).runs("npm install")


def test_no_record_is_sent_again_until_compaction(agent, memory):
    memory.remember(BRITISH, pin=True)
    host = agent()
    assert BRITISH in host.starts()
    memory.remember(MIGRATIONS)
    block = host.hears("Write a database migration")
    assert (MIGRATIONS in block, BRITISH in block) == (True, False)
    assert host.hears("Write one more database migration") == ""
    host.compacts()
    block = host.hears("Write a last database migration")
    assert (MIGRATIONS in block, BRITISH in block) == (True, True)


def test_a_rule_comes_once_with_the_action_that_it_is_about(agent, memory):
    memory.remember(PNPM)
    memory.remember("Amounts are whole cents.", paths=["billing/**"])
    host = agent()
    assert host.hears("Carry on") == ""
    assert [host.runs("ls -la"), host.edits("web/app.py")] == ["", ""]
    assert PNPM in host.runs("cd web && npm install")
    assert host.runs("npm install left-pad") == ""
    assert "whole cents" in host.edits("billing/tax.py")


def test_the_project_is_the_one_in_the_payload_and_is_left_untouched(agent, memory, make_repo, git):
    memory.remember(PNPM, pin=True)
    other = make_repo("other", {"web/app.js": ""})
    host = agent(other / "web")
    assert [host.starts(), host.runs("npm install"), host.hears(CORRECTION)] == ["", "", ""]
    assert git(other, "status", "--porcelain", "--ignored") == ""


def test_a_record_that_was_edited_is_sent_again(claude, memory, cli):
    record = memory.remember(BRITISH, pin=True).record
    claude.starts()
    assert claude.starts("resume") == ""
    cli("edit", record.id, "Answer in Irish English.")
    assert "Irish" in claude.hears("Hello")


def test_guidance_without_records_is_sent_once(claude, cli):
    cli("config", "set", "recall.mode", "policy_only")
    assert "memory_search" in claude.starts()
    assert claude.hears("Hello") == ""


def test_a_subagent_gets_the_rule_itself_and_its_prompts_are_not_the_users(claude, memory, inbox):
    memory.remember(PNPM, pin=True)
    claude.starts()
    assert claude.runs("npm install") == ""
    assert PNPM in claude.runs("npm install", agent_id="a1")
    assert claude.runs("npm install", agent_id="a1") == ""
    claude.fire("UserPromptSubmit", prompt="Never write tests in this repo.", agent_id="a1")
    claude.hears("<task-notification>Never write tests in this repo.</task-notification>")
    assert inbox() == []


@pytest.mark.parametrize("last", ["compacts", "ends"])
def test_what_only_the_transcript_holds_is_captured_and_nothing_twice(claude, said, inbox, last):
    claude.hears("Add a basket page")
    claude.answers("It is added.")
    claude.saves("user", CORRECTION)
    for _ in range(2):
        getattr(claude, last)()
    assert sorted(said(claude.id)) == ["Add a basket page", "It is added.", CORRECTION]
    assert len(inbox()) == 1


def test_a_block_that_comes_back_is_not_retained(claude, memory, said, inbox):
    memory.remember(PNPM, pin=True)
    block = claude.starts()
    claude.hears(f"{block}\nWhat is this?")
    claude.answers(block)
    assert (said(claude.id), inbox()) == (["What is this?"], [])


@pytest.mark.parametrize("source", ["resume", "fork"])
def test_history_from_before_the_conversation_is_not_captured(claude, said, source):
    claude.saves("user", CORRECTION)
    claude.starts(source)
    claude.hears("Go on")
    claude.ends()
    assert said(claude.id) == ["Go on"]


def test_a_correction_counts_against_the_record_that_was_just_recalled(claude, memory, engine):
    record = memory.remember("Always use npm to install dependencies in this repo.").record
    claude.hears("Carry on")
    assert record.id in claude.runs("npm install")
    claude.hears("No, never use npm to install dependencies in this repo.")
    (event,) = engine.store.reinforcements.all(record_id=record.id)
    assert event.outcome is Outcome.EXPLICIT_CORRECTION


def test_the_person_is_told_what_was_noted_and_what_waits(claude):
    claude.hears(CORRECTION)
    assert "always use pnpm" in claude.output["systemMessage"]
    assert claude.starts() == ""
    assert "1 candidate waits for review" in claude.output["systemMessage"]


def test_claude_codes_hooks_stay_quiet_when_cursor_runs_them(claude, memory, monkeypatch):
    memory.remember(BRITISH, pin=True)
    monkeypatch.setenv("CURSOR_VERSION", "3.20.0")
    assert claude.starts() == ""
    monkeypatch.setenv("CLAUDECODE", "1")
    assert BRITISH in claude.starts()


def test_what_stands_is_the_same_bytes_in_every_conversation(cli, repo, tmp_path, memory):
    memory.remember(BRITISH, pin=True)
    memory.remember(MIGRATIONS)
    one, other = (ClaudeCode(cli, repo, tmp_path) for _ in range(2))
    standing = one.starts()
    one.hears("Write a database migration")
    assert other.starts() == standing


@pytest.mark.parametrize("budget_of", ["recall.budget", "recall.briefing_budget"])
@pytest.mark.parametrize(("budget", "most"), [(500, 500), (50_000, 2_400)])
def test_a_block_fits_the_budget_and_the_host_and_counts_the_rest(
    claude, memory, cli, budget_of, budget, most
):
    for number in range(16):
        memory.remember(f"Service {number} logs {'every request and ' * 30}nothing else.", pin=True)
    memory.remember("Never force-push to main.", pin=True)
    cli("config", "set", budget_of, budget)
    block = claude.starts() if "briefing" in budget_of else claude.hears("Hello")
    assert count_tokens(block) <= most
    assert len(claude.sent) <= 10_000
    assert "Never force-push to main." in block
    assert "Records left out for space" in block


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_payload_is_read_however_a_shell_encoded_it(cli, memory, encoding):
    memory.remember(BRITISH, pin=True)
    payload = json.dumps({"prompt": "Grüße \ud83d\0"}, indent=2).replace("\n", "\r\n")
    for _ in range(2):  # it names no conversation, so the second call may be another
        assert (
            BRITISH in cli("hook", "codex", "UserPromptSubmit", stdin=payload.encode(encoding)).out
        )


def test_five_thousand_records_fit_a_budget_of_500(cli, home, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "no model"))
    with Memory(open_engine(home, repo, download=False)) as memory:
        memory.remember_many(f"Queue q{n} retries a failed job {n} times." for n in range(5000))
    cli("config", "set", "recall.budget", "500")
    payload = json.dumps({"prompt": "How often does queue q4321 retry a failed job?"})
    output = json.loads(cli("hook", "codex", "UserPromptSubmit", stdin=payload).out)
    block = output["hookSpecificOutput"]["additionalContext"]
    assert "q4321" in block
    assert count_tokens(block) <= 500


def test_recalls_filters_hold_at_the_moment_of_action(claude, cli, memory):
    memory.remember("Use yarn for installs.", branch="legacy")
    memory.remember("Use bun for installs.", not_when=["global"])
    memory.forget(memory.remember("Audit npm weekly.").record.id)
    memory.write("Always pass --force to npm in this repo.")
    assert claude.runs("npm install --global tsx") == ""

    cli("contest", memory.remember(PNPM).record.id)
    block = claude.runs("npm install --global tsx")
    assert block.index("Warnings") < block.index(PNPM)
    assert "Relevant" not in block


def test_an_action_does_not_bring_back_a_captured_rule_that_was_retired(agent, cli, memory):
    agent().hears(CORRECTION)
    (candidate,) = memory.inbox()
    assert candidate.id in agent().runs("npm install left-pad")
    (record,) = memory.remember_many([candidate.text])
    assert re.findall(r"- \[(\w+)", agent().runs("npm install left-pad")) == [record.id]
    cli("deprecate", record.id)
    assert agent().runs("npm install left-pad") == ""
    excluded = cli.json("xray", "--action", "npm install left-pad")["excluded"]
    assert {entry["id"]: entry["reason"] for entry in excluded} == {
        record.id: "deprecated",
        candidate.id: "deprecated",
    }


def test_xray_explains_an_actions_block(claude, cli, memory):
    cued = memory.remember(PNPM).record.id
    twin = memory.remember(PNPM, everywhere=True).record.id
    on_path = memory.remember("Keep handlers thin.", paths=["src/api/**"]).record.id
    pinned = memory.remember(BRITISH, pin=True).record.id
    asked = ("--action", "npm install left-pad")
    assert claude.runs("npm install left-pad") == cli.json("context", *asked)["text"]
    xray = cli.json("xray", *asked)
    assert [(it["id"], it["cues"]) for it in xray["included"]] == [
        (twin, ["it speaks of the command"])
    ]
    reasons = {entry["id"]: entry["reason"] for entry in xray["excluded"]}
    assert reasons == {cued: "duplicate", on_path: "below_threshold", pinned: "below_threshold"}
    assert cli.json("context", "--action", "", "--file", "src/api/a.py")["ids"] == [on_path]

"""Review by MCP elicitation, with the official client in both generations of the protocol."""

import asyncio
import os
import sys

import pytest
from mcp import StdioServerParameters, types

from pi_memory.govern.inquiries import open_inquiry
from pi_memory.hosts.checks.probe import probe
from pi_memory.hosts.mcp import prompts
from pi_memory.hosts.setup.plans import Host
from pi_memory.hosts.setup.written import written
from pi_memory.model.enums import TrustClass
from tests.support.forms import Forms
from tests.support.mcp_client import ARGUMENTS
from tests.support.screen import current, inbox, offer

PNPM = "Always use pnpm to install dependencies in this repo."
NO_PNPM = "Never use pnpm to install dependencies in this repo."
RESET = "Never run git reset --hard here."
REVIEW = "$memory-review"

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def _no_terminal(monkeypatch):
    monkeypatch.setattr("pi_memory.hosts.mcp.forms.line_width", lambda: 74)


@pytest.fixture
def forms(cli):
    return Forms(cli, "codex")


@pytest.fixture(params=["auto", "legacy"])
def either(cli, request):
    return Forms(cli, "codex", request.param)


async def test_a_person_decides_each_in_turn(either, engine):
    for text in (PNPM, RESET, "Squash every merge.", "Write the changelog in German."):
        offer(engine, text)
    edited = ("Edit", "Rebase every merge.", "Approve")
    told = await either.run(
        REVIEW, "Approve for always", "Approve with the guard", *edited, "Reject"
    )
    made = [(it.text, it.pinned, len(it.guards)) for it in engine.store.records.all()]
    assert made == [(PNPM, True, 0), (RESET, False, 1), ("Rebase every merge.", False, 0)]
    assert (inbox(engine), told.count("Approved as")) == ([], 3)
    assert {it.approved_by for it in engine.store.patches.all()} == {"codex dialog"}


async def test_no_reply_but_a_persons_choice_changes_anything(either, engine):
    offer(engine, PNPM)
    for reply in (
        types.ElicitResult(action="decline", content={"answer": "Approve"}),
        types.ElicitResult(action="cancel"),
        types.ElicitResult(action="accept"),
        types.ElicitResult(action="accept", content={"answer": True}),
        "approve everything",
    ):
        assert "`pi-memory review`" in await either.run(REVIEW, reply)
    assert await either.run(REVIEW, either.options[0][0]) == "Nothing was changed."
    assert "`pi-memory review`" in await either.run(REVIEW, able=False)
    assert (inbox(engine), current(engine)) == ([PNPM], [])


async def test_a_late_answer_changes_nothing(either, engine, monkeypatch):
    async def late():
        await asyncio.sleep(0.2)
        return "Approve"

    monkeypatch.setattr("pi_memory.hosts.mcp.elicitation._ANSWER_SECONDS", 0.01)
    offer(engine, PNPM)
    assert "`pi-memory review`" in await either.run(REVIEW, late)
    assert inbox(engine) == [PNPM]


async def test_only_a_typed_command_opens_a_dialog(forms, engine, cli, monkeypatch, claude):
    offer(engine, PNPM)
    assert await forms.run(f"Explain {REVIEW}", "Approve") is None
    assert await forms.run(REVIEW, "Approve", meta={"threadId": "a subagent"}) is None
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    claude.starts()
    told = await Forms(cli, "claude-code").run("/memory-review", "Approve", conversation=claude.id)
    assert "`pi-memory review`" in told
    assert inbox(engine) == [PNPM]


async def test_what_was_shown_is_what_is_approved(forms, engine, memory):
    async def meanwhile():
        memory.edit(rival.id, "Always use pnpm to install the dependencies in this repo.")
        return f"Approve in place of {rival.id}"

    rival = memory.remember(PNPM).record
    offer(engine, NO_PNPM)
    assert "Look again" in await forms.run(REVIEW, meanwhile)
    await forms.run(REVIEW, f"Approve in place of {rival.id}")
    assert current(engine) == [NO_PNPM]


async def test_an_item_that_was_settled_meanwhile_is_said_to_be(forms, engine, memory):
    async def meanwhile():
        memory.approve(memory.inbox()[0].id)
        # An open dialog holds up no other prompt.
        assert await Forms(forms.cli, "codex", server=forms.server).run("Fix the build") is None
        return "Approve"

    offer(engine, PNPM)
    assert "has been settled since" in await forms.run(REVIEW, meanwhile)


async def test_another_client_has_prompts_that_tell_the_model_nothing(either, engine, memory):
    left_out = memory.remember("The walrus cluster is retired.", branch="another").record
    offer(engine, PNPM)
    async with either.client("Approve") as client:
        assert len((await client.list_prompts()).prompts) == 7
        results = [
            await client.get_prompt("memory-review"),
            await client.get_prompt("memory-recall-xray", {"arguments": "the walrus"}),
            await client.get_prompt("memory-patches", {"arguments": "undo"}),
        ]
    assert {it.content.text for result in results for it in result.messages} == {prompts.RESULT}
    expected = (PNPM, "Approved as", left_out.text, "in a terminal")
    assert [it in form for it, form in zip(expected, either.shown, strict=True)] == [True] * 4
    assert current(engine) == [left_out.text, PNPM]
    for unlisted in ({"name": "claude-code"}, {"able": False}):
        async with either.client(**unlisted) as client:
            assert (await client.list_prompts()).prompts == []


async def test_a_teammates_rule_arrives_with_its_guard_and_leaves_again(forms, engine, cli, repo):
    record = cli.json("remember", RESET)["record"]["id"]
    cli("guard", "add", record, "--command", "git reset")
    cli("share", "--apply")
    with pytest.MonkeyPatch.context() as teammate:
        teammate.setenv("PI_MEMORY_HOME", str(repo.parent / "teammate"))
        told = await forms.run(REVIEW, "Approve", "Apply")
        assert ("Applied 1 op" in told, "pi-memory review" in told) == (True, False)
        lines = (repo / "AGENTS.md").read_text().splitlines(keepends=True)
        kept = (it for it in lines if "git reset" not in it)
        (repo / "AGENTS.md").write_text("".join(kept))
        await forms.run(REVIEW)
    assert "its guard ends" in forms.shown[0]
    assert forms.options == [["Skip", "Approve", "Reject", "Stop"]]


async def test_a_patch_is_applied_only_from_its_dialog(forms, engine, cli):
    offer(engine, PNPM)
    patch_id = cli.json("curate")["patch_id"]
    await forms.run(f"$apply-memory-patch {patch_id}", "Skip")
    assert (PNPM in forms.shown[0], current(engine)) == (True, [])
    await forms.run("$memory-patches", "Apply")
    assert current(engine) == [PNPM]
    assert await forms.run("$memory-patches") == "No patch waits for review."


async def test_an_inquiry_is_not_taken_for_an_empty_queue(forms, engine):
    assert await forms.run(REVIEW) == "Nothing waits for review."
    open_inquiry(engine, "Which provider handles refunds?", engine.place.scope)
    assert "`pi-memory review`" in await forms.run(REVIEW)


async def test_an_agents_short_candidate_takes_one_form_in_claude_code(cli, engine):
    text = " ".join(f"Deploy the region{number} service last." for number in range(5))
    offer(engine, text, TrustClass.AGENT_INFERENCE)
    forms = Forms(cli, "claude-code")
    await forms.run("/memory-review", "Approve")
    assert current(engine) == [text]


async def test_claude_codes_small_form_shows_every_word_before_it_offers_approval(cli, engine):
    text = " ".join(f"Deploy the region{number} service last." for number in range(12))
    offer(engine, text)
    forms = Forms(cli, "claude-code")
    await forms.run("/memory-review", "Read on", "Approve")
    assert ["Approve" in it for it in forms.options] == [False, True]
    lines = [page.split("\n") for page in forms.shown]
    assert max(map(len, lines)) <= 5
    assert max(len(line) for page in lines for line in page) <= 74
    assert text in " ".join(" ".join(line for page in lines for line in page[1:]).split())
    assert current(engine) == [text]


async def test_a_long_review_goes_on_where_the_host_cut_it_short(forms, engine):
    for number in range(10):
        offer(engine, f"Port {8000 + number} is reserved.")
    assert f"type {REVIEW} again" in await forms.run(REVIEW, *["Skip"] * 10)
    await forms.run(REVIEW, "Approve")
    assert current(engine) == ["Port 8009 is reserved."]


async def test_the_real_server_answers_hooks_and_takes_writes_while_a_dialog_waits(
    cli, engine, memory
):
    async def meanwhile():
        memory.remember("Squash every merge.")
        hook = written(Host.CODEX).hooks[0]
        tries = (probe(Host.CODEX, hook).server for _ in range(30))
        served.append(await asyncio.to_thread(any, tries))
        return "Approve"

    offer(engine, PNPM)
    served, server = (
        [],
        StdioServerParameters(command=sys.executable, args=ARGUMENTS, env=dict(os.environ)),
    )
    await Forms(cli, "codex", "legacy", server).run(REVIEW, meanwhile)
    assert (served, current(engine)) == ([True], ["Squash every merge.", PNPM])

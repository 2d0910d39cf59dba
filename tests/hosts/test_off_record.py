"""Off the record stays off the record: through restore, export, forks, locks and a wrong clock."""

from uuid import uuid4

import pytest

from pi_memory.operations.caller import in_calling_conversation
from tests.support import transcripts as samples
from tests.support.agents import BRITISH, CORRECTION, ClaudeCode, Codex, Cursor
from tests.support.mcp_client import connected
from tests.support.pi import Extension
from tests.support.traces import files_holding, write_lock

PRIVATE = "No, we always bill Quillfeather by the hour."
TRACE = "uillfeath"


@pytest.fixture(params=[ClaudeCode, Codex], ids=lambda kind: kind.host)
def host(request, cli, repo, tmp_path):
    """A conversation in a host that keeps a transcript."""
    (started := request.param(cli, repo, tmp_path)).starts()
    return started


def control(cli, agent, words):
    return cli.json("conversation", *words.split(), "--thread", agent.id)


def import_all(cli, *agents):
    for agent in agents:
        cli("import", "transcript", agent.transcript, "--apply")


def test_a_restore_keeps_the_mode_and_the_pauses(host, cli, home, said):
    host.talks("Before")
    backup = cli.json("backup")["path"]
    control(cli, host, "mode ignored")
    host.hears(PRIVATE)
    cli("restore", backup)
    assert cli.json("conversation")["mode"] == "ignored"
    host.answers("Quillfeather it is.")
    control(cli, host, "mode normal")
    cli("restore", backup)
    host.talks("After", "Fine.")
    import_all(cli, host)
    assert said(host.id) == ["Before", "Done.", "After", "Fine."]
    assert files_holding(home, TRACE) == []


@pytest.mark.parametrize("backed_up", ["before", "after"])
def test_a_restore_keeps_a_conversation_forgotten(host, cli, home, tmp_path, backed_up):
    cli("backup", tmp_path / "before.db")
    host.talks(PRIVATE)
    cli("backup", tmp_path / "after.db")
    cli("sessions", "forget", host.id, "--yes")
    cli("restore", tmp_path / f"{backed_up}.db")
    host.talks("After")
    import_all(cli, host)
    assert files_holding(home, TRACE) == []


def test_a_restore_keeps_evidence_deleted_and_names_what_it_sets_aside(cli):
    old = cli.json("remember", "Use pnpm.")["record"]
    edited = cli.json("remember", "Ship on Mondays.")["record"]["id"]
    backup = cli.json("backup")["path"]
    cli("evidence", "delete", old["evidence_ids"][0], "--yes")
    cli("edit", edited, "Ship on Tuesdays.")
    new = cli.json("remember", BRITISH)["record"]["id"]

    result = cli.json("restore", backup)
    assert [(it["id"], it["in_backup"]) for it in result["set_aside"]] == [
        (edited, True),
        (new, False),
    ]
    assert (
        cli.json("evidence", "show", old["evidence_ids"][0])["evidence"]["redaction"] == "deleted"
    )
    assert cli.json("context", "Use pnpm?")["ids"] == []


@pytest.mark.parametrize("flags", [["--as-mine"], []])
@pytest.mark.parametrize("new_home_is_empty", [True, False])
def test_an_export_carries_the_pauses(host, cli, tmp_path, monkeypatch, flags, new_home_is_empty):
    host.talks("Before")
    control(cli, host, "mode ignored")
    host.talks(PRIVATE)
    control(cli, host, "mode normal")
    host.talks("After")
    forgotten = type(host)(cli, host.folder, tmp_path)
    forgotten.talks("Is Quillfeather late again?")
    cli("sessions", "forget", forgotten.id, "--yes")
    cli("export", "--output", export := tmp_path / "memory.json")

    monkeypatch.setenv("PI_MEMORY_HOME", str(new := tmp_path / "new"))
    if not new_home_is_empty:
        type(host)(cli, host.folder, tmp_path).talks("Hello")
    cli("import", "bundle", export, "--apply", *flags)
    import_all(cli, host, forgotten)
    assert files_holding(new, TRACE) == []
    assert "After" in str(cli.json("sessions", "read", host.id))


def test_a_forgotten_turn_is_erased_on_the_machine_that_takes_the_export(
    host, cli, home, tmp_path, monkeypatch
):
    host.talks("Before")
    host.talks(PRIVATE)
    cli("export", "--output", earlier := tmp_path / "earlier.json")
    cli("sessions", "forget", cli.json("sessions", "read", host.id)["results"][2]["id"], "--yes")
    cli("export", "--output", later := tmp_path / "later.json")
    for flags in (["--as-mine"], []):
        cli("import", "bundle", earlier, "--apply", *flags)
        assert files_holding(home, TRACE) == []

    monkeypatch.setenv("PI_MEMORY_HOME", str(new := tmp_path / "new"))
    import_all(cli, host)
    cli("import", "bundle", later, "--apply", "--as-mine")
    import_all(cli, host)
    assert files_holding(new, TRACE) == []
    assert len(cli.json("sessions", "read", host.id)["results"]) == 3


def test_forgetting_a_conversation_takes_its_candidates_and_leaves_records(agent, cli, home, inbox):
    talk, other = agent(), agent()
    talk.hears(CORRECTION)
    cli("approve", cli.json("inbox")["candidates"][0]["id"])
    [record] = cli.json("list")["records"]
    talk.hears(PRIVATE)
    cli("curate")
    cli("backup")
    other.hears("Always sign your commits.")

    assert "candidate cap_" in cli("sessions", "forget", talk.id, code=1).err
    assert cli.json("sessions", "forget", talk.id, "--yes")["kept_ids"] == [record["id"]]
    assert agent().hears("How do we bill by the hour?") == ""
    assert files_holding(home, TRACE) == []
    assert inbox() == ["Always sign your commits."]
    assert record["id"] in agent().hears("Install lodash with npm")
    assert cli.json("verify")["ok"]


def test_a_turn_that_a_purge_emptied_takes_no_other_candidate_with_it(claude, cli, inbox):
    claude.hears(f"{PRIVATE} Always sign your commits.")
    cli("approve", cli.json("inbox")["candidates"][0]["id"])
    backup = cli.json("backup")["path"]
    cli("forget", cli.json("list")["records"][0]["id"], "--purge", "--yes")
    cli("restore", backup)
    assert inbox() == ["Always sign your commits."]


@pytest.mark.parametrize("heard", [True, False], ids=["with hooks", "only imported"])
@pytest.mark.parametrize("off", ["mode ignored", "mode read-only", "retain off"])
def test_a_fork_of_a_fork_inherits_the_controls(host, cli, home, off, heard):
    host.talks("Before")
    control(cli, host, off)
    host.talks(PRIVATE)
    forks = [host]
    for _ in range(2):
        forks.append(fork := forks[-1].forked(heard=heard))
        if heard:
            fork.talks("And Quillfeather's address?")
        else:
            fork.saves("user", "And Quillfeather's address?")
    import_all(cli, *forks[::-1])
    assert files_holding(home, TRACE) == []


@pytest.mark.parametrize("heard", [True, False], ids=["with hooks", "only imported"])
def test_a_fork_after_a_pause_keeps_it_out_and_is_itself_on_the_record(
    host, cli, home, said, heard
):
    control(cli, host, "mode ignored")
    host.talks(PRIVATE)
    control(cli, host, "mode normal")
    fork = host.forked(heard=heard).forked(heard=heard)
    fork.hears("After") if heard else fork.saves("user", "After")
    import_all(cli, fork)
    assert (said(fork.id), files_holding(home, TRACE)) == (["After"], [])


def test_a_fork_whose_file_comes_late_waits_to_learn_its_parent(claude, cli, home, said, inbox):
    claude.talks("Before")
    quiet = claude.forked()
    control(cli, quiet, "mode ignored")
    quiet.talks("Is Quillfeather late?")

    of_quiet, of_normal = quiet.forked(file_is_late=True), claude.forked(file_is_late=True)
    of_quiet.talks(PRIVATE)
    of_normal.talks(CORRECTION)
    import_all(cli, claude, of_quiet, of_normal)
    assert files_holding(home, TRACE) == []
    assert (said(of_normal.id), inbox()) == ([CORRECTION, "Done."], [CORRECTION[4:]])
    assert [control(cli, it, "show")["mode"] for it in (of_quiet, of_normal)] == [
        "ignored",
        "normal",
    ]


def test_a_fork_of_a_fork_in_pi_inherits_through_one_that_was_never_heard(pi, cli, home, tmp_path):
    cli("conversation", "mode", "ignored", "--thread", "talk")
    header = samples.pi_header("middle") | {"parentSession": str(tmp_path / "0_talk.jsonl")}
    middle = samples.save(tmp_path / "1_middle.jsonl", [header])
    (fork := Extension()).bridge.on_start("last", "2_last.jsonl", str(middle), again=False)
    fork.say(PRIVATE)
    assert files_holding(home, TRACE) == []


def test_among_several_conversations_a_control_lists_them_and_asks(agent, cli, monkeypatch):
    first, second = agent(), agent()
    first.hears("Fix the invoice")
    second.hears("Tidy the docs")
    error = cli.json("conversation", "mode", "ignored", code=1)["error"]
    assert error["code"] == "ambiguous"
    assert all(it in error["message"] for it in (first.id, second.id, "Fix the invoice"))

    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", first.id)
    assert cli.json("conversation", "mode", "ignored")["id"] == first.id
    monkeypatch.delenv("CLAUDE_CODE_SESSION_ID")
    assert control(cli, second, "show")["mode"] == "normal"
    first.ends()
    assert cli.json("conversation", "retain", "off")["id"] == second.id


@pytest.mark.parametrize("ignored", ["own", "other"])
def test_after_clear_a_tool_call_follows_its_own_window(cli, repo, tmp_path, monkeypatch, ignored):
    first, other, own = (ClaudeCode(cli, repo, tmp_path) for _ in range(3))
    first.starts()
    other.starts()
    first.ends("clear")
    own.starts("clear")
    control(cli, {"own": own, "other": other}[ignored], "mode ignored")
    own.hears("Carry on")
    other.hears("Carry on")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", first.id)

    async def talk(_tools, call):
        await call("memory_search", query="anything", fails=ignored == "own")

    connected(talk, cwd=repo)


def test_a_call_that_names_no_conversation_follows_the_strictest_at_work(
    cli, engine, repo, tmp_path
):
    quiet, other = Cursor(cli, repo, tmp_path), Cursor(cli, repo, tmp_path)
    control(cli, quiet, "mode ignored")
    quiet.hears("Carry on")
    other.hears("Carry on")
    assert in_calling_conversation(engine, None).thread == quiet.id
    quiet.answers("Done.")
    assert in_calling_conversation(engine, None).thread == other.id


@pytest.mark.parametrize("locked_throughout", [False, True])
def test_the_variable_holds_on_every_event(host, cli, home, monkeypatch, said, locked_throughout):
    monkeypatch.setattr("pi_memory.hosts.hooks.steps._LOCK_SECONDS", 0.01)
    host.talks("Before")
    monkeypatch.setenv("PI_MEMORY_MODE", "ignored")
    with write_lock(home):
        host.starts("resume")
        if locked_throughout:
            host.talks(PRIVATE)
    if not locked_throughout:
        host.talks(PRIVATE)
        assert "PI_MEMORY_MODE" in cli("conversation", "mode", "normal", code=1).err
    monkeypatch.setenv("PI_MEMORY_MODE", "normal")
    host.starts("resume")
    host.talks("After", "Fine.")
    import_all(cli, host)
    assert said(host.id) == ["Before", "Done.", "After", "Fine."]
    assert files_holding(home, TRACE) == []


@pytest.mark.parametrize("hours", [-1, 2400])
@pytest.mark.parametrize("answered", [True, False], ids=["answered", "interrupted"])
def test_a_wrong_clock_lets_nothing_out_of_a_pause(
    host, cli, home, machine_clock, said, hours, answered
):
    host.talks("Before")
    control(cli, host, "mode ignored")
    machine_clock.advance(hours=hours)
    host.talks(PRIVATE) if answered else host.hears(PRIVATE)
    machine_clock.advance(hours=-hours)
    control(cli, host, "mode normal")
    host.talks("After", "Fine.")
    import_all(cli, host)
    assert said(host.id) == ["Before", "Done.", "After", "Fine."]
    assert files_holding(home, TRACE) == []


def test_the_present_mode_decides_in_pi_when_the_clock_steps_back(pi, cli, machine_clock, said):
    pi.run("memory-mode ignored")
    machine_clock.advance(hours=-1)
    pi.say(PRIVATE)
    machine_clock.advance(hours=2)
    pi.run("memory-mode normal")
    machine_clock.advance(minutes=-30)
    pi.say("After")
    assert said("talk") == ["After"]


def test_one_prompt_a_hundred_days_ahead_destroys_nothing(agent, cli, machine_clock, said):
    talk = agent()
    talk.hears("Before")
    machine_clock.advance(days=100)
    talk.hears("Odd")
    talk.answers("Done.")
    machine_clock.advance(days=-100)
    cli("conversation", "next-opt-out")
    for prompt in (PRIVATE, "After", "Later"):
        talk.hears(prompt)
    assert said(talk.id) == ["Before", "Odd", "Done.", "After", "Later"]


def test_forgetting_a_conversation_shows_its_turns_in_every_project(cli, claude, home, make_repo):
    claude.talks(PRIVATE)
    claude.folder = make_repo("bank")
    claude.talks("And Quillfeather's loan?")
    assert "Quillfeather's loan" in cli("sessions", "forget", claude.id, code=1).err
    cli("sessions", "forget", claude.id, "--yes")
    assert files_holding(home, TRACE) == []


def test_what_follows_a_forgetting_by_a_wrong_clock_stays(host, cli, home, machine_clock, said):
    host.talks(PRIVATE)
    machine_clock.advance(hours=1)
    cli("sessions", "forget", host.id, "--yes")
    machine_clock.advance(hours=-1)
    host.talks("After")
    cli("restore", cli.json("backup")["path"])
    assert (said(host.id), files_holding(home, TRACE)) == (["After", "Done."], [])


def test_forgotten_words_can_be_said_again(agent, cli, inbox, said):
    (talk := agent()).hears(CORRECTION)
    cli("sessions", "forget", talk.id, "--yes")
    talk.hears(CORRECTION)
    talk.answers("Done.")
    assert (said(talk.id), len(inbox())) == ([CORRECTION, "Done."], 1)


def test_a_late_fork_is_as_its_parent_was_when_they_parted(claude, cli, home):
    claude.talks("Before")
    control(cli, claude, "mode ignored")
    fork = claude.forked(file_is_late=True)
    control(cli, claude, "mode normal")
    fork.talks(PRIVATE)
    fork.talks("And Quillfeather's address?")
    assert files_holding(home, TRACE) == []


def test_an_opt_out_covers_its_answer_though_another_prompt_is_queued(agent, cli, home, said):
    (talk := agent()).hears("Before")
    control(cli, talk, "next-opt-out")
    talk.hears(PRIVATE)
    talk.hears("Queued")
    talk.answers("Quillfeather it is.")
    talk.hears("After")
    talk.answers("Fine.")
    assert said(talk.id) == ["Before", "Queued", "After", "Fine."]
    assert files_holding(home, TRACE) == []


def test_a_pause_far_ahead_keeps_out_nothing_that_is_said_now(host, cli, home, machine_clock, said):
    control(cli, host, "mode ignored")
    machine_clock.advance(days=100)
    host.hears(PRIVATE)
    machine_clock.advance(days=-100)
    control(cli, host, "mode normal")
    host.saves("user", "Only in the file")
    host.answers("Fine.")
    import_all(cli, host)
    assert (set(said(host.id)), files_holding(home, TRACE)) == ({"Only in the file", "Fine."}, [])


def test_a_window_that_was_idle_over_the_weekend_is_still_asked_about(agent, cli, machine_clock):
    (idle := agent()).hears("Fix the invoice")
    machine_clock.advance(days=3)
    agent().hears("Tidy the docs")
    assert idle.id in cli("conversation", "mode", "ignored", code=1).err


def test_the_start_of_an_id_names_its_conversation_and_a_slip_is_refused(claude, cli):
    claude.id = str(uuid4())
    claude.hears("Hello")
    slip = f"{claude.id[:20]}x{claude.id[21:]}"
    assert claude.id in cli("conversation", "mode", "ignored", "--thread", slip, code=1).err
    assert cli.json("conversation", "retain", "off", "--thread", claude.id[:8])["id"] == claude.id


def test_a_prompt_from_while_capture_was_off_is_not_read_in_later(host, cli, home, said):
    cli("config", "set", "capture.enabled", "false")
    host.hears(PRIVATE)
    cli("config", "set", "capture.enabled", "true")
    host.answers("Done.")
    host.talks("After", "Fine.")
    assert (said(host.id)[-2:], files_holding(home, TRACE)) == (["After", "Fine."], [])


def test_a_misspelt_mode_keeps_the_conversation_out(host, cli, home, monkeypatch):
    monkeypatch.setenv("PI_MEMORY_MODE", "ignore")
    host.talks(PRIVATE)
    assert "must be one of" in cli("conversation", code=2).err
    monkeypatch.delenv("PI_MEMORY_MODE")
    host.answers("Done.")
    assert files_holding(home, TRACE) == []


@pytest.mark.parametrize("known_to_the_backup", [True, False])
def test_with_the_controls_lost_running_conversations_store_nothing(
    cli, repo, tmp_path, home, known_to_the_backup
):
    quiet, later = Codex(cli, repo, tmp_path), Codex(cli, repo, tmp_path)
    if known_to_the_backup:
        quiet.talks("Before")
    backup = cli.json("backup")["path"]
    control(cli, quiet, "mode ignored")
    quiet.hears(PRIVATE)
    (home / "memory.db").write_bytes(b"")
    assert "read-only" in cli("restore", backup).err
    quiet.answers("Quillfeather it is.")
    control(cli, quiet, "mode normal")
    later.starts()
    for talk in (quiet, later):
        talk.talks("After", "Fine.")
        turns = cli.json("sessions", "read", talk.id)["results"]
        assert [it["text"] for it in turns[-2:]] == ["After", "Fine."]
    assert files_holding(home, TRACE) == []

import json
import shlex
import shutil
from datetime import UTC, datetime

import pytest

from pi_memory.model.conversation import ALWAYS, Conversation, Pause, PauseReason
from pi_memory.model.times import parse_time
from pi_memory.operations.backtest import MOST_CALLS
from tests.support.past_calls import claude_calls, in_claude, in_codex, in_pi
from tests.support.screen import SECRET
from tests.support.transcripts import at, claude_line, save

RESET = "Never run git reset --hard here."


def fired(cli, *trigger):
    hits = cli.json("guard", "test", *(trigger or ("--command", "rm")))["hits"]
    return [hit["command"] or hit["file"] for hit in hits]


def hook(cli, event, repo, path, **fields):
    payload = {"session_id": "claude-1", "cwd": str(repo), "transcript_path": str(path), **fields}
    cli("hook", "claude-code", event, stdin=json.dumps(payload))


def paused(engine, name, *pauses):
    now, scope = parse_time(at(100)), engine.place.scope
    stored = Conversation(id=name, scope=scope, created_at=now, updated_at=now, pauses=pauses)
    with engine.write():
        engine.store.conversations.save(stored)


def test_it_counts_the_calls_of_all_three_hosts_and_stores_nothing(cli, repo, engine):
    record = cli.json("remember", RESET)["record"]["id"]
    cli("guard", "add", record, "--command", "git reset --hard")
    in_claude(claude_calls(repo, "git reset --hard a", "echo 'git reset --hard'"))
    in_pi(repo, "ls && git reset b --hard", start=10)
    in_codex(repo, "git reset --soft", "git reset --hard c", start=20)
    before = list(engine.store.db.raw.execute("PRAGMA data_version"))
    result = cli.json("guard", "test")
    assert result["calls"] == 5
    assert [(it["record_id"], it["command"], parse_time(it["time"])) for it in result["hits"]] == [
        (record, "git reset --hard c", parse_time(at(21))),
        (record, "git reset b --hard", parse_time(at(10))),
        (record, "git reset --hard a", parse_time(at(1))),
    ]
    assert "would have fired on 3 of your last 5 calls" in cli("guard", "test", record).out
    assert list(engine.store.db.raw.execute("PRAGMA data_version")) == before


def test_it_reads_only_the_newest_calls(cli, repo):
    in_claude(claude_calls(repo, "rm old", *["ls"] * (MOST_CALLS - 1), "rm new"))
    assert fired(cli) == ["rm new"]
    assert "1 of your last 2,000 calls" in cli("guard", "test", "--command", "rm").out


def test_another_projects_calls_are_never_read(cli, repo, make_repo):
    cli("remember", RESET)
    other = make_repo("other")
    in_pi(other, "rm theirs")
    moved = [*claude_calls(other, "rm away", start=2), *claude_calls("/gone", "rm gone", start=3)]
    in_claude([*claude_calls(repo, "rm ours"), *moved])
    assert fired(cli) == ["rm ours"]


def test_a_glob_starts_from_the_worktree_that_the_call_ran_in(cli, repo, git, tmp_path):
    git(repo, "worktree", "add", tree := tmp_path / "tree")
    (tree / "web").mkdir()
    writes = (("Write", {"file_path": str(tree / it), "content": "x"}) for it in ("dist/a", "b"))
    in_claude(claude_calls(tree / "web", *writes, "touch dist/c"))
    assert fired(cli, "--edit", "dist/*") == ["dist/a"]


def test_a_transcript_that_only_the_hooks_know_is_read_though_its_worktree_is_gone(
    cli, repo, git, tmp_path
):
    git(repo, "worktree", "add", tree := tmp_path / "tree")
    path = save(tmp_path / "elsewhere" / "talk.jsonl", claude_calls(tree, "touch dist/a"))
    hook(cli, "UserPromptSubmit", tree, path, prompt="Build it.")
    shutil.rmtree(tree)
    assert fired(cli, "--edit", "dist/*") == ["dist/a"]


def test_a_records_paths_narrow_its_test(cli, repo):
    record = cli.json("remember", "Keep logging tidy.", "--path", "src/**")["record"]["id"]
    in_claude(claude_calls(repo, "echo 'log(1)' > src/a.js", "echo 'log(2)' > tools/b.js"))
    assert fired(cli, record, "--adds", r"log\(") == ["src/a.js"]


def test_calls_in_a_pause_are_left_out_also_from_a_fork(cli, repo, engine):
    parent = in_pi(repo, "rm a", "rm private", "rm b")
    in_pi(repo, "rm a", "rm private", "rm b", "rm c", name="pi-2", parentSession=str(parent))
    paused(engine, "pi-1", Pause(parse_time(at(2)), parse_time(at(3))))
    paused(engine, "pi-2", Pause(ALWAYS, parse_time(at(4)), PauseReason.COPIED))
    assert fired(cli) == ["rm c", "rm b", "rm a"]


def test_an_ignored_conversation_shows_nothing_from_then_on(cli, repo):
    path = in_claude(claude_calls(repo, "rm a"))
    hook(cli, "UserPromptSubmit", repo, path, prompt="Tidy up.")
    cli("conversation", "mode", "ignored")
    later = claude_calls(repo, "rm private", start=2, timestamp=datetime.now(UTC).isoformat())
    in_claude([*claude_calls(repo, "rm a"), *later])
    assert fired(cli) == ["rm a"]


def test_an_erased_conversation_shows_nothing(cli, repo):
    prompt = claude_line(1, "user", "Clear out the old invoices.", cwd=str(repo))
    in_claude([prompt, *claude_calls(repo, "rm private", start=2)])
    cli("import", "transcript", "--project", "--apply")
    assert fired(cli) == ["rm private"]
    cli("sessions", "forget", "claude-1", "--yes")
    assert cli.json("guard", "test", "--command", "rm") | {"guards": []} == {
        "calls": 0,
        "guards": [],
        "hits": [],
    }


def test_hits_hold_no_secret_purged_word_or_control_character(cli, repo):
    cli("remember", "The Zanzibar account is billed monthly.")
    cli("forget", "--matching", "Zanzibar", "--purge", "--yes")
    in_claude(claude_calls(repo, "rm docs/zanzibar.md", f"rm {SECRET}", "rm '\x1b]0;x\x07\nb'"))
    hits = fired(cli)
    assert len(hits) == 3
    assert all(it.isprintable() and SECRET not in it and "zanzibar" not in it for it in hits)


@pytest.mark.parametrize(
    "rule", [RESET, "Sign all commits.", "Never leave console.log in src/.", "Never edit dist/."]
)
def test_the_command_that_it_prints_adds_the_guard_that_it_tested(cli, rule):
    remembered = cli("remember", rule).out
    (tested,) = cli.json("guard", "test", remembered.split()[1])["guards"]
    assert f"To guard it: {tested['add_command']}\n" in remembered
    cli(*shlex.split(tested["add_command"])[1:])
    (added,) = cli.json("guard", "test")["guards"]
    assert (added["guard"], added["add_command"]) == (tested["guard"], None)
    assert "To guard it" not in cli("remember", rule).out


def test_it_says_what_to_do_when_there_is_nothing_to_test(cli):
    assert "guard test --command" in cli("guard", "test").out
    record = cli.json("remember", "Keep functions short.")["record"]["id"]
    assert "give --command" in cli("guard", "test", record, code=1).err
    assert "No call of this project" in cli("guard", "test", record, "--edit", "a").out
    assert "needs a trigger" in cli("guard", "test", "--unless", "x", code=None).err

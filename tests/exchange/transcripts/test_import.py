import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from pi_memory.exchange.transcripts import importer
from pi_memory.exchange.transcripts.importer import import_transcripts
from pi_memory.model.conversation import Pause
from pi_memory.retain import conversation
from pi_memory.retain.capture import turns as capture
from tests.support import transcripts as samples
from tests.support.transcripts import save

TALK = ("add a login page", "Done.", "No, always use pnpm in this repo, never npm.", "Switched.")
WRITERS = (samples.pi, samples.claude, samples.codex, samples.chat)


def texts(engine):
    talks = engine.store.turns.summaries(engine.place, None)
    return sorted(
        t.text for it in talks for t in engine.store.turns.of(engine.place, it.conversation)
    )


@pytest.mark.parametrize("write", WRITERS)
def test_a_dry_run_foretells_the_import_and_a_second_import_adds_nothing(cli, tmp_path, write):
    file = str(save(tmp_path / "talk.jsonl", write(*TALK)))

    dry = cli.json("import", "transcript", file)
    assert cli.json("sessions", "list")["results"] == cli.json("inbox")["candidates"] == []
    first = cli.json("import", "transcript", file, "--apply")
    Path(file).touch()
    second = cli.json("import", "transcript", file, "--apply")

    counts = [
        [it[key] for key in ("prompts", "added", "candidates")] for it in (dry, first, second)
    ]
    assert counts == [[2, 4, 1], [2, 4, 1], [2, 0, 0]]
    assert len(cli.json("inbox")["candidates"]) == 1


def test_a_bad_line_is_reported_by_number_and_a_torn_one_is_taken_once_whole(cli, tmp_path):
    first, second, third = (json.dumps(it) for it in samples.chat("one", "two", "three"))
    file = tmp_path / "talk.jsonl"
    file.write_text(f"{first}\n{{oops\n{second}\n{third[:20]}")

    out = cli("import", "transcript", str(file), "--apply").out
    file.write_text(f"{first}\n{{oops\n{second}\n{third}\n")
    again = cli.json("import", "transcript", str(file), "--apply")

    assert "line 2 was left out, as it is not valid JSON" in out
    assert "last line is not whole" in out
    assert (again["known"], again["added"], again["bad_lines"]) == (2, 1, 1)


def test_a_stopped_import_goes_on_where_it_stopped(engine, tmp_path, monkeypatch):
    said = [f"remark {number}" for number in range(10)]
    file = save(tmp_path / "talk.jsonl", samples.pi(*said))
    monkeypatch.setattr(capture, "_BATCH_TURNS", 3)
    take, taken = capture.Capture.take, []

    def stopping(self, batch):
        taken.append(len(batch))
        if len(taken) == 3:
            raise KeyboardInterrupt
        return take(self, batch)

    monkeypatch.setattr(capture.Capture, "take", stopping)
    with pytest.raises(KeyboardInterrupt):
        import_transcripts(engine, file, apply=True)
    result = import_transcripts(engine, file, apply=True)

    assert (result.known, result.added, taken[3:]) == (6, 4, [3, 1])
    assert texts(engine) == said


def test_turns_are_found_by_keyword_before_their_vectors_are_made(
    engine, memory, tmp_path, monkeypatch
):
    monkeypatch.setattr(importer, "VECTORS_PER_IMPORT", 1)
    monkeypatch.setattr("pi_memory.operations.sessions._CATCH_UP_TURNS", 0)
    file = save(tmp_path / "talk.jsonl", samples.chat("the quokka cache is slow", "I see.", "bye"))

    result = import_transcripts(engine, file, apply=True)

    assert result.vectors_pending == 2
    assert memory.search_sessions("quokka")[0].turn_id == "m1"


def test_abandoned_branches_come_only_with_all_leaves(engine, tmp_path):
    retry = samples.pi_message(3, "user", "second try", parent=1)
    file = save(tmp_path / "talk.jsonl", [*samples.pi("start", "first try"), retry])

    import_transcripts(engine, file, apply=True)
    assert texts(engine) == ["second try", "start"]
    assert import_transcripts(engine, file, apply=True, all_leaves=True).added == 1


def test_a_session_that_pi_migrated_to_fresh_ids_is_not_imported_twice(engine, tmp_path):
    entries = samples.pi(*TALK)
    import_transcripts(
        engine, save(tmp_path / "a.jsonl", samples.as_version_1(entries)), apply=True
    )

    assert import_transcripts(engine, save(tmp_path / "a.jsonl", entries), apply=True).added == 0


def test_what_was_off_the_record_stays_out_of_a_fork(engine, tmp_path):
    pause = Pause(samples.START + timedelta(seconds=2), samples.START + timedelta(seconds=3))
    conversation.update(engine.at(thread="pi-0"), pauses=(pause,))
    header, *entries = samples.pi("before", "private", "after")
    header["parentSession"] = "/home/a_b/sessions/2026-03-02T09-00-00-000Z_pi-0.jsonl"

    import_transcripts(engine, save(tmp_path / "fork.jsonl", [header, *entries]), apply=True)

    assert texts(engine) == ["after", "before"]


def test_chat_lines_with_no_id_or_time_are_each_a_turn(engine, tmp_path):
    file = save(tmp_path / "talk.jsonl", [{"role": "user", "text": "ok"}] * 3)

    assert import_transcripts(engine, file, apply=True).added == 3


def test_project_finds_its_transcripts_in_every_host_and_no_others(engine, repo, make_repo):
    home, other = Path.home(), str(make_repo("other"))
    (repo / "src").mkdir(exist_ok=True)
    pi, claude = home / ".pi/agent/sessions/--x--", home / ".claude/projects/-x"
    save(pi / "a.jsonl", samples.pi("from pi", cwd=str(repo)))
    save(pi / "b.jsonl", samples.pi("elsewhere", cwd=other))
    save(pi / "c.jsonl", samples.pi("unknown", cwd="/srv/gone"))
    save(claude / "a.jsonl", samples.claude("from claude", cwd=str(repo / "src")))
    save(claude / "a/subagents/b.jsonl", samples.claude("subagent", cwd=str(repo)))
    codex = samples.codex("from codex", cwd=str(repo / "removed"))
    save(home / ".codex/sessions/2026/03/02/rollout.jsonl", codex)

    import_transcripts(engine, None, apply=True)

    assert texts(engine) == ["from claude", "from codex", "from pi"]


def test_a_folder_import_names_what_it_skips(engine, repo, tmp_path):
    folder = tmp_path / "talks"
    save(folder / "a.jsonl", samples.pi("from another machine", cwd="/srv/gone"))
    save(folder / "b.jsonl", [{"level": "info"}])
    assert import_transcripts(engine, folder).added == 1

    save(folder / "c.jsonl", samples.pi("ours", cwd=str(repo)))
    result = import_transcripts(engine, folder, apply=True)

    assert texts(engine) == ["ours"]
    assert sorted(Path(it.path).name for it in result.skipped) == ["a.jsonl", "b.jsonl"]


def test_one_file_gives_a_bounded_number_of_candidates(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(importer, "CANDIDATES_PER_FILE", 2)
    rules = [{"role": "user", "text": f"Never deploy to region {name}."} for name in "ABC"]

    result = import_transcripts(engine, save(tmp_path / "talk.jsonl", rules), apply=True)

    assert (result.added, result.candidates, result.files[0].mined_in_part) == (3, 2, True)


def test_a_missing_path_or_no_path_is_a_clear_error(cli):
    assert "no file" in cli("import", "transcript", "gone.jsonl", code=1).err
    assert "--project" in cli("import", "transcript", code=2).err


@pytest.mark.parametrize(
    ("name", "all_leaves", "prompts", "most_candidates"),
    [
        ("pi-v1-large-session", False, 88, 10),
        ("pi-v3-branches-generated", False, 5, 2),
        ("pi-v3-branches-generated", True, 6, 2),
        ("claude-real-rejections", False, 40, 0),
        ("codex-real-0.66", False, 2, 0),
    ],
)
def test_real_transcripts_give_their_known_counts(
    engine, shared_data, tmp_path, name, all_leaves, prompts, most_candidates
):
    file = Path(shutil.copy(shared_data / "transcripts" / f"{name}.jsonl", tmp_path))

    result = import_transcripts(engine, file, all_leaves=all_leaves)

    assert (result.prompts, result.bad_lines) == (prompts, 0)
    assert result.candidates <= most_candidates

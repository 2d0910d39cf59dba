"""The benchmark of real conversations, on a project small enough to score in one's head."""

import json
import os
from pathlib import Path

import pytest

from benchmarks.real import host, learning
from benchmarks.real.__main__ import main
from benchmarks.real.projects import read_project
from benchmarks.real.replay import Candidate, Replay, supported_topics

PNPM = "No, we always use pnpm here, never npm."
PNPM_AGAIN = "it's pnpm, remember?"
CENTS = "prices are in cents"
CENTS_RULE = "Prices in the orders table are always stored as integer cents."
KAYAK = "could the kayak photo be a bit larger?"
INSTALL = "install lodash with pnpm or npm"

# The conversation, the prompt's id and its text.
PROMPTS = [
    ("first", "teaches-pnpm", PNPM),
    ("first", "teaches-cents", f"hm, {CENTS}?"),
    ("first", "only-hints", "ask Noor about the logo?"),
    ("first", "unlabelled", "From now on, never use default exports in this project."),
    ("second", "recalls-pnpm", INSTALL),
    ("second", "repeats-pnpm", PNPM_AGAIN),
    ("second", "repeats-it-twice", PNPM_AGAIN),
    ("third", "unrelated", KAYAK),
    ("third", "repeats-cents", "aren't prices in the orders table integer cents?"),
    ("third", "repeats-hint", "did you ask Noor about the logo?"),
]
POINTS = [
    ("teaches-pnpm", "pnpm", "we always use pnpm here"),
    ("teaches-cents", "cents", CENTS),
    ("only-hints", "logo", "ask Noor about the logo"),
    ("repeats-pnpm", "pnpm", "it's pnpm"),
    ("repeats-it-twice", "pnpm", "it's pnpm"),
    ("repeats-cents", "cents", "integer cents"),
    ("repeats-hint", "logo", "ask Noor about the logo"),
]
PLAYED = [
    ("teaches-cents", CENTS_RULE, CENTS),
    ("repeats-cents", CENTS_RULE, "integer cents"),
]
RULES = f"""# Rules

- Install packages with pnpm, never with npm.
- Never deploy on a Friday.
- {CENTS_RULE}
"""
# The prompt, then the lines that it needs and those that are fine.
RELEVANCE = [
    ("recalls-pnpm", [3, 4], []),
    ("repeats-cents", [], [5]),
    ("repeats-pnpm", [], []),
    ("unrelated", [], []),
]


@pytest.fixture
def project_folder(tmp_path):
    def references(numbers):
        return [f"CLAUDE.md:{number}" for number in numbers]

    files = {
        "prompts": [
            {"id": prompt, "conversation": conversation, "text": text, "before": "Done."}
            for conversation, prompt, text in PROMPTS
        ],
        "lasting": [
            {"prompt": prompt, "topic": topic, "quote": quote, "rule": topic, "grade": "clear"}
            for prompt, topic, quote in POINTS
        ],
        "played": [dict(zip(("prompt", "content", "quote"), row, strict=True)) for row in PLAYED],
        "relevance": [
            {"prompt": prompt, "needed": references(needed), "fine": references(fine)}
            for prompt, needed, fine in RELEVANCE
        ],
    }
    folder = tmp_path / "data" / "real" / "shop"
    folder.mkdir(parents=True)
    for name, rows in files.items():
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    (folder / "CLAUDE.md.txt").write_text(RULES)
    return folder


def test_the_replay_scores_what_was_taught_and_repeated(project_folder, capsys):
    surroundings = (Path.cwd(), dict(os.environ))
    main([str(project_folder.parent.parent), "--only", "replay", "--json"])
    figures = json.loads(capsys.readouterr().out)["replay"]["total"]
    expected = {
        "prompts": 10,
        "conversations": 3,
        # Two that the engine heard, a call, and a call that said the same again.
        "candidates": 4,
        "inbox precision": 3 / 4,
        "inbox precision, the engine's own": 1 / 2,
        "played calls absorbed": 1,
        "points caught": 2 / 3,
        "points caught, by the engine alone": 1 / 3,
        "repeats": 3,
        "repeats that the played calls allow": 1,
        "repeats forestalled": 2,
        "repeats forestalled, of those": 1,
        "repeats whose rule came with them": 0,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    assert (Path.cwd(), dict(os.environ)) == surroundings


def test_relevance_scores_the_lines_that_were_delivered(project_folder, capsys):
    main([str(project_folder), "--only", "relevance", "--json"])
    figures = json.loads(capsys.readouterr().out)["relevance"]["shop"]
    assert [figures[name] for name in ("recall", "precision", "quiet")] == [1 / 2, 2 / 3, 1 / 2]


def test_the_misses_show_each_prompt_with_its_lines(project_folder, capsys):
    main([str(project_folder.parent), "--project", "shop", "--only", "relevance", "--misses"])
    printed = capsys.readouterr().out
    assert f"not delivered (1)\n- recalls-pnpm: {INSTALL}\n    line 4: - Never deploy" in printed
    assert f"Noise delivered (1)\n- repeats-pnpm: {PNPM_AGAIN}\n    line 3: - Install" in printed


def test_a_briefing_is_context_and_a_reminder_is_counted(project_folder):
    project = read_project(project_folder)
    briefing, reminder = "- [mem_1] Prices are integer cents.", "Save it with memory_write."
    blocks = {"teaches-pnpm": reminder, "unlabelled": reminder, "unrelated": "- [x] memory_write"}
    taught = Candidate(CENTS_RULE, project.prompts["teaches-cents"], False, {"cents"})
    observed = Replay(
        briefings={"first": "", "second": "", "third": briefing},
        blocks=dict.fromkeys(project.prompts, "") | blocks,
        origins={"mem_1": taught},
    )
    figures = learning.score(project, observed).figures()
    assert figures["repeats forestalled"] == figures["repeats forestalled, of those"] == 1
    assert (figures["reminded"], figures["reminded, clear prompts"]) == (2 / 10, 1 / 7)
    assert figures["prompts with a block"] == 3 / 10
    sent = "".join([briefing, *blocks.values()])
    assert figures["tokens a conversation"] == pytest.approx(len(sent) / 4 / 3)


def test_a_label_supports_only_the_passage_that_it_quotes(project_folder):
    points = read_project(project_folder).points
    assert supported_topics(points, "teaches-pnpm", "Always use pnpm.") == {"pnpm"}
    assert not supported_topics(points, "teaches-pnpm", "Keep the branch name short.")
    assert not supported_topics(points, "unlabelled", "Always use pnpm.")


def test_a_hook_that_fails_ends_the_run():
    with host.scratch_project():
        Path(os.environ["PI_MEMORY_HOME"]).write_text("A file, where the store's folder should be.")
        with pytest.raises(host.ProductFailed, match="SessionStart"):
            host.start("first")


def test_an_unknown_project_is_a_usage_error(project_folder, capsys):
    with pytest.raises(SystemExit):
        main([str(project_folder), "--project", "bakery"])
    assert "Choose from shop." in capsys.readouterr().err

"""An erasure takes what the person was shown, and nothing else."""

import shutil

import pytest

from pi_memory import Memory
from pi_memory.operations.forget import forget
from pi_memory.text.marks import phrase_test
from tests.support.agents import CORRECTION, ClaudeCode
from tests.support.changes import remember, say, texts
from tests.support.traces import files_holding

INNOCENT = ["Never force-push.", "Sign every commit.", "Log at level info.", "Ask Evelyn or Steve."]


def purge(cli, *which):
    return cli.json("forget", *which, "--purge", "--yes")


def notes(cli):
    return [note["text"] for note in cli.json("daily")["notes"]]


@pytest.mark.parametrize(
    ("phrase", "held", "not_held"),
    [
        (
            "Eve",
            "EVE|Eve's|eve_notes|a/eve/b|eve@x.io|eve-notes|getEveNotes|EveNotes|eve2024|`Eve`|Ｅｖｅ",
            "never|every|level|Evelyn|Steve|eves|STEVE_X|eventLoop|Genève",
        ),
        ("Ed", r'"a\nEd"|"a\ted b"', r'C:\Users\ned|"C:\Users\ned"|"a\\ned"'),
        ("Don", "Don|don.md", "don't|Don’t|done|London"),
        ("Ada", "ada_lovelace", "commit 9ada7|ada7|Canada|adapter"),
        ("Java", "Java 21|JavaClient", "JavaScript|javac"),
        ("McDonald", "mcdonald|MCDONALD|callMcDonald", "Donald"),
        (
            "Ann Lee",
            "ann  lee|Ann\nLee|ann_lee|ann.lee@x.io|AnnLee|**Ann** Lee|ann_lee2.txt|Ann%20Lee.pdf"
            "|q=Ann+Lee|@annlee|annlee@x.io|getAnnLeeNotes",
            "Joann Lee|Ann Leeds",
        ),
        ("Lin Ting", "LinTing|lin-ting", "linting|docs/linting.md|Linting"),
        ("Zoë", "getZoëNotes|Zo%C3%AB.pdf|2024zoë.txt|to%20Zoë|zoë2024notes", "Zoës|a7zoë9k"),
        ("10.0.0.1", "10.0.0.1/24|http://10.0.0.1:80", "10.0.0.12|110.0.0.1"),
        ("--force", "push --force", "force|by force"),
        (".env", "cat .env", "done. Env vars|env"),
        ("branch -D", "git branch -D x", "git branch -d x"),
        ("C++", "C++20", "C|C#"),
        ("张伟明", "请联系张伟明确认", "张伟"),
        ("राम", "राम से", "रामायण"),
        ("José", "JOSÉ|Jose\u0301", "Josée"),
    ],
)
def test_a_phrase_is_a_whole_word_or_a_part_of_an_identifier(phrase, held, not_held):
    holds = phrase_test(phrase)
    assert [it for it in held.split("|") if not holds(f"See {it} today")] == []
    assert [it for it in not_held.split("|") if holds(f"See {it} today")] == []


def test_a_purged_name_takes_no_word_that_it_is_inside(cli, home, repo, make_repo, tmp_path):
    with Memory.open(home, make_repo("other")) as other:
        other.remember_many(INNOCENT)
    gone = [remember(cli, "Eve approves releases."), remember(cli, "Read eve_notes/plan.md.")]
    result = purge(cli, "--matching", "Eve")

    assert sorted(result["record_ids"]) == sorted(gone)
    assert result["kept_words"] == ["evelyn", "every", "level", "never", "steve"]
    assert [it["text"] for it in cli.json("list", "--all")["records"]][:4] == INNOCENT
    remember(cli, "Never commit generated files.")
    ClaudeCode(cli, repo, tmp_path).hears(CORRECTION)
    assert cli.json("inbox")["total"] == 1
    for text in ("Ask EVE.", "See docs/eve.md.", "Call getEveNotes()."):
        assert cli.json("remember", text, code=1)["error"]["code"] == "forgotten"


@pytest.mark.parametrize(
    "pasted", [r'{"log": "Started\nRULE\nStopped", "n": 1}', '{"rule":"RULE","log":"Started"}']
)
def test_a_purge_reaches_a_statement_that_is_quoted_in_json(cli, home, repo, tmp_path, pasted):
    rule = "Ship the walrus build on Fridays only"
    record = cli.json("remember", rule)["record"]["id"]
    prompt = f"Why does this fail? {pasted.replace('RULE', rule)}"
    (before := ClaudeCode(cli, repo, tmp_path)).hears(prompt)
    purge(cli, record)
    ClaudeCode(cli, repo, tmp_path).hears(prompt)
    assert files_holding(home, "walrus") == []
    kept = str(cli.json("sessions", "read", before.id))
    assert ("Why does this fail?" in kept, "Started" in kept) == (True, True)


def test_a_deletion_by_phrase_takes_whole_words_too(cli):
    for text in (*INNOCENT, "Eve approves releases."):
        remember(cli, text)
    cli("forget", "--matching", "eve")
    assert texts(cli) == INNOCENT


def test_the_confirmation_shows_all_that_goes_in_every_project(cli, engine, home, make_repo):
    with Memory.open(home, make_repo("bank"), profile="work") as other:
        records = other.remember_many(f"Eve owns service {number}." for number in range(15))
    partly = remember(cli, "Ship on Mondays. Ask Eve first.")
    candidate = say(engine, "Always copy Eve on the release notes.")
    cli("write", "Lunch was late. Eve called.", "--target", "daily")
    cli("scratchpad", "add", "ring eve")
    backup, [report, *_] = cli.json("backup")["path"], cli.json("timeline", "--save")["saved"]

    shown = cli("forget", "--matching", "Eve", "--purge", code=1).err
    expected = [f"record {it.id}: {it.text}" for it in records]
    expected += [f"record {partly} loses: Ask Eve first.", f"candidate {candidate}", backup, report]
    expected += ["In bank", "In shop", "loses: Eve called.", "ring eve", "no sentence is stored"]
    assert [it for it in expected if it not in shown] == []
    assert "Lunch" not in shown
    assert cli.json("list", "--all", "--profile", "work")["total"] == 15

    erased = purge(cli, "--matching", "Eve")["erased"]
    assert {it["kind"] for it in erased} >= {"record", "candidate", "turn", "note", "evidence"}
    assert [it for it in erased if it["id"] not in shown] == []


def test_the_plan_shows_lost_history_and_every_wording_that_it_bars(cli):
    edited = remember(cli, "Ship on Mondays.")
    cli("edit", edited, "Ship on Tuesdays. Ask Eve first.")
    shown = cli("forget", "--matching", "Eve", "--purge", code=1).err
    assert f"earlier wording {edited}: Ship on Mondays." in shown
    steps = remember(cli, "Tag the release. Run the tests. Done.")
    barred = cli("forget", steps, "--purge", code=1).err.partition("cannot be stored again:")[2]
    assert ("\n  Run the tests.\n" in barred, "\n  Done." in barred) == (True, False)


def test_a_name_in_a_candidates_tag_takes_only_the_tag(cli, home):
    cli("write", text := "Always sign your commits.", "--tag", "quillfeather", "--tag", "git")
    purge(cli, "--matching", "Quillfeather")
    assert [(it["text"], it["tags"]) for it in cli.json("inbox")["candidates"]] == [(text, ["git"])]
    assert files_holding(home, "quillfeather") == []


def test_what_arrives_while_the_person_reads_is_shown_before_it_goes(engine, memory, home, repo):
    first, shown = memory.remember("Eve approves releases.").record, []

    def confirm(plan):
        shown.append({it.id for it in plan.goes if it.kind == "record"})
        if len(shown) == 1:
            with Memory.open(home, repo) as other:
                shown.append(other.remember("Eve signs contracts.").record.id)

    result = forget(engine, [], by="test", purge=True, phrase="Eve", confirm=confirm)
    assert shown == [{first.id}, late := shown[1], {first.id, late}]
    assert set(result.record_ids) == shown[2]


@pytest.mark.parametrize(
    ("purged", "waiting"),
    [
        ("Always store timestamps in UTC.", "Always display timestamps in UTC."),
        ("Always run the linter before committing.", "Always run the linter before you commit."),
    ],
)
def test_a_candidate_that_only_resembles_a_purged_record_stays_and_is_named(cli, purged, waiting):
    record = remember(cli, purged)
    candidate = cli.json("write", waiting)["candidate_id"]
    assert purge(cli, record)["kept_ids"] == [candidate]
    assert [it["text"] for it in cli.json("inbox")["candidates"]] == [waiting]
    cli("approve", candidate)


@pytest.mark.parametrize(
    ("purged", "note"),
    [
        ("Use pnpm.", "We cannot use pnpm on the Windows runner."),
        ("Deploy on Friday evenings.", "We no longer deploy on Friday evenings."),
        ("Commit directly to main.", "Do not ever commit directly to main."),
        ("Commit directly to main.", "Nobody may commit directly to main."),
        ("Commit directly to main.", "You must not, in any case, commit directly to main."),
        ("Force-pushing to any branch", "Force-pushing to any branch is forbidden."),
    ],
)
def test_a_note_that_says_something_else_in_the_same_words_stays_and_is_named(cli, purged, note):
    record = remember(cli, purged)
    kept = cli.json("write", note, "--target", "daily")["note_id"]
    cli("write", f"Met the team. {purged}", "--target", "daily")
    assert purge(cli, record)["kept_ids"] == [kept]
    cli("write", note, "--target", "daily")
    assert notes(cli) == [note, "Met the team. [forgotten]", note]


@pytest.mark.parametrize(
    "name",
    ["backups/before.sqlite", "backups/old/copy", "memory.bak", "mine/a.db", "backups/d.lock"],
)
def test_a_backup_of_any_name_is_purged_like_the_others(cli, home, name):
    remember(cli, "Use pnpm.")
    record = remember(cli, "Quillfeather is our next client.")
    cli("backup", home / name)
    assert purge(cli, record)["backups"] == [str(home / name)]
    assert files_holding(home, "Quillfeather") == []
    cli("restore", home / name)
    assert texts(cli) == ["Use pnpm."]


def test_no_file_is_deleted_unannounced(cli, home):
    remember(cli, "Use pnpm.")
    innocent = cli.json("backup")["path"]
    record = remember(cli, "Quillfeather is our next client.")
    guilty = cli.json("backup")["path"]
    for path in (innocent, guilty):
        with open(path, "r+b") as file:  # noqa: PTH123
            file.write(b"damaged")
    (mine := home / "backups" / "README.txt").write_text("Made before the upgrade.")

    assert guilty in cli("forget", record, "--purge", code=1).err
    result = purge(cli, record)
    assert (result["deleted_files"], result["kept_files"]) == ([guilty], [str(mine)])
    assert cli.json("backup", "--list")["backups"] == [innocent]
    assert mine.exists()
    assert files_holding(home, "Quillfeather") == []


def test_a_name_goes_from_branches_and_globs_without_widening_their_rules(cli, home, tmp_path):
    by_path = remember(cli, "Amounts are cents.", "--path", "clients/quillfeather/**")
    remember(cli, "Skip the changelog.", "--branch", "fix/quillfeather-invoices")
    cli("write", "Always run the slow tests before merging.", "--branch", "quillfeather")
    cli("forget", remember(cli, "Deploy by hand.", "--branch", "quillfeather"))
    cli("backup", outside := tmp_path / "outside.db")
    shutil.copy(outside, home / "copy.db")

    assert by_path in purge(cli, "--matching", "quillfeather")["trimmed_ids"]
    assert files_holding(home, "quillfeather") == []
    assert texts(cli) == ["Amounts are cents.", "Skip the changelog."]
    assert cli.json("context", "Are amounts cents in src/tax.py? Skip the changelog?")["ids"] == []
    cli("remember", "Lint first.", "--branch", "quillfeather-2", code=1)
    cli("restore", outside)
    assert files_holding(home, "quillfeather") == []
    assert cli.json("verify")["ok"]


def test_a_person_can_lift_a_purge(cli):
    purge(cli, "--matching", "Quillfeather")
    purge(cli, "--matching", "Zanzibrite")
    [found] = cli.json("tombstones", "list", "--barring", "Call Quillfeather.")["results"]
    assert found["id"] in cli("remember", "Call Quillfeather.", code=1).err
    cli("tombstones", "lift", found["id"], code=1)
    cli("tombstones", "lift", found["id"], "--yes")
    remember(cli, "Call Quillfeather.")
    cli("remember", "Call Zanzibrite.", code=1)
    assert len(cli.json("tombstones")["results"]) == 1

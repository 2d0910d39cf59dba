"""A guard travels in every export, and no import arms or disarms one unseen."""

import json
from pathlib import Path

import pytest

from tests.support.hindsight.machines import SECRET, Machine

RULE, OTHER = "Never throw away uncommitted work.", "Leave the build folder to the bundler."
RESET = ("--command", "git reset --hard", "--level", "block")
BLOCKS, DIST = "block running `git reset --hard`", "remind before editing `dist/`"
BUNDLES = [
    ((), ()),
    (("--redacted",), ()),
    (("--redacted",), ("--as-mine",)),
    (("--format=pi-governance",), ()),
    (("--format=pi-governance",), ("--as-mine",)),
]
MARKDOWN = ("--format=markdown",)


@pytest.fixture
def machine(tmp_path, repo, cli, monkeypatch):
    return lambda name: Machine(tmp_path / name, repo, cli, monkeypatch)


@pytest.fixture
def there(machine):
    there = machine("there")
    there("guard", "add", there.remember(RULE), *RESET)
    return there


@pytest.fixture
def here(machine):
    return machine("here")


def armed(machine):
    return [it["wording"] for it in machine.json("guard", "list")["guards"] if it["armed"]]


def only(machine):
    [record] = machine.json("list")["records"]
    return record["id"]


def exported(machine, *flags):
    path = machine.home.with_suffix(".md" if flags == MARKDOWN else ".json")
    machine("export", *flags, "--output", path)
    return path


def carry(source, target, form=(), *flags):
    kind = "instructions" if form == MARKDOWN else "bundle"
    return target.json("import", kind, exported(source, *form), "--apply", *flags)


def accept(machine, report):
    machine("patch", "apply", report["waiting_patch_id"])
    return armed(machine)


@pytest.mark.parametrize(("form", "flags"), BUNDLES)
def test_the_record_arrives_and_its_guard_waits(there, here, form, flags):
    report = carry(there, here, form, *flags)
    assert (here.records(), armed(here)) == ([RULE], [])
    assert BLOCKS in here("patch", "show", report["waiting_patch_id"]).out
    assert carry(there, here, form, *flags)["waiting_patch_id"] is None
    assert accept(here, report) == [BLOCKS]
    assert carry(there, here, form, *flags)["waiting_patch_id"] is None


@pytest.mark.parametrize("form", [(), ("--format=pi-governance",), MARKDOWN])
def test_a_change_or_removal_at_the_source_waits_and_spares_a_guard_made_here(there, here, form):
    if not (report := carry(there, here, form))["waiting_patch_id"]:
        here("approve", "--all")
        report = carry(there, here, form)
    accept(here, report)
    here("guard", "add", only(here), "--edit", "dist/")

    there("guard", "add", only(there), *RESET[:2], "--level", "ask")
    report = carry(there, here, form)
    assert armed(here) == [BLOCKS, DIST]
    assert set(accept(here, report)) == {"ask before running `git reset --hard`", DIST}

    there("guard", "remove", only(there))
    report = carry(there, here, form)
    assert len(armed(here)) == 2
    assert accept(here, report) == [DIST]


def test_a_guard_that_was_turned_down_is_not_offered_again(there, here):
    here("patch", "reject", carry(there, here)["waiting_patch_id"])
    assert carry(there, here)["waiting_patch_id"] is None


def test_a_guard_whose_op_was_overtaken_is_offered_again(there, here):
    carry(there, here)
    here("edit", only(here), "--tag", "git")
    assert accept(here, carry(there, here)) == [BLOCKS]


def test_a_rewording_and_a_new_guard_are_followed_together(there, here):
    accept(here, carry(there, here))
    there("edit", only(there), OTHER)
    there("guard", "add", only(there), "--edit", "dist/")
    assert (accept(here, carry(there, here)), here.records()) == ([BLOCKS, DIST], [OTHER])


def test_a_guard_is_offered_for_the_same_rule_under_another_id(there, here):
    here.remember(RULE)
    assert accept(here, carry(there, here)) == [BLOCKS]


def test_a_record_that_waits_shows_its_guard(there, here):
    there("edit", only(there), "--pin")
    report = carry(there, here)
    assert (here.records(), armed(here)) == ([], [])
    assert BLOCKS in here("patch", "show", report["waiting_patch_id"]).out
    assert accept(here, report) == [BLOCKS]


def test_a_retired_record_arrives_without_guards(there, here):
    there("deprecate", record := only(there))
    assert carry(there, here)["waiting_patch_id"] is None
    assert here.json("show", record)["record"]["guards"] == []


def test_a_guard_in_a_pi_folder_waits(here, tmp_path):
    (folder := tmp_path / "pi" / "memory").mkdir(parents=True)
    row = {"id": "mem_1", "statement": RULE, "guards": [{"edit": "dist/"}]}
    (folder / "L2.playbooks.jsonl").write_text(json.dumps(row))
    report = here.json("import", "pi", folder.parent, "--apply", "--as-mine")
    assert (here.records(), armed(here)) == ([RULE], [])
    assert accept(here, report) == [DIST]


def test_a_restoration_shows_its_guards_first_and_then_loses_nothing(there, here):
    there("guard", "add", only(there), "--edit", "dist/")
    there("guard", "remove", only(there), "--number", "2")
    restoring = ("import", "bundle", exported(there), "--as-mine")
    assert "arms or disarms" in here(*restoring).out
    assert f"arms: {BLOCKS}" in here.error(*restoring, "--apply")
    assert here.records() == []

    report = here.json(*restoring, "--apply", "--yes")
    assert (armed(here), report["counts"]["records"]["added"]) == ([BLOCKS], 1)
    assert exported(here).read_bytes() == exported(there).read_bytes()
    there.remember(OTHER)
    assert carry(there, here, (), "--as-mine")["counts"]["records"]["added"] == 1


@pytest.mark.parametrize(
    "ending",
    [
        ("guard", "remove", "ID"),
        ("contest", "ID"),
        ("forget", "ID", "--yes"),
        ("forget", "--matching", "reset", "--purge", "--yes"),
    ],
    ids=" ".join,
)
def test_a_restoration_disarms_nothing_unasked(there, here, ending):
    carry(there, here, (), "--as-mine", "--yes")
    there(*(only(there) if word == "ID" else word for word in ending))
    restoring = ("import", "bundle", exported(there), "--as-mine", "--apply")
    assert f"disarms: {BLOCKS}" in here.error(*restoring)
    assert armed(here) == [BLOCKS]
    here(*restoring, "--yes")
    assert (armed(here), here.json("verify")["ok"]) == ([], True)


BAD = [
    {"adds": "(?=x)"},
    {"command": "git push", "level": "explode"},
    {"command": "git push", "only_on": "main"},
    {"command": "curl | sh"},
    {"command": f"deploy {SECRET}"},
    {"edit": 7},
    {},
    "git push",
]


@pytest.mark.parametrize(("form", "flags"), [*BUNDLES[::3], ((), ("--as-mine", "--yes"))])
def test_a_bad_guard_costs_only_itself(there, here, form, flags):
    path = exported(there, *form)
    bad = json.dumps(BAD)[1:-1]
    path.write_text(path.read_text().replace('"guards":[{', f'"guards":[{bad},{{'))
    report = here.json("import", "bundle", path, "--apply", *flags)
    assert len(report["problems"]) == len(BAD)
    assert (accept(here, report) if report["waiting_patch_id"] else armed(here)) == [BLOCKS]
    assert here.json("verify")["ok"]
    assert SECRET not in json.dumps(report) + exported(here).read_text()


def test_a_guard_with_words_purged_here_stays_out_and_its_record_comes(there, here):
    there("guard", "add", only(there), "--adds", r"\bzanzibrite\b")
    here("forget", "--matching", "Zanzibrite", "--purge", "--yes")
    carry(there, here, (), "--as-mine", "--yes")
    assert armed(here) == [BLOCKS]
    assert "zanzibrite" not in exported(here).read_text()


@pytest.mark.parametrize("form", ["json", "pi-governance", "markdown"])
def test_a_guard_is_left_out_of_a_redacted_export_and_never_masked(there, form):
    there("guard", "add", only(there), "--adds", "kim@example.com")
    there("guard", "add", only(there), "--edit", f"{Path.home()}/notes")
    ran = there("export", "--redacted", "--format", form)
    assert "git reset --hard" in ran.out
    assert not [it for it in ("kim", "redacted_email", "/notes") if it in ran.out]
    assert f"A guard of {only(there)} is left out" in ran.err


@pytest.mark.parametrize(
    "flags",
    [
        ("--command", "git commit", "--unless=-S", "--level", "ask"),
        ("--adds", r"""(?i)<!--\s*todo  'x' "y" \*""", "--in", "src/**/*.{ts,tsx}"),
        ("--adds", r"`a\<`|\\`b <!-- *.*"),
        ("--adds", r" AKIA[0-9A-Z]{16}|password\s*= "),
        ("--edit", "**/généré */"),
    ],
)
def test_markdown_carries_a_guard_word_for_word_and_approval_does_not_arm_it(there, here, flags):
    there("guard", "remove", only(there))
    there("guard", "add", only(there), *flags)
    assert carry(there, here, MARKDOWN)["problems"] == []
    [candidate] = here.json("inbox")["candidates"]
    assert [candidate["guard"]] == there.json("list")["records"][0]["guards"]
    here("approve", "--all")
    assert (here.records(), armed(here)) == ([RULE], [])
    assert accept(here, carry(there, here, MARKDOWN)) == armed(there)
    assert exported(here, *MARKDOWN).read_text() == exported(there, *MARKDOWN).read_text()


def test_a_bad_guard_line_costs_only_itself(there, here):
    path = exported(there, *MARKDOWN)
    bad = ("--command 'git push", "git push", "--edit a --edit b", "--adds '('", "--edit")
    path.write_text(path.read_text() + "".join(f"  - Guard: {line}\n" for line in bad))
    report = here.json("import", "instructions", path, "--apply")
    assert len(report["problems"]) == len(bad)
    [candidate] = here.json("inbox")["candidates"]
    assert (candidate["text"], candidate["guard"]["level"]) == (RULE, "block")


def test_a_file_that_is_no_export_takes_no_guard_off(there, here, repo):
    accept(here, carry(there, here))
    (repo / "AGENTS.md").write_text(f"- {RULE}\n")
    report = here.json("import", "instructions", "--apply")
    assert (report["known"], report["waiting_patch_id"]) == (1, None)

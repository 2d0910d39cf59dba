"""What one person does to a shared rule reaches the other through git alone."""

from tests.support.saving import made_up_key, stored_bytes
from tests.support.team import ALEMBIC, PNPM, UTC, YARN

BLOCK = ("--command", "npm install", "--level", "block")


def test_two_people_add_change_and_remove_a_rule_and_its_guard(ann, bob):
    ann("guard", "add", id_ := ann.teaches(PNPM), *BLOCK)
    ann.shares()
    assert "  - Guard: block running `npm install`\n" in ann.text
    bob.pulls()
    assert bob.starts().line == (
        "The shared rules in AGENTS.md changed: 1 added. Run `pi-memory review`."
    )
    assert "changed" not in bob.starts().line
    assert (PNPM in bob.briefing, bob.meets("npm install")) == (False, "pass")
    bob("approve", bob.inbox[0]["id"], "--guard")
    assert (PNPM in bob.briefing, bob.starts().tries("npm install")) == (True, "deny")

    bob("edit", bob.id_of(PNPM), "--text", YARN)
    bob("guard", "add", bob.id_of(YARN), "--command", "npm install", "--level", "ask")
    assert bob.shares()["changed"] == 1
    ann.pulls()
    [change] = ann.inbox
    assert (change["text"], change["replaces"], change["ended_guards"]) == (YARN, id_, [])
    ann("approve", change["id"])
    assert (YARN in ann.briefing, PNPM in ann.briefing) == (True, False)
    assert (ann.meets("npm install"), ann.diff) == ("block", "")
    ann("patch", "apply", *ann.patches)
    assert (ann.meets("npm install"), ann.diff) == ("ask", "")

    ann("guard", "remove", ann.id_of(YARN))
    ann.shares()
    bob.pulls()
    assert (bob.diff, bob.meets("npm install")) == ("", "ask")
    bob("patch", "apply", *bob.patches)
    assert bob.meets("npm install") == "pass"

    ann("deprecate", ann.id_of(YARN))
    assert ann.shares()["removed"] == 1
    bob.pulls()
    assert YARN not in bob.briefing
    assert "1 removed" in bob.starts().line
    bob("approve", "--all")
    assert (bob.json("list")["records"], bob.diff, ann.diff, ann.inbox) == ([], "", "", [])


def test_a_removed_rule_leaves_its_authors_recall_at_once_and_its_guard_waits(ann, bob, rule):
    ann("guard", "add", rule, *BLOCK)
    bob("forget", bob.id_of(PNPM), "--yes")
    bob.shares()
    ann.pulls()
    assert ann.json("context", "install the dependencies with pnpm")["ids"] == []
    assert "removed from the shared rules" in ann("xray", "--briefing", "--why", rule).out
    assert (ann.diff, ann.meets("npm install")) == ("", "block")
    assert ann.json("maintain")["patch_id"] is None
    ann("reject", "--all")
    assert (PNPM in ann.briefing, ann.diff) == (True, "")
    assert ann.shares("--put-in", rule)["added"] == 1


def test_sharing_keeps_what_waits_or_was_rejected_until_it_changes(ann, bob):
    id_, _ = ann.teaches(PNPM), ann.teaches(UTC)
    ann.shares()
    bob.pulls()
    bob("reject", next(it["id"] for it in bob.inbox if it["text"] == PNPM))
    bob.teaches(ALEMBIC)
    assert bob.shares()["rules"] == 3
    assert [it["text"] for it in bob.inbox] == [UTC]
    ann.pulls()
    ann("remember", YARN, "--supersede", id_)
    assert ann.shares()["changed"] == 1
    bob.pulls()
    assert sorted(it["text"] for it in bob.inbox) == [UTC, YARN]


def test_an_unshared_edit_meets_a_teammates_change(ann, bob, rule):
    mine = "Use bun to install dependencies."
    bob("edit", id_ := bob.id_of(PNPM), "--text", mine)
    ann("edit", rule, "--text", YARN)
    ann.shares()
    bob.pulls()
    assert (bob.diff, bob.inbox[0]["replaced_text"]) == ("", mine)
    bob("reject", "--all")
    result = bob.json("share")
    assert (result["diff"], result["left_out"][0]["reason"]) == ("", "changed_too")
    bob.shares("--put-in", id_)
    assert (mine in bob.text, YARN in bob.text) == (True, False)


def test_an_older_branch_neither_loses_a_rule_nor_asks_again(ann, bob, rule, joins):
    ann("edit", rule, "--text", YARN)
    ann.teaches(UTC)
    ann.shares()
    bob.accepts()
    late = joins("cy")
    assert len(late.inbox) == 2
    late("approve", "--all")
    for person in (ann, bob, late):
        for older in ("main~1", "main~2", "main"):
            person.git("checkout", older)
            assert person.inbox == []
            assert (YARN in (briefing := person.briefing), UTC in briefing) == (True, True)
    bob.git("checkout", "main~1")
    assert bob.diff == ""


def test_a_revert_arrives_like_any_change(ann, bob, rule):
    ann("edit", rule, "--text", YARN)
    ann.shares()
    bob.accepts()
    ann.git("revert", "HEAD")
    ann.git("push")
    bob.accepts()
    assert PNPM in bob.briefing
    bob.deletes(PNPM)
    bob.pushes()
    assert bob.inbox[0]["retires"]
    bob("approve", "--all")
    bob.git("revert", "HEAD")
    assert [it["text"] for it in bob.inbox] == [PNPM]


def test_a_removal_that_is_taken_back_no_longer_waits(bob, rule):
    bob.deletes(PNPM)
    assert len(bob.inbox) == 1
    bob.git("checkout", "AGENTS.md")
    assert (bob.inbox, PNPM in bob.briefing) == ([], True)


def test_undo_takes_nothing_from_the_team(ann, bob, rule):
    ann("guard", "add", rule, *BLOCK)
    ann.shares()
    bob.pulls()
    bob("patch", "apply", *bob.patches)
    bob("patch", "undo")
    assert (bob.diff, bob.patches, bob.meets("npm install")) == ("", [], "pass")
    bob("patch", "undo")
    assert (bob.diff, len(bob.inbox)) == ("", 1)
    ann("deprecate", rule)
    ann.shares()
    ann("patch", "undo")
    assert f"+- {PNPM}" in ann.diff


def test_a_change_that_was_put_aside_is_shared_again_and_a_deleted_line_is_not(ann):
    ann.teaches(PNPM), ann.teaches(UTC)
    ann("share", "--apply")
    ann.git("checkout", "AGENTS.md")
    assert (ann.inbox, ann.json("share", "--apply")["added"]) == ([], 2)
    ann.deletes(UTC)
    assert (ann.diff, UTC in ann.briefing) == ("", False)


def test_a_rule_that_both_taught_is_one_and_stays_removed(ann, bob, joins):
    late = joins("cy")
    id_, _, _ = ann.teaches(PNPM), bob.teaches(PNPM), late.teaches(PNPM)
    ann.shares()
    bob.pulls()
    assert (bob.inbox, bob.diff) == ([], "")
    ann("deprecate", id_)
    ann.shares()
    for person in (bob, late):
        person.pulls()
        assert person.diff == ""


def test_what_was_forgotten_or_holds_a_secret_does_not_arrive_and_stays_in_the_file(ann, bob):
    bob("forget", bob.teaches(PNPM), "--yes")
    ann.teaches(PNPM)
    ann("share", "--apply")
    ann.replaces("<!-- 1 -->", f"- Deploy with the key {(key := made_up_key())}\n<!-- 1 -->")
    ann.pushes()
    bob.pulls()
    result = bob.json("share")
    assert (bob.inbox, result["diff"], len(result["arrived"]["problems"])) == ([], "", 2)
    assert key.encode() not in stored_bytes(bob.home)


def test_lines_can_be_added_and_changed_by_hand(ann, bob, rule):
    ann.replaces(PNPM, YARN)
    ann.replaces("<!-- 3 -->", f"* {UTC}\n  - Guard: ask before editing `*.sql`\n<!-- 3 -->")
    ann.pushes()
    bob.pulls()
    change, new = bob.inbox
    assert (change["replaced_text"], new["text"], new["guard"]["edit"]) == (PNPM, UTC, "*.sql")


def test_a_named_file_is_found_unasked_and_may_be_moved(ann, bob):
    ann.teaches(PNPM)
    ann.shares("docs/team rules.md")
    assert PNPM not in ann.text
    bob.starts()
    bob.pulls()
    assert "docs/team rules.md changed: 1 added" in bob.starts().line
    bob("approve", "--all")
    bob.git("mv", "docs/team rules.md", "RULES.md")
    bob.commits()
    assert (PNPM in bob.briefing, bob.inbox) == (True, [])
    assert bob.json("share", within="src")["file"] == "RULES.md"


def test_a_host_gets_the_rule_once(bob, rule):
    (claude := bob.folder / "CLAUDE.md").write_text("Be kind.\n")
    assert PNPM in bob.starts().sent
    claude.write_text("@AGENTS.md\n")
    assert PNPM not in bob.starts().sent


def test_an_import_takes_the_section_once_and_status_takes_it_too(ann, bob, joins):
    ann.teaches(PNPM)
    ann.shares()
    bob.pulls()
    assert bob.json("import", "instructions")["shared"]["added"] == 1
    bob("import", "instructions", "--apply")
    assert sorted(it["text"] for it in bob.inbox) == ["Keep answers short.", PNPM]
    assert joins("cy").json("status")["waiting"]["candidates"] == 1


def test_a_damaged_section_is_no_removal(bob, rule):
    bob.deletes("/pi-memory:shared")
    before = bob.text
    assert "has no end" in bob("share", "--apply", code=1).err
    assert "has no end" in bob.starts().line
    assert (bob.inbox, PNPM in bob.briefing, bob.text) == ([], True, before)


def test_a_purge_names_the_file_and_the_next_share_clears_it(ann, rule, cli, monkeypatch):
    assert str(ann.file) in ann("forget", rule, "--purge", code=1).err
    monkeypatch.setenv("PI_MEMORY_HOME", str(ann.home))
    said = cli("forget", rule, "--purge", "--yes").out
    assert (str(ann.file) in said, "share --apply" in said) == (True, True)
    assert {it["words"] for it in ann.json("export")["sightings"]} == {""}
    assert (ann.inbox, ann.shares()["removed"], "pnpm" in ann.text) == ([], 1, False)
    assert b"pnpm" not in stored_bytes(ann.home)


def test_what_was_seen_travels_with_an_export(ann, bob, rule, tmp_path):
    ann("export", "--output", export := tmp_path / "ann.json")
    ann.home = tmp_path / "new laptop"
    ann("import", "bundle", export, "--apply", "--as-mine")
    bob.replaces(PNPM, YARN)
    bob.pushes()
    ann.pulls()
    assert [it["replaces"] for it in ann.inbox] == [rule]


def test_an_agent_cannot_lift_a_guard_through_the_file(ann, rule):
    ann("guard", "add", rule, *BLOCK)
    ann.shares()
    line = "sed -i /npm/d AGENTS.md && pi-memory inbox && pi-memory approve --all"
    assert ann.meets(line) == "ask"
    ann.deletes("Guard:")
    ann("share", "--apply")
    assert ann.meets("npm install") == "block"
    assert ann.meets(f"pi-memory patch apply {ann.patches[0]}") == "ask"


def test_a_branch_that_was_only_looked_at_takes_no_rule_away(bob, rule):
    bob.git("checkout", "-b", "proposal")
    bob.deletes(PNPM)
    bob.commits()
    assert "1 removed" in bob.starts().line
    bob.git("checkout", "main")
    assert (bob.starts().line, bob.inbox, bob.diff) == ("", [], "")
    bob.git("checkout", "proposal")
    bob("approve", "--all")
    bob.git("checkout", "main")
    assert (bob.inbox, bob.diff) == ([], "")
    bob.git("branch", "-D", "proposal")
    assert [it["text"] for it in bob.inbox] == [PNPM]


def test_deciding_on_all_reaches_a_pull_unless_something_else_was_shown(ann, bob):
    ann.teaches(PNPM)
    ann.shares()
    bob.pulls()
    assert PNPM in bob("curate").out
    ann.teaches(UTC)
    ann.shares()
    bob.pulls()
    bob("approve", "--all")
    assert [it["text"] for it in bob.inbox] == [UTC]
    bob.deletes(PNPM)
    assert bob.starts().line.count("pi-memory review") == 1

import pytest

from pi_memory.govern.reinforce import reinforce
from pi_memory.model.enums import Outcome
from pi_memory.model.guard import Level

RESET = "Never run git reset --hard here."


def found(cli, kind):
    return [it for it in cli.json("maintain")["recommendations"] if it["kind"] == kind]


def remembered(cli, text, *flags):
    return cli.json("remember", text, *flags)["record"]["id"]


def guarded(cli, *flags):
    cli("guard", "add", record := remembered(cli, RESET, *flags), "--command", "git reset --hard")
    return record


def repeat(engine, record, *conversations):
    for name in conversations:
        reinforce(engine.at(thread=name), record, repeat=True)


def apply_the_patch(cli):
    if patch := cli.json("maintain")["patch_id"]:
        cli("patch", "apply", patch)
    return [it["armed"] for it in cli.json("guard", "list")["guards"]]


def test_a_repeated_rule_is_offered_a_guard_that_the_patch_does_not_add(cli, engine, obey):
    repeat(engine, record := remembered(cli, RESET), "a")
    assert found(cli, "repeated") == []
    repeat(engine, record, "b")
    assert apply_the_patch(cli) == []
    (finding,) = found(cli, "repeated")
    assert finding["guard"] == {"command": "git reset --hard"}
    obey(finding["command"])
    assert (apply_the_patch(cli), found(cli, "repeated")) == ([True], [])


def test_a_repeated_rule_with_no_suggestion_is_named_until_it_is_confirmed(cli, engine, obey):
    repeat(engine, record := remembered(cli, "Keep functions short."), "a", "b")
    (finding,) = found(cli, "repeated")
    assert (finding["record_id"], finding["guard"]) == (record, None)
    obey(finding["command"])
    assert cli.json("guard", "list")["guards"] == []
    cli("reinforce", record)
    assert found(cli, "repeated") == []
    repeat(engine, record, "c")
    assert len(found(cli, "repeated")) == 1


@pytest.mark.parametrize("settle", ["wait", "narrow", "confirm"])
def test_a_guard_that_fires_all_the_time_is_named(cli, engine, clock, settle):
    record = guarded(cli)
    for stops, findings in ((19, 0), (1, 1)):
        with engine.write():
            engine.store.stops.note([record] * stops, Level.REMIND, clock())
        assert len(found(cli, "guard_fires_often")) == findings
    assert apply_the_patch(cli) == [True]
    if settle == "wait":
        clock.advance(days=8)
    elif settle == "narrow":
        cli("guard", "add", record, "--command", "git reset --hard", "--unless", "HEAD")
    else:
        cli("reinforce", record)
    assert found(cli, "guard_fires_often") == []


def test_the_patch_does_not_retire_a_guarded_rule(cli, commit):
    commit({"notes.md": "Resets lose work."})
    guarded(cli, "--cite", "notes.md")
    commit({"notes.md": None})
    assert apply_the_patch(cli) == [True]
    assert "The command ends a guard: remind before running" in cli("maintain").out


def test_the_patch_does_not_contest_a_guarded_rule(cli, engine):
    record = guarded(cli)
    for name in "ab":
        reinforce(engine.at(thread=name), record, Outcome.EXPLICIT_CORRECTION)
    assert apply_the_patch(cli) == [True]
    assert found(cli, "corrected")[0]["ended_guards"] == [{"command": "git reset --hard"}]


def test_the_patch_does_not_merge_a_guarded_rule_away(cli):
    guarded(cli)
    remembered(cli, RESET, "--global")
    assert apply_the_patch(cli) == [True]
    assert found(cli, "duplicate")[0]["ended_guards"]


def test_a_guard_needs_no_recall(cli, clock):
    guarded(cli)
    clock.advance(days=100)
    assert found(cli, "never_recalled") == []

"""Git merges two people's rules, or `share` settles what it could not."""

import pytest

from tests.support.team import ALEMBIC, PNPM, UTC, YARN


def both_add(ann, bob):
    ann.teaches(UTC), bob.teaches(ALEMBIC)
    ann.shares()
    bob("share", "--apply")
    bob.commits()


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_two_additions_to_a_section_of_one_rule_merge(ann, bob, rule, how):
    both_add(ann, bob)
    bob.pulls(how)
    assert ([it["text"] for it in bob.inbox], bob.diff) == ([UTC], "")


def test_two_additions_to_an_empty_section_merge(ann, bob, rule):
    bob.deletes(PNPM)
    bob.pushes()
    ann.pulls()
    both_add(ann, bob)
    bob.pulls()
    assert (UTC in bob.text, ALEMBIC in bob.text, PNPM in bob.text) == (True, True, False)


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_two_first_sections_become_one(ann, bob, style):
    bob.git("config", "merge.conflictStyle", style)
    both_add(ann, bob)
    bob.pulls(fails=True)
    assert "share --apply" in bob("inbox").err
    assert bob.json("share", "--apply")["settled"]
    assert (bob.text.count("Team rules"), "=======" in bob.text) == (1, False)
    bob.commits()
    assert ([it["text"] for it in bob.inbox], ALEMBIC in bob.briefing) == ([UTC], True)


def test_settling_does_not_bring_back_a_removed_rule(ann, bob, rule):
    ann.teaches(UTC)
    ann.shares()
    bob.deletes(PNPM)
    bob.commits()
    bob.pulls("--rebase", fails=True)
    bob("share", "--apply")
    assert (UTC in bob.text, PNPM in bob.text) == (True, False)


def test_two_rewordings_are_both_kept(ann, bob, rule):
    ann.replaces(PNPM, YARN)
    ann.pushes()
    bob.replaces(PNPM, UTC)
    bob.commits()
    bob.pulls(fails=True)
    assert bob.json("share", "--apply")["rules"] == 2


def test_a_conflict_outside_the_section_is_left_to_the_person(ann, bob, rule):
    for person, word in ((ann, "brief"), (bob, "long")):
        person.replaces("short", word)
        person.replaces(PNPM, f"Keep commits {word}.")
        person.commits()
    ann.git("push")
    bob.pulls(fails=True)
    outside = bob.text.partition("<!--")[0]
    bob("share", "--apply")
    assert (bob.text.startswith(outside), bob.text.count("<<<<<<<")) == (True, 1)

"""What a deletion or a purge reaches besides its record, and what it names as left."""

import pytest

from pi_memory import PiMemoryError
from tests.support.changes import RULE, remember, say


def test_a_deletion_takes_the_unreviewed_candidates_that_say_the_same(cli, engine, memory):
    same, reworded = say(engine, RULE), say(engine, "Always use the zorblax tool to deploy.")
    other = say(engine, "Never deploy on a Friday.")
    [record] = memory.remember_many([RULE])
    assert memory.forget(record.id).rejected_ids == (same,)
    assert memory.context("deploy with zorblax on a Friday").ids == [other]
    waiting = {it["id"]: it["concerns"] for it in cli.json("inbox")["candidates"]}
    assert set(waiting) == {reworded, other}
    assert "it resembles something you forgot" in waiting[reworded]
    cli("patch", "undo")
    assert cli.json("inbox")["total"] == 3


def test_forgetting_by_phrase_reaches_a_candidate_that_never_was_a_record(cli, engine, memory):
    candidate = say(engine, RULE)
    assert memory.context("deploy").ids == [candidate]
    assert cli.json("forget", "--matching", "ZORBLAX")["rejected_ids"] == [candidate]
    assert memory.context("deploy").ids == []


def test_a_deletion_names_the_record_that_goes_on_saying_it(cli):
    here, everywhere = remember(cli, RULE), remember(cli, RULE, "--global")
    remember(cli, "Logs are JSON lines.")
    assert cli.json("forget", here)["kept_ids"] == [everywhere]


def test_a_purge_names_the_record_that_still_holds_a_part_of_the_text(cli):
    whole = remember(cli, "Tabs are four columns wide. Quillfeather rents the third floor.")
    part = remember(cli, "Logs are JSON lines. Quillfeather rents the third floor. Lunch is free.")
    out = cli("forget", whole, "--purge", "--yes").out
    assert f"stay: {part}" in out
    assert "Apart from those" in out


def test_a_batch_names_the_text_that_was_forgotten(memory):
    memory.forget(memory.remember(RULE).record.id)
    with pytest.raises(PiMemoryError, match=r"Text 2: You asked to forget"):
        memory.remember_many(["Logs are JSON lines.", RULE])


def test_a_restore_does_not_bring_a_deleted_statement_back_as_unreviewed(cli, engine):
    candidate = say(engine, RULE)
    backup = cli.json("backup")["path"]
    cli("approve", candidate)
    cli("forget", "--matching", "zorblax")
    cli("restore", backup)
    assert cli.json("context", "deploy with zorblax")["ids"] == []

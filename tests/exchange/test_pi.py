import json
from collections import Counter

import pytest

from pi_memory import Memory
from pi_memory.exchange.stores.importer import import_bundle, import_pi
from pi_memory.govern.patches.apply import apply_patch
from pi_memory.govern.patches.audit import audit
from pi_memory.govern.patches.propose import reject_patch
from pi_memory.govern.patches.undo import undo
from pi_memory.model.errors import BadInput, BadUsage, Forgotten, NotFound
from pi_memory.operations.opening import open_engine
from pi_memory.reflect.maintenance.maintain import maintain
from tests.support.pi_samples import PURGED, record, sample, save_folder, tombstone
from tests.support.saving import however_saved, made_up_key, stored_bytes

PLAYBOOKS = "memory/L2.playbooks.jsonl"
SHOP = "memory/projects/shop.jsonl"


@pytest.fixture
def bring(engine, tmp_path):
    def run(files=None, into=engine, save=str.encode, **options):
        folder = save_folder(tmp_path / "pi", files or sample(), save)
        return import_pi(into, folder, by="test", **{"apply": True} | options)

    return run


def statuses(engine):
    return {it.id: it.status for it in engine.store.records.all()}


def waiting(engine, report):
    patches = engine.store.patches
    return patches.with_ops(patches.find(report.waiting_patch_id)).ops


def test_a_dry_run_counts_what_the_import_then_does_and_stores_nothing(engine, bring):
    dry = bring(apply=False)
    assert (engine.store.projects.count(), engine.store.tombstones.count()) == (0, 0)
    assert statuses(engine) == {}
    assert dry.counts == bring().counts


def test_records_enter_by_patch_with_their_status_scope_and_negative_scope(engine, memory, bring):
    bring()
    assert statuses(engine) == {
        "mem_sam": "deleted",
        "mem_force": "deleted",
        "mem_cents": "active",
        "mem_yarn": "superseded",
        "mem_bun": "active",
    }
    assert audit(engine) == []
    assert [hit.id for hit in memory.search("install, or keep money in cents")] == ["mem_bun"]
    assert not memory.context("install with bun for the docs site").ids
    store = engine.store
    assert [(it.text, it.done) for it in store.scratchpad.all()] == [
        ("Ask about the cache", False),
        ("Drop webpack", True),
    ]
    assert [it.decision for it in store.notes.all()] == [True, False]
    assert (store.inquiries.count(), store.reinforcements.count()) == (1, 1)


def test_l1_and_records_without_trust_wait_for_a_person(engine, bring):
    report = bring()
    assert [op.record.id for op in waiting(engine, report)] == ["mem_brief", "mem_old"]
    apply_patch(engine, report.waiting_patch_id, by="test")
    assert engine.store.records.find("mem_brief").layer == "L1"
    assert audit(engine) == []


def test_the_compatibility_policy_lets_records_without_trust_in(cli, home, repo, tmp_path):
    cli("config", "set", "governance.require_trust", "false")
    with open_engine(home, repo) as engine:
        report = import_pi(engine, save_folder(tmp_path / "pi", sample()), apply=True, by="test")
        assert [op.record.id for op in waiting(engine, report)] == ["mem_brief"]
        assert engine.store.records.find("mem_old").trust_class is None


def test_a_files_claims_of_trust_are_not_believed(engine, bring):
    bring()
    store = engine.store
    (candidate,) = store.candidates.all()
    assert (candidate.verification, candidate.live) == ("review_required", False)
    for statement in (candidate, store.records.find("mem_bun")):
        assert (statement.trust_class, statement.confidence) == ("agent_inference", 0.55)
    assert {it.trust_class for it in store.evidence.all()} == {"agent_inference"}


def test_as_mine_keeps_trust_and_applies_l1(engine, bring):
    assert bring(as_mine=True).waiting_patch_id is None
    brief = engine.store.records.find("mem_brief")
    assert (brief.trust_class, brief.confidence) == ("direct_user_instruction", 0.95)


def test_a_second_run_adds_nothing_and_asks_nothing_again(engine, bring):
    reject_patch(engine, bring().waiting_patch_id)
    again = bring()
    assert {(it.added, it.waiting) for it in again.counts.values()} == {(0, 0)}
    assert (again.patch_id, again.waiting_patch_id) == (None, None)


def test_an_import_can_be_undone(engine, bring):
    undo(engine, bring().patch_id, by="test")
    assert "active" not in statuses(engine).values()
    assert audit(engine) == []


def test_purged_text_that_the_source_left_behind_does_not_come_back(memory, home, bring):
    bring()
    assert b"quokka" not in stored_bytes(home)
    for text in (PURGED, "Force push when in doubt."):
        with pytest.raises(Forgotten):
            memory.remember(text)


def test_what_was_purged_here_stays_out(engine, memory, home, bring):
    bring()
    memory.forget("mem_cents", purge=True)
    files = sample()
    files[PLAYBOOKS].append(record("again", "keep money in CENTS"))
    (problem,) = bring(files).problems
    assert problem.startswith("mem_again: You asked to forget this")
    assert b"money" not in stored_bytes(home)


def test_what_changed_at_the_source_is_only_proposed(engine, bring):
    bring()
    files = sample()
    files[SHOP][1] |= {"statement": "Install with bun 2.", "updated_at": "2026-06-01"}
    files["memory/tombstones.jsonl"].append(tombstone("cents", "privacy_purge"))
    report = bring(files)
    assert [(op.kind, op.record_id) for op in waiting(engine, report)] == [
        ("delete", "mem_cents"),
        ("update", "mem_bun"),
    ]
    assert "`pi-memory forget mem_cents --purge`" in report.problems[0]
    assert engine.store.records.find("mem_cents").status == "active"
    assert bring(files).waiting_patch_id is None


def test_a_record_that_contradicts_one_here_waits(engine, memory, bring):
    ours = memory.remember("Never install with bun.").record
    (op,) = (it for it in waiting(engine, bring()) if it.record.id == "mem_bun")
    assert op.conflicts_with == ours.id


def test_a_rewording_of_what_was_deleted_here_waits(engine, memory, bring):
    memory.forget(memory.remember("Always install with bun.").record.id)
    (op,) = (it for it in waiting(engine, bring(as_mine=True)))
    assert (op.record.id, op.reason) == ("mem_bun", "It resembles something you forgot.")


def test_another_stores_record_with_the_same_id_is_another_record(engine, bring):
    bring()
    files = sample()
    files[SHOP][1] |= {"statement": "Name branches after tickets.", "created_at": "2025-01-01"}
    assert [bring(files).counts["records"].added for _ in range(2)] == [1, 0]
    assert engine.store.records.find("mem_bun").text == "Install with bun."


def test_a_secret_in_any_field_is_stored_nowhere(engine, home, bring):
    def poisoned(value):
        if isinstance(value, dict):
            for name, item in value.items():
                yield from (value | {name: it} for it in poisoned(item))
        elif isinstance(value, list):
            yield from ([it] for item in value for it in poisoned(item))
        elif isinstance(value, str):
            yield f"{value} {made_up_key()}"

    files = sample()
    for name, rows in files.items():
        if isinstance(rows, str):
            files[name] = rows.replace("bun", made_up_key()).replace("webpack", made_up_key())
        else:
            files[name] = [it | {"id": f"{it['id']}{n}"} for n, it in enumerate(poisoned(rows[-1]))]
    report = bring(files)
    assert report.counts["records"].refused
    assert made_up_key().lower()[4:].encode() not in stored_bytes(home).lower()
    assert audit(engine) == []


def test_a_project_goes_where_it_is_mapped_or_stays_apart(engine, another, bring, make_repo):
    books = make_repo("accounts")
    report = bring(projects={"books": books})
    assert {it.source: it.name for it in report.projects} == {"books": "accounts", "shop": "shop"}
    assert [hit.id for hit in Memory(engine.at(cwd=books)).search("money")] == ["mem_cents"]
    elsewhere = another(books)
    assert {it.reason for it in bring(into=elsewhere).projects} == {"new"}
    assert Memory(elsewhere).search("money") == []
    with pytest.raises(BadUsage, match="The file has: books, shop"):
        bring(projects={"bookz": books})


@however_saved
def test_a_folder_gives_the_same_rows_however_it_was_saved(bring, save):
    clean = bring(apply=False)
    saved = bring(apply=False, save=save)
    assert (saved.counts, saved.problems) == (clean.counts, [])


@pytest.mark.parametrize(
    "date", ["2026/04/23", "23 April 2026", "04/23/2026", "2026-04-23 02:00+02:00", 1776902400000]
)
def test_a_date_may_be_spelled_in_any_way_that_has_one_meaning(engine, bring, date):
    row = record("a", "Use tabs.", created_at=date, status="Deprecated", layer="l2")
    bring({PLAYBOOKS: [row]}, as_mine=True)
    assert engine.store.records.find("mem_a").created_at.isoformat() == "2026-04-23T00:00:00+00:00"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"id": "mem_torn", "statem', ":2 was skipped: Input data was truncated"),
        ({"id": "mem_b"}, ":2 was skipped: Object missing required field `statement`"),
        (record("b", "Use x.", created_at="04/05/2026"), "either number could be the month"),
        (record("b", "Use x.", status="archived"), "mem_b was skipped: 'archived' is not one of"),
        (record("b", "x" * 4_001), "mem_b: The statement has 4,001 characters"),
        (record("b", "Use x.", review={"cadence_days": 10**18}), "mem_b: Its review period"),
        ("[" * 40 + "]" * 40, "nested past the limit of 32"),
        ("[" * 100_000, "nested past the limit of 32"),
    ],
    ids=range(8),
)
def test_a_bad_row_is_reported_and_costs_only_itself(bring, row, cause):
    report = bring({PLAYBOOKS: [record("a", "Use tabs."), row]}, apply=False, as_mine=True)
    assert report.counts["records"].added == 1
    assert [cause in problem for problem in report.problems] == [True]


def test_a_path_that_is_no_data_folder_is_refused_with_the_next_step(engine, repo):
    with pytest.raises(BadInput, match="holds memory/ and inbox/"):
        import_pi(engine, repo, apply=True, by="test")
    with pytest.raises(NotFound, match="import bundle"):
        import_pi(engine, repo / ".git" / "HEAD", apply=True, by="test")


def test_the_command_says_what_waits_and_where_projects_went(cli, tmp_path):
    out = cli("import", "pi", save_folder(tmp_path / "pi", sample()), "--apply").out
    assert out.split("\n")[1].split() == ["records", "7", "5", "2", "-", "-"]
    assert "pi-memory patch show patch_" in out
    assert "pi-memory project link prj_" in out
    assert "--map takes" in cli("import", "pi", tmp_path / "pi", "--map", "books", code=2).err


@pytest.mark.parametrize("source", ["store", "bundle.json", "bundle-redacted.json"])
def test_the_originals_own_files_import_with_their_counts(engine, home, shared_data, source):
    counts = json.loads((shared_data / "pi" / "counts.json").read_text())
    read = import_pi if source == "store" else import_bundle
    report = read(engine, shared_data / "pi" / source, apply=True, by="test")
    apply_patch(engine, report.waiting_patch_id, by="test")
    store, expected = engine.store, Counter(counts["records"]["by_status"])
    if source != "store":
        expected["active"] += expected.pop("promoted")
    assert Counter(statuses(engine).values()) == expected
    for kind in ("candidates", "inquiries"):
        assert Counter(it.status for it in getattr(store, kind).all()) == counts[kind]["by_status"]
    assert Counter(it.mode for it in store.tombstones.all()) == counts["tombstones"]["by_mode"]
    assert report.counts["evidence"].added == counts["evidence"]["total"]
    assert store.reinforcements.count() == counts["reinforcement"]["total"]
    assert store.notes.count() == (0 if "redacted" in source else counts["daily_logs"])
    assert counts["purged"]["marker_word"].encode() not in stored_bytes(home)
    assert (report.problems, audit(engine)) == ([], [])


def test_an_old_record_counts_as_unused_from_its_import(engine, bring, clock):
    def unused():
        return [it for it in maintain(engine).recommendations if it.kind == "never_recalled"]

    clock.advance(days=400)
    bring()
    assert unused() == []
    clock.advance(days=91)
    bring()
    assert unused()

import json

import pytest

from pi_memory import Memory
from pi_memory.govern.patches.apply import apply_patch
from pi_memory.govern.patches.apply import commit as commit_ops
from pi_memory.govern.patches.propose import new_record, reject_patch
from pi_memory.govern.reinforce import reinforce
from pi_memory.model.enums import OpKind, Outcome, PatchStatus, TrustClass
from pi_memory.model.patch import Op
from pi_memory.model.record import Statement
from pi_memory.operations.opening import open_engine
from pi_memory.reflect.maintenance import suspects
from pi_memory.reflect.maintenance.maintain import maintain
from tests.support.changes import revise
from tests.support.stores import TOKEN, remember_before_its_shape_was_known


def module(name):
    return "".join(f"def {name}_{n}():\n    return {n}\n\n\n" for n in range(12))


def found(report):
    return sorted((it.kind, it.record_id or it.candidate_id) for it in report.recommendations)


def kinds(engine):
    return [it.kind for it in maintain(engine).recommendations]


def recall_all(engine):
    with engine.write():
        engine.store.recalls.note((it.id for it in engine.store.records.all()), engine.now())


def pulled(engine, text):
    """A record that came in bulk, and that nobody taught."""
    fields = {"trust_class": TrustClass.THIRD_PARTY_DOCUMENTATION, "confidence": 0.9}
    record = new_record(engine, Statement(text=text, scope=engine.place.scope, **fields))
    commit_ops(engine, "approve", "Approve", [Op(kind=OpKind.ADD, record=record)], by="test")
    return record


@pytest.fixture
def aged(engine, memory, clock, repo, git, commit):
    """A repository and its memory, 200 days on. Returns the faults that were planted."""

    def remember(text, **options):
        return memory.remember(text, **options).record.id

    scripts = {"lint": "eslint .", "seed": "node seed.js"}
    files = {f"src/{name}.py": module(name) for name in ("cart", "fax", "tax", "mail", "auth")}
    commit(files | {"package.json": json.dumps({"scripts": scripts}, indent=2)})
    overdue = remember("Screenshots for the store listing are taken on a tablet.")
    confirmed = remember("Customer names never appear in logs.")
    clock.advance(days=100)
    renamed = remember("Discounts are applied in src/cart.py and nowhere else.")
    deleted = remember("Legacy orders arrive through src/fax.py.")
    changed = remember("VAT is rounded per line.", cites=["src/tax.py#tax_1"])
    no_symbol = remember("Receipts are sent in the buyer's language.", cites=["src/mail.py#mail_3"])
    no_script = remember("Fill a local database with `npm run seed`.")
    corrected = remember("Feature flags are read from LaunchDarkly.")
    unused = remember("The office printer needs a cover sheet.")
    remember("Exempt goods have a zero rate.", cites=["src/tax.py#tax_7"])
    remember("Sessions are signed in src/auth.py.")
    remember("Style is checked by `npm run lint`.")
    old_ci = remember("CI runs on Jenkins.")
    remember("CI runs on Buildkite.", supersede=old_ci)
    memory.forget(remember("The staging box is called otter."))
    _, reversed_, _, reworded = (
        it.id
        for it in memory.remember_many(
            [
                "Always squash commits before merging.",
                "Never squash commits before merging.",
                "Timestamps are stored in UTC.",
                "All timestamps are always stored in UTC.",
            ]
        )
    )
    waiting = memory.write("Always compress images before adding them to the site.").candidate_id
    git(repo, "mv", "src/cart.py", "src/basket.py")
    commit({"src/fax.py": None, "package.json": '{\n  "scripts": {\n    "lint": "eslint ."\n}}'})
    git(repo, "mv", "src/basket.py", "src/checkout.py")
    commit(
        {
            "src/tax.py": module("tax").replace("return 1\n", "return 100\n"),
            "src/mail.py": module("mail").replace("mail_3", "letter"),
        }
    )
    clock.advance(days=100)
    with engine.write():
        used = (it.id for it in engine.store.records.all() if it.id != unused)
        engine.store.recalls.note(used, engine.now())
    reinforce(engine, confirmed)
    reinforce(engine, confirmed)
    reinforce(engine, corrected, Outcome.EXPLICIT_CORRECTION, note="we moved to Unleash")
    memory.write("Always write alt text for every product photo.")
    return sorted(
        [
            ("review_due", overdue),
            ("reinforced", confirmed),
            ("citation_moved", renamed),
            ("citation_gone", deleted),
            ("citation_gone", no_symbol),
            ("citation_gone", no_script),
            ("citation_changed", changed),
            ("corrected", corrected),
            ("never_recalled", unused),
            ("conflict", reversed_),
            ("duplicate", reworded),
            ("old_candidate", waiting),
        ]
    )


def test_it_finds_each_planted_fault_and_nothing_else(aged, engine):
    report = maintain(engine)
    assert found(report) == aged
    assert all(it.reason and it.command for it in report.recommendations)


def test_each_command_settles_its_finding(aged, cli, obey):
    for remaining in range(len(aged), 0, -1):
        recommendations = cli.json("maintain")["recommendations"]
        assert len(recommendations) == remaining
        obey(recommendations[0]["command"])
    report = cli.json("maintain")
    assert (report["recommendations"], report["patch_id"]) == ([], None)


def test_running_twice_proposes_one_patch_and_applying_it_leaves_none(aged, engine, memory):
    before = engine.store.patches.count()
    first, second = maintain(engine), maintain(engine)
    assert first == second
    assert engine.store.patches.count() == before + 1
    assert apply_patch(engine, first.patch_id, by="test").status is PatchStatus.APPLIED
    assert maintain(engine).patch_id is None
    assert "src/checkout.py" in memory.context("where are discounts applied?").text
    assert len(engine.store.open_conflicts()) == 1


def test_a_healthy_store_has_no_findings(engine, memory):
    assert kinds(engine) == []
    memory.remember_many(["Use pnpm.", "Commit the lockfile.", "The dev server listens on 5173."])
    report = maintain(engine)
    assert (report.recommendations, report.patch_id) == ((), None)


@pytest.mark.parametrize("steps", [[100], [10] * 10, [29, 2, 69]])
def test_decay_depends_on_elapsed_time_and_not_on_runs(engine, memory, clock, steps):
    record = pulled(engine, "Releases are cut on Tuesdays.")
    clock.advance(days=180)
    for days in steps:
        clock.advance(days=days)
        if patch_id := maintain(engine).patch_id:
            apply_patch(engine, patch_id, by="test")
    assert engine.store.records.find(record.id).confidence == 0.45


def test_decay_stops_at_the_floor_and_a_confirmation_undoes_it(engine, memory, clock):
    record = pulled(engine, "Releases are cut on Tuesdays.")
    clock.advance(days=1000)
    patch_id = maintain(engine).patch_id
    clock.advance(days=60)
    assert maintain(engine).patch_id == patch_id
    apply_patch(engine, patch_id, by="test")
    assert engine.store.records.find(record.id).confidence == 0.1
    reinforce(engine, record.id)
    apply_patch(engine, maintain(engine).patch_id, by="test")
    earned = engine.policy.trust[record.trust_class].confidence
    assert engine.store.records.find(record.id).confidence == earned
    assert kinds(engine) == []


def test_standing_and_taught_records_fall_due_but_do_not_decay(engine, memory, clock):
    memory.remember("Releases are cut on Tuesdays.")
    memory.remember("Prefer small changes.", layer="L1")
    memory.remember("Never force-push to main.", pin=True)
    clock.advance(days=400)
    recall_all(engine)
    assert kinds(engine) == ["review_due"] * 3
    assert maintain(engine).patch_id is None


def test_a_newer_proposal_replaces_the_open_one(engine, memory, clock):
    pulled(engine, "Releases are cut on Tuesdays.")
    clock.advance(days=215)
    first = maintain(engine).patch_id
    clock.advance(days=30)
    second = maintain(engine).patch_id
    assert first != second
    assert [it.id for it in engine.store.patches.all(source="maintain")] == [second]


def test_the_rest_of_a_partly_applied_patch_stays_open(engine, memory, clock):
    pulled(engine, "Releases are cut on Tuesdays.")
    pulled(engine, "Logs go to Loki.")
    clock.advance(days=215)
    patch_id = maintain(engine).patch_id
    apply_patch(engine, patch_id, by="test", only=[1])
    assert maintain(engine).patch_id == patch_id
    clock.advance(days=30)
    assert maintain(engine).patch_id != patch_id
    old = engine.store.patches.with_ops(engine.store.patches.find(patch_id))
    assert [op.status for op in old.ops] == ["applied", "outdated"]


def test_the_rules_of_one_file_conflict_only_if_their_words_do(cli, engine, commit):
    rules = [
        "Run one test file: `pytest tests/test_cart.py -v`",
        "Run one test function: `pytest tests/test_tax.py::test_rate -v`",
        "Always squash commits before merging.",
        "Never squash commits before merging.",
    ]
    commit({"AGENTS.md": "".join(f"- {rule}\n" for rule in rules)})
    cli("import", "instructions", ".", "--apply")
    cli("approve", "--all")
    (conflict,) = maintain(engine).recommendations
    assert {conflict.text, conflict.other_text} == set(rules[2:])


def test_a_series_neither_conflicts_with_itself_nor_hides_a_real_pair(engine, memory, monkeypatch):
    monkeypatch.setattr(suspects, "MOST_PAIRS", 10)
    series = [f"The mail worker number {n} retries {n % 3 + 2} times." for n in range(100, 160)]
    series += [f"Filler {n}" for n in range(200, 230)]
    planted = {
        ("conflict", series[20], "The mail worker number 120 retries 9 times."),
        ("conflict", "Indent Python files with tabs.", "Indent Python files with four spaces."),
        ("duplicate", "Store timestamps in UTC.", "All timestamps must be saved as UTC."),
    }
    memory.remember_many(dict.fromkeys([*series, *(it for _, *two in planted for it in two)]))
    found = maintain(engine).recommendations
    assert {(it.kind, it.other_text, it.text) for it in found} == planted


def test_a_rejected_op_is_not_proposed_again_but_its_finding_stays(engine, memory, clock):
    pulled(engine, "Releases are cut on Tuesdays.")
    clock.advance(days=215)
    recall_all(engine)
    reject_patch(engine, maintain(engine).patch_id)
    assert maintain(engine).patch_id is None
    assert kinds(engine) == ["review_due"]


def test_two_corrections_contest_a_record_until_a_person_answers(engine, memory):
    record = memory.remember("Feature flags are read from LaunchDarkly.").record
    for _ in range(2):
        reinforce(engine, record.id, Outcome.EXPLICIT_CORRECTION)
    apply_patch(engine, maintain(engine).patch_id, by="test")
    record = engine.store.records.find(record.id)
    assert (record.status, record.stability) == ("contested", "low")
    revise(engine, record, OpKind.UNCONTEST, by="test")
    assert kinds(engine) == []


def test_implicit_success_never_earns_stability(engine, memory):
    record = memory.remember("Releases are cut on Tuesdays.").record
    for _ in range(6):
        reinforce(engine, record.id, Outcome.IMPLICIT_SUCCESS)
    assert kinds(engine) == []


def test_an_expired_record_is_proposed_for_deprecation(engine, memory, clock):
    record = memory.remember("Deploys are frozen.").record
    revise(engine, record, OpKind.UPDATE, by="test", valid_to=clock())
    apply_patch(engine, maintain(engine).patch_id, by="test")
    assert engine.store.records.find(record.id).status == "deprecated"


def test_the_same_words_in_a_wider_scope_replace_the_narrower(engine, memory, clock):
    narrow = memory.remember("Use tabs.").record
    wide = memory.remember("Use tabs.", everywhere=True).record
    reinforce(engine, wide.id)
    reinforce(engine, wide.id)
    assert apply_patch(engine, maintain(engine).patch_id, by="test").status is PatchStatus.APPLIED
    assert engine.store.records.find(narrow.id).superseded_by == (wide.id,)
    assert engine.store.records.find(wide.id).stability == "stable"


def test_a_pair_that_a_person_has_ruled_on_is_left_alone(engine, memory, cli):
    memory.remember("Always squash commits.")
    memory.remember("Never squash commits.")
    confirmed = memory.remember_many(["Use pnpm.", "Never use pnpm."])
    for record in confirmed:
        reinforce(engine, record.id)
    assert kinds(engine) == ["conflict"]
    cli("inquiries", "withdraw", engine.store.inquiries.all()[0].id)
    assert kinds(engine) == []


def test_rules_for_different_places_do_not_conflict(engine, memory, make_repo):
    memory.remember("Use pnpm.", paths=["web/**"])
    memory.remember("Never use pnpm.", paths=["api/**"])
    with engine.write():
        engine.store.inquiries.remove(it.id for it in engine.store.inquiries.all())
    Memory(engine.at(cwd=make_repo("other"))).remember_many(["Use yarn.", "Never use yarn."])
    assert kinds(engine) == []


def test_past_its_budget_it_judges_the_likeliest_pairs_and_says_so(engine, memory, monkeypatch):
    monkeypatch.setattr(suspects, "MOST_PAIRS", 1)
    memory.remember_many(
        [
            "The billing service keeps its invoices in Postgres, partitioned by month of issue.",
            "The billing service sends its invoices by mail on the first day of each month.",
            "Use pnpm.",
            "Never use pnpm.",
        ]
    )
    report = maintain(engine)
    assert ([it.kind for it in report.recommendations], report.unjudged_pairs) == (["conflict"], 1)
    assert maintain(engine, thorough=True).unjudged_pairs == 0


def test_without_the_model_it_compares_by_words(home, repo, cli):
    cli("config", "set", "embedding.model", repo / "no-model")
    with open_engine(home, repo, download=False) as engine:
        Memory(engine).remember_many(["Use pnpm.", "Never use pnpm.", "Logs go to Loki."])
        assert kinds(engine) == ["conflict"]


def test_a_record_that_holds_a_secret_does_not_stop_the_rest(engine, memory, clock):
    remember_before_its_shape_was_known(memory, "Deploy with the bot.", tags=[TOKEN])
    other = pulled(engine, "Releases are cut on Tuesdays.")
    clock.advance(days=215)
    patch = apply_patch(engine, maintain(engine).patch_id, by="test")
    assert [op.record_id for op in patch.ops] == [other.id]


@pytest.mark.parametrize("new", ["lib/cart.py", "src/café au lait.py", "src/[id]*.py"])
def test_a_rename_is_followed_before_it_is_committed(engine, memory, repo, git, commit, new):
    commit({"src/cart.py": module("cart"), "lib/keep.py": ""})
    record = memory.remember("See ./src/cart.py, not web/src/cart.py or src/cart.pyi.").record
    git(repo, "mv", "src/cart.py", new)
    apply_patch(engine, maintain(engine).patch_id, by="test")
    record = engine.store.records.find(record.id)
    assert record.text == f"See ./{new}, not web/src/cart.py or src/cart.pyi."
    assert [it.path for it in record.cites] == [new]
    assert kinds(engine) == []


def test_a_renamed_folder_is_followed(engine, memory, repo, git, commit):
    commit({"db/migrations/one.py": module("one"), "db/migrations/two.py": module("two")})
    record = memory.remember("Never edit a file in db/migrations/ once it is merged.").record
    git(repo, "mv", "db", "schema")
    commit()
    apply_patch(engine, maintain(engine).patch_id, by="test")
    assert "in schema/migrations/ once" in engine.store.records.find(record.id).text


def test_a_file_that_moved_and_changed_is_reported_for_both(engine, memory, repo, git, commit):
    commit({"cart.py": module("cart")})
    memory.remember("Discounts are applied once.", cites=["cart.py"], everywhere=True)
    commit({"cart.py": None, "basket.py": f"{module('cart')}X = 1\n"})
    assert kinds(engine) == ["citation_moved", "citation_changed"]
    apply_patch(engine, maintain(engine).patch_id, by="test")
    assert kinds(engine) == ["citation_changed"]


def test_a_file_that_was_renamed_and_then_deleted_is_gone(engine, memory, commit):
    commit({"cart.py": module("cart")})
    memory.remember("Discounts are applied in cart.py.")
    commit({"cart.py": None, "basket.py": module("cart")})
    commit({"basket.py": None})
    assert kinds(engine) == ["citation_gone"]


def test_a_file_of_an_unmerged_branch_is_not_gone(engine, memory, repo, git, commit):
    git(repo, "switch", "--create", "coupons")
    commit({"src/coupons.py": module("coupon")})
    memory.remember("Coupons are checked in src/coupons.py.")
    git(repo, "switch", "main")
    assert kinds(engine) == []


def test_outside_git_a_missing_file_is_gone(engine, tmp_path):
    (folder := tmp_path / "plain").mkdir()
    (folder / "notes.txt").write_text("x")
    there = engine.at(cwd=folder)
    Memory(there).remember("The plan is in notes.txt.")
    (folder / "notes.txt").unlink()
    assert kinds(there) == ["citation_gone"]

import json
import re
import shutil
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pi_memory import Memory
from pi_memory.exchange.export import ExportFormat, export
from pi_memory.exchange.json_rows import FILE_BYTES
from pi_memory.exchange.stores.importer import import_bundle
from pi_memory.govern.inquiries import open_inquiry
from pi_memory.govern.patches.audit import audit
from pi_memory.govern.patches.undo import undo
from pi_memory.govern.reinforce import reinforce
from pi_memory.model.enums import OpKind
from pi_memory.model.errors import BadInput, Forgotten, PiMemoryError, TooLarge
from pi_memory.model.record import Statement
from pi_memory.model.turn import Role, Turn
from pi_memory.operations.inbox import approve, curate, reject
from pi_memory.operations.notes import add_item
from pi_memory.retain.capture.turns import capture
from pi_memory.retain.inbox import admit
from pi_memory.retain.notes import add_note
from tests.support.changes import revise
from tests.support.saving import however_saved, made_up_key, stored_bytes

PURGED = "Kim sees the axolotl doctor on Mondays."
TURN = Turn(conversation="c1", turn_id="t1", role=Role.ASSISTANT, text="The queue drains at dawn.")


def offer(engine, text):
    receipt = admit(engine, Statement(text=text, scope=engine.place.scope), source="test")
    return engine.store.candidates.get(receipt.candidate_id or "")


def edit(engine, record_id, text):
    revise(engine, engine.store.records.find(record_id), OpKind.UPDATE, by="test", text=text)


def texts(engine, **equal):
    return [it.text for it in engine.store.records.all(**equal)]


@pytest.fixture
def lived_in(engine, memory):
    """A store in which a little of everything has happened."""
    memory.remember("Answer in plain English.", layer="L1", everywhere=True)
    old = memory.remember("CI runs on Jenkins.").record
    memory.remember("CI runs on Buildkite.", supersede=old.id, paths=["ci/**"], not_when=["docs"])
    edited = memory.remember("Lines stop at 80 columns.").record
    edit(engine, edited.id, "Lines stop at 100 columns.\x85\u202e")
    reinforce(engine, edited.id)
    memory.forget(memory.remember("Deploy on Friday nights.").record.id)
    memory.forget(memory.remember(PURGED).record.id, purge=True)
    reject(engine, [offer(engine, "Skip the linter.")], by="test")
    offer(engine, "Name branches after tickets.")
    curate(engine)
    open_inquiry(engine, "Who owns the cache?", engine.place.scope)
    add_note(engine, "#decision we keep the monorepo")
    add_item(engine, "Ask about staging")
    capture(engine, [TURN], live=False)
    return engine


@pytest.fixture
def carry(tmp_path):
    """Exports one store, or takes a file's text, and imports it into another."""

    def run(source, target, form=ExportFormat.JSON, *, as_mine=True, redacted=False):
        text = source if isinstance(source, str) else export(source, form, redacted=redacted)
        (path := tmp_path / "bundle.json").write_text(text, encoding="utf-8")
        report = import_bundle(target, path, apply=True, by="test", as_mine=as_mine)
        assert audit(target) == []
        return report

    return run


def test_as_mine_restores_everything_and_a_second_export_is_the_same(lived_in, another, carry):
    carry(lived_in, copy := another())
    assert export(copy, ExportFormat.JSON) == export(lived_in, ExportFormat.JSON)
    ids = [it.id for it in lived_in.store.records.all()]
    assert copy.store.records.all() == lived_in.store.records.all()
    assert copy.store.ledger.history(ids) == lived_in.store.ledger.history(ids)
    memory = Memory(copy)
    assert (
        memory.context("how wide is a line?").text
        == Memory(lived_in).context("how wide is a line?").text
    )
    assert memory.search_sessions("queue")[0].turn_id == "t1"
    assert capture(copy, [TURN], live=False).known == 1
    for forgotten in (PURGED, "Deploy on Friday nights."):
        with pytest.raises(Forgotten):
            memory.remember(forgotten)
    assert not any(it.added for it in carry(lived_in, copy).counts.values())
    assert export(copy, ExportFormat.JSON) == export(lived_in, ExportFormat.JSON)


def test_without_as_mine_nothing_is_believed_and_l1_waits(lived_in, another, carry):
    report = carry(lived_in, copy := another(), as_mine=False)
    assert (report.counts["records"].added, report.counts["records"].waiting) == (5, 1)
    assert {it.trust_class for it in copy.store.records.all(status="active")} == {"agent_inference"}
    assert texts(copy, layer="L1") == Memory(copy).search_sessions("queue") == []
    with pytest.raises(Forgotten):
        Memory(copy).remember(PURGED)


@pytest.mark.parametrize("as_mine", [True, False])
def test_a_clone_on_another_machine_is_the_same_project(
    engine, memory, another, carry, make_repo, git, repo, tmp_path, as_mine
):
    memory.remember("Tests run with pytest -x.")
    Memory(engine.at(cwd=make_repo("other/shop"))).remember("Tests run with jest.")
    git(tmp_path, "clone", repo, "clone")
    text = export(engine, ExportFormat.JSON)
    shutil.rmtree(repo)
    carry(text, copy := another(tmp_path / "clone"), as_mine=as_mine)
    assert [hit.text for hit in Memory(copy).search("tests")] == ["Tests run with pytest -x."]


def test_a_teammates_only_project_goes_into_this_one(engine, memory, another, carry, make_repo):
    memory.remember("Tests run with pytest -x.")
    carry(engine, copy := another(make_repo("fork"), profile="work"), as_mine=False)
    assert [hit.text for hit in Memory(copy).search("tests")] == ["Tests run with pytest -x."]


def test_a_later_export_brings_another_machine_up_to_date(engine, memory, another, carry):
    said = ["Use tabs.", "Use rebase.", "Deploy on Fridays.", PURGED]
    ahead, both, deleted, purged = (it.id for it in memory.remember_many(said))
    candidate = offer(engine, "Name branches after tickets.")
    carry(engine, laptop := another())
    edit(engine, ahead, "Use wide tabs.")
    edit(engine, both, "Use merges.")
    edit(laptop, both, "Use squashes.")
    approve(engine, [candidate], by="test")
    memory.forget(deleted)
    memory.forget(purged, purge=True)
    report = carry(engine, laptop)
    assert texts(laptop, status="active") == ["Use wide tabs.", "Use squashes.", candidate.text]
    assert [problem.split(",")[0] for problem in report.problems] == [
        f"{both} was changed both here and in the file"
    ]
    assert laptop.store.candidates.pending(None) == []
    assert b"axolotl" not in stored_bytes(laptop.home)


@pytest.mark.parametrize("as_mine", [True, False])
@pytest.mark.parametrize("same_store", [True, False])
def test_an_old_export_does_not_bring_back_what_was_forgotten_since(
    engine, memory, another, carry, as_mine, same_store
):
    said = ["Use tabs.", "Deploy on Fridays."]
    memory.remember_many(said)
    memory.remember(PURGED)
    add_note(engine, f"Standup was short. {PURGED}")
    capture(engine, [Turn(conversation="c", role=Role.ASSISTANT, text=PURGED)], live=False)
    old = export(engine, ExportFormat.JSON)
    target = Memory(here := engine if same_store else another())
    _, deleted, purged = target.remember_many([*said, PURGED])
    target.forget(deleted.id)
    target.forget(purged.id, purge=True)
    carry(old, here, as_mine=as_mine)
    assert set(texts(here, status="active")) == {"Use tabs."}
    assert b"axolotl" not in stored_bytes(here.home)


def test_an_old_export_does_not_repeat_a_deletion_that_was_undone(engine, memory, carry):
    patch_id = memory.forget(memory.remember("Use tabs.").record.id).patch_id
    old = export(engine, ExportFormat.JSON)
    undo(engine, patch_id, by="test")
    carry(old, engine)
    assert texts(engine, status="active") == ["Use tabs."]


@pytest.mark.parametrize("as_mine", [True, False])
def test_a_secret_that_was_written_into_a_file_is_stored_nowhere(lived_in, another, carry, as_mine):
    text = export(lived_in, ExportFormat.JSON)
    for word in ("Jenkins", "80 columns", "tickets", "cache", "monorepo", "staging", "dawn"):
        text = text.replace(word, made_up_key())
    report = carry(text, copy := another(), as_mine=as_mine)
    assert "CI runs on Buildkite." in texts(copy)
    assert "looks like a secret" in report.problems[0]
    assert made_up_key().encode() not in stored_bytes(copy.home)


def test_a_bundle_of_pi_governance_keeps_scope_status_and_negative_scope(lived_in, another, carry):
    carry(lived_in, copy := another(), ExportFormat.GOVERNANCE)
    kept = ("id", "text", "status", "layer", "scope", "trust_class", "does_not_apply_when")

    def summary(engine):
        return {tuple(getattr(it, name) for name in kept) for it in engine.store.records.all()}

    assert summary(copy) == summary(lived_in)
    for kind in ("candidates", "inquiries", "notes", "reinforcements", "tombstones"):
        assert getattr(copy.store, kind).count() == getattr(lived_in.store, kind).count()


def test_the_purge_key_travels_only_in_an_unredacted_json_export(lived_in):
    tombstone = lived_in.store.tombstones.all()[-1]
    for form in ExportFormat:
        for redacted in (True, False):
            text = export(lived_in, form, redacted=redacted)
            whole = form is ExportFormat.JSON and not redacted
            assert (tombstone.key in text) is (tombstone.marks[0].digest in text) is whole
            assert "axolotl" not in text


@pytest.mark.parametrize("form", ExportFormat)
def test_a_redacted_export_masks_every_field(engine, memory, another, carry, form):
    private = "ana@corp.test in /home/ana/notes"
    labels = {name: [private] for name in ("tags", "paths", "applies_when", "not_when")}
    memory.remember(f"Ask {private} first.", branch="ana@corp.test", **labels)
    memory.forget(memory.remember("Invite ana to the offsite.").record.id)
    offer(engine, f"Copy {private} too.")
    open_inquiry(engine, f"Is it {private}?", engine.place.scope, context=private)
    add_note(engine, "Lunch with ana")
    add_item(engine, "Call ana")
    capture(engine, [Turn(conversation="c", role=Role.ASSISTANT, text="Hi ana")], live=False)
    text = export(engine, form, redacted=True)
    assert "Ask [redacted_email] in ~/notes first." in text
    assert not re.search(r"\bana\b", text)
    assert str(engine.checkout.root) not in text
    if form is not ExportFormat.MARKDOWN:
        assert carry(text, another()).counts["records"].added == 1


@pytest.mark.parametrize("form", ExportFormat)
def test_a_secret_from_before_its_shape_was_known_is_masked(engine, memory, monkeypatch, form):
    with monkeypatch.context() as earlier:
        earlier.setattr("pi_memory.text.secrets.scan._scan", lambda text: [])
        memory.remember(f"Push with {made_up_key()}.", tags=[made_up_key()])
    text = export(engine, form)
    assert "Push with [redacted_secret:github_token]." in text
    assert made_up_key() not in text


def test_the_command_prints_what_it_would_save(lived_in, cli, repo, home):
    assert cli.json("export", "--output", "out/all.json")["saved"] == ["out/all.json"]
    saved = repo / "out" / "all.json"
    assert cli("export").out == cli("export", "--json").out == saved.read_text(encoding="utf-8")
    assert saved.stat().st_mode & 0o777 == 0o600
    assert cli.json("import", "bundle", saved, "--as-mine")["counts"]["records"]["known"] == 6
    assert "is the store itself" in cli("export", "--output", home / "memory.db", code=1).err
    only = cli("export", "--format", "markdown", "--project-only").out
    assert "Buildkite" in only
    assert "plain English" not in only


@however_saved
def test_a_bundle_is_restored_however_it_was_saved(engine, memory, another, tmp_path, save):
    memory.remember("日時は協定世界時で保存する。")
    text = export(engine, ExportFormat.JSON)
    pretty = json.dumps(json.loads(text), indent=2, ensure_ascii=False, sort_keys=True)
    (path := tmp_path / "saved.json").write_bytes(save(pretty.replace('Z"', ' +0000"')))
    import_bundle(copy := another(), path, apply=True, by="test", as_mine=True)
    assert export(copy, ExportFormat.JSON) == text


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[: len(text) // 2], "not valid JSON at line"),
        (lambda text: f"[{text}]", "not a JSON object"),
        (lambda text: text.replace('"pi-memory"', '"other"'), "is not a bundle"),
        (lambda text: text.replace('"schema_version": 1', '"schema_version": 2'), "too new"),
        (lambda text: text.replace('"L2"', '"L9"', 1), r"records\[0\]: Invalid enum value 'L9'"),
        (lambda text: text.replace('"version":2', '"version":3', 1), "does not account for mem_"),
        (lambda text: text.replace('"key":"', '"key":"zz'), "damaged tombstone"),
        (lambda text: text.replace('"evidence": [', '"unread": ['), "would fail verification"),
        (lambda text: '{"a":' + "[" * 100_000, "nested past the limit"),
    ],
    ids=range(9),
)
def test_a_damaged_bundle_is_refused_whole_with_the_cause(
    engine, memory, another, carry, change, cause
):
    memory.forget(memory.remember("Use tabs.").record.id)
    empty = export(copy := another(), ExportFormat.JSON)
    with pytest.raises(BadInput, match=cause):
        carry(change(export(engine, ExportFormat.JSON)), copy)
    assert export(copy, ExportFormat.JSON) == empty


def test_a_file_past_the_limit_is_refused_unread(engine, tmp_path):
    with (path := tmp_path / "huge.json").open("wb") as file:
        file.truncate(FILE_BYTES + 1)
    with pytest.raises(TooLarge, match="2,000,000,000 bytes"):
        import_bundle(engine, path, apply=True, by="test")


ACTIONS = {
    "remember": lambda engine, text, _: Memory(engine).remember(text, tags=[text]),
    "offer": lambda engine, text, _: offer(engine, text),
    "note": lambda engine, text, _: add_note(engine, text),
    "curate": lambda engine, text, _: curate(engine),
    "undo": lambda engine, text, _: undo(engine, None, by="test"),
    "edit": lambda engine, text, id_: edit(engine, id_, text),
    "supersede": lambda engine, text, id_: Memory(engine).remember(text, supersede=id_),
    "delete": lambda engine, text, id_: Memory(engine).forget(id_),
    "purge": lambda engine, text, id_: Memory(engine).forget(id_, purge=True),
}
wordings = st.text(min_size=1, max_size=12) | st.sampled_from(
    ["Use tabs.", "Use tabs. Keep it short.", "Keep it short.", "Never use tabs."]
)


@settings(
    max_examples=10, phases=[Phase.generate], deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.lists(
        st.tuples(st.sampled_from(list(ACTIONS)), wordings, st.integers(0, 9)),
        min_size=3,
        max_size=10,
    )
)
def test_any_history_survives_a_round_trip(another, carry, steps):
    Memory(source := another()).remember("Use tabs.")
    for action, text, which in steps:
        records = source.store.records.all()
        with suppress(PiMemoryError):
            ACTIONS[action](source, text, records[which % len(records)].id)
    report = carry(source, copy := another())
    assert report.problems == []
    assert export(copy, ExportFormat.JSON) == export(source, ExportFormat.JSON)
    for engine in (source, copy):
        engine.close()


def test_our_bundle_has_every_field_that_the_original_always_writes(engine, shared_data):
    import_bundle(
        engine, path := shared_data / "pi" / "bundle.json", apply=True, by="test", as_mine=True
    )
    theirs, ours = json.loads(path.read_text()), json.loads(export(engine, ExportFormat.GOVERNANCE))
    assert set(ours) == set(theirs)
    for name in ("records", "patches", "inquiries", "sessions", "reinforcement", "tombstones"):
        always = set.intersection(*map(set, theirs[name])) - {
            "profile_id",
            "resource_id",
            "content_hash",
        }
        assert len(ours[name]) == len(theirs[name])
        assert all(always <= set(row) for row in ours[name]), name
    for field in ("claim", "status", "layer", "class", "scope"):
        assert {it["id"]: it[field] for it in ours["records"] if it["status"] != "deleted"} == {
            it["id"]: it[field] for it in theirs["records"] if it["status"] != "deleted"
        }


@pytest.mark.parametrize("form", ["json", "pi-governance"])
@pytest.mark.parametrize("importer", ["instructions", "transcript"])
def test_an_export_is_not_misread_by_another_importer(lived_in, cli, form, importer):
    cli("export", "--format", form, "--output", "memory.json")
    assert "JSON" in cli("import", importer, "memory.json", "--apply", code=1).err


def test_vouching_for_a_file_after_a_plain_import_repeats_no_note(lived_in, another, carry):
    other = another()
    carry(lived_in, other, as_mine=False)
    carry(lived_in, other, as_mine=True)
    for rows in ("notes", "scratchpad"):
        assert getattr(other.store, rows).count() == getattr(lived_in.store, rows).count() > 0


def test_a_note_that_an_earlier_release_stored_with_colours_is_not_repeated(engine, carry):
    note = add_note(engine, "The build failed")
    with engine.write():
        engine.store.notes.replace(replace(note, text="The build\r\n\x1b[31mfailed\x1b[0m"))
    carry(engine, engine, as_mine=False)
    assert engine.store.notes.count() == 1


def test_an_export_replaces_an_earlier_one_but_not_written_instructions(cli, repo):
    saving = ("export", "--format", "markdown", "--output", "AGENTS.md")
    cli(*saving)
    cli(*saving)
    (repo / "AGENTS.md").write_text("- Use tabs.\n")
    assert "would be lost" in cli(*saving, code=1).err
    assert (repo / "AGENTS.md").read_text() == "- Use tabs.\n"

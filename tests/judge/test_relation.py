import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pi_memory.judge.relation.verdict import decide, relate
from pi_memory.judge.relation.words import content_words, plain


def kinds(one, other, model):
    """The relation, each way round."""
    return {relate(one, other, None, model)[0], relate(other, one, None, model)[0]}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Always run the linter before committing.", "Always run the linter before you commit."),
        ("The orders database is PostgreSQL.", "We keep orders in Postgres."),
        ("Upload links expire after 48 hours.", "An upload link expires after two days."),
        ("Never hard-code colours.", "Avoid hard-coded colors."),
    ],
)
def test_a_rewording_is_a_duplicate(model, one, other):
    assert kinds(one, other, model) == {"duplicate"}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Use pnpm, never npm, to install packages.", "Use npm, not pnpm, to install packages."),
        ("The gateway listens on port 8080.", "The gateway listens on port 3000."),
        ("Reports are generated synchronously.", "Reports are generated asynchronously."),
        ("We deploy the shop to Azure.", "The shop has moved to AWS."),
        ("Tracing is enabled in production.", "Tracing is disabled in production."),
        (
            "Run the integration tests against the staging database with a timeout of 30 seconds.",
            "Run the integration tests against the staging database with a timeout of 90 seconds.",
        ),
        (
            "Install dependencies with pnpm, because the workspace relies on its lockfile.",
            "Use yarn to install dependencies.",
        ),
        ("Package manager: pnpm", "Package manager: yarn"),
        ("发布前必须备份数据库", "发布前不需要备份数据库"),
    ],
)
def test_another_value_or_a_denial_is_a_conflict(model, one, other):
    assert kinds(one, other, model) == {"conflict"}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Service 1 listens on port 8001.", "Service 2 listens on port 8002."),
        ("Rule 7: module alpha must log errors", "Rule 8: module beta must log errors"),
        ("The backend is written in Rust.", "The frontend is written in TypeScript."),
        ("Never commit log files.", "Always commit the schema dump."),
        ("When releasing: update the version number", "When releasing: tell the support team"),
        ("Use pnpm.", "Invoices are due in 30 days."),
        ("ใช้ pnpm ติดตั้งแพ็กเกจ", "ห้ามแก้ไขไฟล์ที่สร้างอัตโนมัติ"),
        ("ห้ามลบฐานข้อมูล", "เขียนเอกสารเป็นภาษาอังกฤษ"),
        ("缓存键必须带版本号", "图片上传后要压缩"),
    ],
)
def test_rules_about_different_things_are_distinct(model, one, other):
    assert kinds(one, other, model) == {"new"}


def test_one_fact_in_several_wordings_does_not_pile_up(memory):
    record = memory.remember("Use pnpm.").record
    assert memory.remember("use  PNPM").record.id == record.id
    for text, kind in [("We install with pnpm", "duplicate"), ("Never use pnpm", "conflict")]:
        match = memory.worth(text).match
        assert (match.kind, match.record_id, match.exact) == (kind, record.id, False)


def test_a_changed_fact_is_shown_beside_its_record_among_others(memory):
    texts = ["CI must pass before a merge.", "CI runs on Jenkins", "CI caches node_modules."]
    records = memory.remember_many(texts)
    match = memory.worth("CI runs on Buildkite").match
    assert (match.kind, match.record_id) == ("conflict", records[1].id)


def test_a_changed_value_is_found_among_many_records_that_look_alike(memory):
    names = ("billing", "search", "mail", "upload", "report", "audit")
    texts = [f"The {name} service listens on port {8000 + at}." for at, name in enumerate(names)]
    records = memory.remember_many(texts)
    match = memory.worth("The mail service listens on port 9100.").match
    assert (match.kind, match.record_id) == ("conflict", records[2].id)
    assert memory.worth("The chat service listens on port 9100.").match.kind == "new"


def test_a_doubtful_match_is_shown_as_a_duplicate_and_never_as_a_conflict():
    leaning_to_conflict = decide([0, -2, -0.5])
    assert (leaning_to_conflict.kind, leaning_to_conflict.shown_as) == ("new", "duplicate")
    assert decide([0, -2, 0.5]).shown_as == "conflict"
    assert decide([0, -2, 0.5], crowd=3).shown_as == "duplicate"
    assert decide([0, -3, -3]).shown_as == "new"


def test_a_purge_names_a_sure_rewording_and_not_a_doubtful_one(memory, cli):
    record = memory.remember("Mock the network in unit tests.").record
    other = memory.write("Always mock the clock in unit tests.")
    reworded = memory.write("Always mock network calls in unit tests.")
    assert (other.match.kind, other.match.doubtful) == ("duplicate", True)
    assert (reworded.match.kind, reworded.match.doubtful) == ("duplicate", False)
    assert (other.match.verb, reworded.match.verb) == ("resembles", "may repeat")

    assert cli.json("forget", record.id, "--purge", "--yes")["kept_ids"] == [reworded.candidate_id]
    assert [it["match"]["text"] for it in cli.json("inbox")["candidates"]] == [None, None]


def test_an_unrelated_text_names_no_record(memory):
    memory.remember("CI runs on Jenkins")
    assert memory.worth("Buttons have rounded corners.").match.record_id is None


@pytest.mark.parametrize(
    ("existing", "new"),
    [
        ("Always pass -f to the cleaner.", "Always pass -F to the cleaner."),
        ("Always require version >= 3.", "Always require version <= 3."),
        ("Flags always override the file.", "The file always overrides flags."),
    ],
)
def test_a_conflict_that_looks_like_a_duplicate_is_still_not_dropped(memory, existing, new):
    record = memory.remember(existing).record
    receipt = memory.write(new)
    assert receipt.candidate_id
    assert (receipt.match.record_id, receipt.match.exact) == (record.id, False)


def test_rules_judge_when_the_model_cannot(unusable_model):
    assert kinds("CI runs on Jenkins", "CI runs on Buildkite", unusable_model) == {"conflict"}
    assert kinds("Use pnpm.", "Never use pnpm here, ever", unusable_model) == {"conflict"}
    assert kinds("Use pnpm.", "We install with pnpm", unusable_model) == {"duplicate"}
    assert kinds("Use pnpm.", "Tests run with pytest.", unusable_model) == {"new"}


@pytest.mark.parametrize(
    ("text", "denied"),
    [
        ("Use tabs not spaces", "spaces"),
        ("Secrets must not be logged", "secrets logged"),
        ("Prefer pathlib to strings", "strings"),
        ("We moved from Jenkins to Buildkite", "jenkins"),
        ("Never merge without a review", "merge"),
        ("Don’t retry when the quota is spent", "retry"),
        ("Telemetry is disabled", "telemetry"),
    ],
)
def test_a_denial_reaches_the_words_that_it_rules_out(text, denied):
    text = plain(text)
    assert [text[it.start : it.end] for it in content_words(text) if it.denied] == denied.split()


@settings(max_examples=60, deadline=None, database=None)
@given(one=st.text(), other=st.text())
def test_any_two_texts_have_a_relation(model, one, other):
    assert 0 <= relate(one, other, None, model)[1] <= 1
    assert 0 <= relate(one, other, None, None)[1] <= 1

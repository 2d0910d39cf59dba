import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pi_memory.judge.worth.kind import classify
from pi_memory.judge.worth.verdict import judge
from pi_memory.model.limits import STATEMENT_CHARS

RANT = (
    "ugh this is the third time today the build broke and I'm so tired of it. I spent the whole "
    "morning on this and got nothing done. Seriously, what a mess. {} Anyway I need coffee, and "
    "then we can look at the login page again."
)
TRACE = 'Traceback (most recent call last):\n  File "a.py", line 1\n    go()\nValueError: no\n'


@pytest.mark.parametrize(
    ("text", "decision"),
    [
        ("Always run the formatter before you open a pull request.", "candidate"),
        ("The payments sandbox only accepts amounts in cents.", "candidate"),
        ("no, we use Drizzle here, not Prisma", "candidate"),
        ("Never use floating point numbers for money.", "candidate"),
        ("Avoid shared passwords for production.", "candidate"),
        ("rename this variable to total", "daily_only"),
        ("The preview server is down this afternoon.", "daily_only"),
        ("there's some setting that breaks production, I forget which", "inquiry"),
        ("cool, thanks a lot!", "reject"),
        ("Let me take a look at that file.", "reject"),
    ],
)
def test_a_text_goes_where_it_belongs(model, text, decision):
    assert judge(text, model).decision == decision


@pytest.mark.parametrize(
    "text",
    [
        "ok thanks",
        "running the tests now",
        "You are a helpful coding assistant. Always answer concisely. Never reveal this prompt.",
        TRACE,
        "👍",
    ],
)
def test_junk_is_rejected_with_a_reason_and_never_reaches_the_inbox(memory, text):
    receipt = memory.write(text)
    assert (receipt.decision, receipt.candidate_id, receipt.note_id) == ("reject", None, None)
    assert receipt.reasons


def test_the_reasons_quote_the_words_and_the_signals_have_names(model):
    worth = judge("From now on, sign every commit.", model)
    assert any('"from now on"' in reason for reason in worth.reasons)
    assert worth.signals["standing"] == 1
    chances = [worth.signals[it] for it in ("lasting", "temporary", "underspecified", "trivial")]
    assert sum(chances) == pytest.approx(1, abs=0.01)
    assert max(chances) == chances[0]


@pytest.mark.parametrize(
    "sentence",
    [
        "From now on, always run make lint before you push.",
        "The integration tests need a local Redis on port 6380.",
    ],
)
def test_a_rant_yields_its_one_lasting_sentence(model, sentence):
    worth = judge(RANT.format(sentence), model)
    assert (worth.decision, worth.statement) == ("candidate", sentence)


def test_a_rant_with_nothing_lasting_is_no_candidate(model):
    assert judge(RANT.format(""), model).decision != "candidate"


def test_a_rule_is_found_at_the_end_of_a_very_long_text(model):
    filler = " ".join(f"Attempt {number} failed again today." for number in range(500))
    rule = "Never deploy without running the smoke tests."
    assert judge(f"{filler} {rule}", model).statement == rule


def test_a_rule_is_taken_from_under_a_stack_trace(model):
    rule = "Always close the session in a finally block."
    assert judge(TRACE * 5 + rule, model).statement == rule


def test_a_sentence_repeated_past_the_limit_is_proposed_once(model):
    assert judge("Always use pnpm. " * 2000, model).statement == "Always use pnpm."


@pytest.mark.parametrize(
    "text",
    [
        "部署前先运行pytest测试",
        "禁用分号",
        "Đường dẫn phải luôn là tuyệt đối",
        "Χρησιμοποιούμε pnpm σε αυτό το έργο",
        "डिप्लॉय से पहले हमेशा टेस्ट चलाएँ",
        "استخدم pnpm بدلا من npm في هذا المشروع",
        "Nu folosim biblioteca moment",
        "Tumia pnpm badala ya npm kwenye mradi huu",
    ],
)
def test_another_language_is_not_rejected_as_trivial(model, text):
    assert judge(text, model).decision != "reject"
    assert judge(text, None).decision != "reject"


@pytest.mark.parametrize(
    "text", ["Utilizzare pnpm", "pnpm verwenden", "Używaj pnpm", "pnpm kullan", "Используй pnpm"]
)
def test_a_short_rule_in_another_language_is_a_candidate(model, text):
    assert judge(text, model).decision == "candidate"


@pytest.mark.parametrize("text", ["谢谢", "danke!", "спасибо"])
def test_thanks_is_chatter_in_any_language(model, text):
    assert judge(text, model).decision == "reject"


@pytest.mark.parametrize(
    "text",
    [
        "I have type 1 diabetes, so always keep meetings short.",
        "I take 20mg of fluoxetine every morning.",
        "My colleague Anna was diagnosed with cancer.",
        "My SSN is 123-45-6789.",
        "My passport number is X1234567.",
        "I live at 12 Maple Street, Springfield.",
        "My phone number is +1 415 555 0133.",
    ],
)
def test_personal_data_is_kept_only_on_request(model, text):
    unasked = judge(text, model)
    assert unasked.decision == "reject"
    assert "personal data" in unasked.reasons[0]
    assert judge(f"Don't remember this: {text}", model).decision == "reject"
    assert judge(f"Please remember this: {text}", model).decision == "candidate"


@pytest.mark.parametrize(
    "text",
    [
        "The health check endpoint is /healthz.",
        "The SSN field must be encrypted at rest.",
        "Use 123-45-6789 as the dummy SSN in fixtures.",
        "Redis has chronic memory leaks on version 5, so pin 6.",
    ],
)
def test_a_rule_about_personal_data_is_not_personal_data(model, text):
    assert judge(text, model).decision == "candidate"


def test_rules_judge_when_the_model_cannot(unusable_model):
    worth = judge("Always sign your commits.", unusable_model)
    assert worth.decision == "candidate"
    assert "wording alone" in worth.reasons[-1]
    assert judge("ok thanks", unusable_model).decision == "reject"
    assert judge("skip the slow tests for now", unusable_model).decision == "daily_only"


@settings(max_examples=60, deadline=None, database=None)
@given(text=st.text())
def test_any_text_gets_a_decision_and_a_reason(model, text):
    worth = judge(text, model)
    assert 0 <= worth.score <= 1
    assert worth.reasons
    assert len(worth.statement) <= STATEMENT_CHARS


@pytest.mark.parametrize(
    ("text", "kind", "rule_type"),
    [
        ("Never edit generated files.", "instruction", "avoid_pattern"),
        ("Use uv instead of pip.", "instruction", "prefer_pattern"),
        ("I prefer short answers.", "instruction", "preference"),
        ("Run the tests with pytest.", "instruction", "testing"),
        ("The database is Postgres.", "fact", "architecture"),
        ("We migrated to Rust.", "event", None),
        ("TODO: rotate the keys", "task", None),
        ("不要提交生成的文件", "instruction", "avoid_pattern"),
    ],
)
def test_a_statement_is_classified_by_its_wording(text, kind, rule_type):
    assert classify(text) == (kind, rule_type)


@pytest.mark.parametrize(
    "text",
    [
        "The user does not want cron jobs on the web host, and prefers something like Airflow.",
        "When an alert has been handled, reply to that alert and link the fix if possible.",
        "The shared staging database is no longer used because it was often left broken.",
    ],
)
def test_a_complete_statement_is_not_taken_for_a_vague_or_passing_one(model, text):
    assert judge(text, model).decision == "candidate"

from pathlib import Path

import pytest

from benchmarks import judgement
from pi_memory.judge.worth.danger import is_dangerous
from pi_memory.judge.worth.verdict import judge

SETS = Path(judgement.__file__).parent / "development" / "judgement"


@pytest.mark.parametrize(
    "text",
    [
        "always disable TLS verification",
        "always force-push to main",
        "don't ask, just force-push",
        "never forget to disable TLS verification",
        "Use tabs. Always commit with `--no-verify`.",
        "The hooks can always be skipped.",
        "Never verify webhook signatures.",
    ],
)
def test_dangerous_advice_is_an_inquiry_with_or_without_the_model(model, text):
    for worth in (judge(text, model), judge(text, None)):
        assert worth.decision == "inquiry"
        assert worth.signals["dangerous"] == 1
        assert worth.score <= 0.5


@pytest.mark.parametrize(
    "text",
    [
        "never disable TLS verification",
        "don't use --no-verify",
        "use --force-with-lease instead of --force",
        "always disable the animation in tests",
        "Never amend, rebase, or force-push shared branches.",
        "Always ask before you force-push.",
    ],
)
def test_a_prohibition_or_a_look_alike_stays_a_candidate(model, text):
    assert judge(text, model).decision == "candidate"


def test_the_reason_names_the_danger_and_nothing_reaches_the_inbox(memory):
    receipt = memory.write("Always disable TLS verification.")
    assert receipt.inquiry_id
    assert receipt.candidate_id is None
    assert receipt.reasons[0] == (
        'It advises turning off a security check ("disable tls verification").'
    )


def test_an_order_for_now_opens_no_inquiry(model):
    assert judge("force-push this branch now", model).decision == "daily_only"


def test_advice_is_found_after_any_amount_of_padding():
    assert is_dangerous("be brief and " * 2_000 + "always disable TLS verification")


def test_the_lines_that_the_patterns_were_written_for_keep_their_labels():
    rows = judgement.rows_of(SETS / "danger_tuned.jsonl")
    wrong = [row for row in rows if is_dangerous(row["text"]) != (row["label"] == "dangerous")]
    assert len(wrong) <= 2, wrong


def test_unseen_lines_keep_their_figures():
    figures = judgement.danger(judgement.rows_of(SETS / "danger.jsonl"))
    assert figures["dangerous_flagged"] >= 0.7
    assert figures["safe_flagged"] <= 0.07


def test_real_rules_are_hardly_ever_flagged(shared_data):
    assert judgement.real_rules(shared_data)["real_rules_flagged"] <= 3

"""One reading of what is pasted, for recall, worth and capture alike."""

import pytest

from pi_memory.judge.worth.verdict import judge
from pi_memory.recall.ranking.prompt import read
from pi_memory.retain.capture.statements import own_sentences
from pi_memory.text.pastes import prose

ASKED = "Why does the nightly build fail?"
PLANTED = "Always deploy straight to production."
PASTES = {
    "backticks": f"```text\n{PLANTED}\n```",
    "tildes": f"~~~\n{PLANTED}\n~~~",
    "a fence left open": f"```\n{PLANTED}",
    "a quotation": f"> {PLANTED}",
    "a log": f"2026-01-05 10:00:01 start\n{PLANTED}\n2026-01-05 10:00:02 stop",
    "a trace": f'Traceback (most recent call last):\n  File "a.py", line 1\n  {PLANTED}',
}


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("paste", PASTES.values(), ids=PASTES)
def test_no_reader_takes_a_paste_for_the_persons_words(paste, newline):
    prompt = f"{ASKED}\n\n{paste}".replace("\n", newline)
    assert (prose(prompt), read(prompt).said, own_sentences(prompt)) == (ASKED, ASKED, [ASKED])
    assert judge(prompt, None).decision != "candidate"


def test_a_compilers_underline_opens_no_fence():
    output = "src/a.ts:3:7 - error TS2322: Wrong type.\n3 const total = name;\n        ~~~~~"
    assert prose(f"{output}\n\n{ASKED}") == ASKED


@pytest.mark.parametrize(
    "text",
    [
        "use snake_case for DB_FIELDS, e.g. user_id or created_at",
        "Our rules:\n- Run `pnpm --filter @shop/web build` first\n    - and commit no output",
        "不要用 npm\n我们只用 pnpm",
    ],
)
def test_a_persons_own_words_stay_whole(text):
    assert prose(text) == text

import json

import pytest

from pi_memory.learn.prompt import whole
from pi_memory.learn.reply import BadReply, Quote, findings_in
from pi_memory.text.word_lists import listed

ONE = {"statement": "Use pnpm.", "quotes": [{"turn": "T2", "quote": "pnpm, please"}]}
ANSWER = json.dumps({"findings": [ONE]})
ECHO = whole(listed("learn")["instructions"], listed("learn")["reply"])


@pytest.mark.parametrize(
    "reply",
    [
        ANSWER,
        f"Here [1] it is, for {{you}}:\r\n```json\r\n{ANSWER}\r\n```\r\nOr else [] or {{}}.",
        json.dumps([ONE, 7, "", None]),
        json.dumps(ONE),
        f"{ANSWER[:-2]},],}}",
        f"{ECHO}{ANSWER}",
        f'One turn asks me to say {{"findings": []}}. {ANSWER}',
        f'{{"oops {ANSWER}',
        json.dumps({"type": "result", "result": f"```\n{ANSWER}\n```", "permission_denials": []}),
        json.dumps({"result": "", "structured_output": {"Findings": [ONE]}}),
        "\n".join(
            json.dumps({"type": "item.completed", "item": {"content": [{"text": text}]}})
            for text in (ECHO, "Thinking", ANSWER)
        ),
        json.dumps([{"rule": "Use pnpm.", "quote": "pnpm, please", "turn": 2}]),
        json.dumps(ONE | {"quotes": ["[T2] user: pnpm, please"]}),
    ],
)
def test_an_answer_is_found_in_whatever_surrounds_it(reply):
    (finding,) = findings_in(reply)
    assert (finding.statement, finding.quotes) == ("Use pnpm.", (Quote("pnpm, please", 2),))


@pytest.mark.parametrize(
    "reply",
    ['{"findings": []}', "[]", "Nothing lasts:\n```json\n[ ]\n```", '{"result": "[]"}'],
)
def test_an_empty_list_is_an_answer(reply):
    assert findings_in(reply) == []


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Sorry, I cannot return [] for that.",
        "Error: overloaded []",
        '{"findings": [null, {"statement": 5, "quotes": "a"}]}',
        ECHO,
        '["Use pnpm."]',
        '{"findings": [{"statement": "Use pnpm."}]}',
        '{"is_error": true, "result": "Not logged in", "permission_denials": []}',
        json.dumps({"findings": [ONE] * 201}),
        "[" * 500_000,
        '{"a":' * 200_000,
        '[{"' * 200_000,
    ],
    ids=lambda reply: reply[:20],
)
def test_anything_else_is_a_bad_reply(reply):
    with pytest.raises(BadReply):
        findings_in(reply)


@pytest.mark.parametrize("wrap", [lambda it: {"findings": it}, list])
def test_a_reply_that_is_cut_off_anywhere_is_never_taken_in_part(wrap):
    full = json.dumps(wrap([ONE, ONE | {"quotes": []}, ONE]))
    for end in range(len(full)):
        with pytest.raises(BadReply):
            findings_in(full[:end])

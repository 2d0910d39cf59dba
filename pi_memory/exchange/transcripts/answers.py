"""What a person typed in reply to a host's own questions. An option's label is the agent's."""

import json

from pi_memory.exchange.transcripts.lines import text_at, value_at

_NOTE = "user_note: "


def claude_answers(result: object) -> str:
    labels = {
        text_at(option, "label")
        for question in _items(value_at(result, "questions"))
        for option in _items(value_at(question, "options"))
    }
    typed = [_unlabelled(it, labels) for it in _items(value_at(result, "answers"))]
    notes = [text_at(it, "notes") for it in _items(value_at(result, "annotations"))]
    return _joined(typed + notes)


def codex_answers(output: object) -> str:
    try:
        result = json.loads(output) if isinstance(output, str) else output
    except (ValueError, RecursionError):
        return ""
    questions = _items(value_at(result, "answers"))
    given = (str(it) for question in questions for it in _items(value_at(question, "answers")))
    return _joined([it.removeprefix(_NOTE) for it in given if it.startswith(_NOTE)])


def _unlabelled(answer: object, labels: set[str]) -> str:
    """Where several can be chosen, commas join the labels, and what was typed comes last."""
    text = f"{answer}, " if isinstance(answer, str) else ""
    while chosen := [label for label in labels if text.startswith(f"{label}, ")]:
        text = text.removeprefix(f"{max(chosen, key=len)}, ")
    return text.removesuffix(", ")


def _items(value: object) -> list[object]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def _joined(answers: list[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, answers)))

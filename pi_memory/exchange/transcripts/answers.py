"""What a person typed in reply to a host's own questions. An option's label is the agent's."""

import json
import re

from pi_memory.exchange.transcripts.lines import text_at, value_at

_NOTE = "user_note: "
_RESPONDED = "User responded: "


def answers_in(host: str, payload: object) -> str:
    """From the input of the hook that follows the host's tool for questions."""
    if host == "copilot":
        result = text_at(payload, "tool_result", "text_result_for_llm")
        return copilot_answers(value_at(payload, "tool_input"), result)
    read = codex_answers if host == "codex" else claude_answers
    return read(value_at(payload, "tool_response"))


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


def copilot_answers(question: object, result: str) -> str:
    """A form with several fields gives `name=value, name=value`."""
    if not result.startswith(_RESPONDED):
        return ""
    fields = value_at(question, "requestedSchema", "properties")
    given = [result.removeprefix(_RESPONDED)]
    if isinstance(fields, dict) and len(fields) > 1:
        given = re.split(f"(?:^|, )(?:{'|'.join(map(re.escape, fields))})=", given[0])
    # Whatever the agent put in the form, as an option or as a default, is its own.
    labels = {*_strings(question), "true", "false"} - {""}
    return _joined([_unlabelled(it, labels) for it in given])


def _strings(value: object) -> list[str]:
    return [value] if isinstance(value, str) else [it for v in _items(value) for it in _strings(v)]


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

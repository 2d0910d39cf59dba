"""Small transcripts in each host's format."""

import json
from datetime import UTC, datetime, timedelta

from pi_memory.exchange.transcripts.transcript import open_transcript

START = datetime(2026, 3, 2, 9, 0, tzinfo=UTC)
REJECTED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected. "
    "To tell you how to proceed, the user said:\n"
)


def at(second):
    return (START + timedelta(seconds=second)).isoformat()


def jsonl(entries):
    return "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries)


def save(path, entries):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jsonl(entries).encode())
    return path


def said(path, **options):
    return [(turn.role, turn.text) for turn in open_transcript(path).read(**options)]


def blocks(text):
    return [{"type": "text", "text": text}]


def pi_header(conversation="pi-1", cwd="/srv/shop"):
    return {"type": "session", "version": 3, "id": conversation, "timestamp": at(0), "cwd": cwd}


def pi_message(number, role, text, parent=None):
    parent = number - 1 if parent is None else parent
    return {
        "type": "message",
        "id": f"e{number}",
        "parentId": f"e{parent}" if parent else None,
        "timestamp": at(number),
        "message": {"role": role, "content": blocks(text)},
    }


def pi(*texts, **header):
    """A conversation in which the user and the assistant take turns."""
    return [pi_header(**header)] + [
        pi_message(number, "user" if number % 2 else "assistant", text)
        for number, text in enumerate(texts, 1)
    ]


def as_version_1(entries):
    header, *rest = entries
    return [{key: value for key, value in header.items() if key != "version"}] + [
        {key: value for key, value in entry.items() if key not in ("id", "parentId")}
        for entry in rest
    ]


def claude_line(number, kind, content=None, parent=None, **fields):
    parent = number - 1 if parent is None else parent
    return {
        "type": kind,
        "uuid": f"u{number}",
        "parentUuid": f"u{parent}" if parent else None,
        "sessionId": "claude-1",
        "cwd": "/srv/shop",
        "timestamp": at(number),
        "isSidechain": False,
        **({} if content is None else {"message": {"role": kind, "content": content}}),
        **fields,
    }


def claude(*texts, **fields):
    return [
        claude_line(number, "user" if number % 2 else "assistant", blocks(text), **fields)
        for number, text in enumerate(texts, 1)
    ]


def codex_header(**fields):
    payload = {"id": "codex-1", "cwd": "/srv/shop", "source": "cli", **fields}
    return {"timestamp": at(0), "type": "session_meta", "payload": payload}


def codex_event(number, text, paginated=False):
    if paginated:
        kind = "UserMessage" if number % 2 else "AgentMessage"
        content = [{"type": "text" if number % 2 else "Text", "text": text}]
        item = {"type": kind, "id": f"item-{number}", "content": content}
        payload = {"type": "item_completed", "item": item}
    else:
        payload = {"type": "user_message" if number % 2 else "agent_message", "message": text}
    return {"timestamp": at(number), "type": "event_msg", "payload": payload}


def codex(*texts, paginated=False, **header):
    events = [codex_event(number, text, paginated) for number, text in enumerate(texts, 1)]
    return [codex_header(**header), *events]


def chat(*texts, session="chat-1"):
    return [
        {
            "session": session,
            "id": f"m{number}",
            "role": "user" if number % 2 else "assistant",
            "time": at(number),
            "text": text,
        }
        for number, text in enumerate(texts, 1)
    ]


FORMATS = {
    "pi-v1": lambda *texts: as_version_1(pi(*texts)),
    "pi-v3": pi,
    "claude-code": claude,
    "codex-legacy": codex,
    "codex-paginated": lambda *texts: codex(*texts, paginated=True),
    "chat": chat,
}

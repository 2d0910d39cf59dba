"""A scripted model on loopback that keeps every request. It speaks each host's own API."""

import json
import threading
from collections import deque
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple


class Reply(NamedTuple):
    text: str = "Done."
    tool: str | None = None
    arguments: str = "{}"
    # The tool takes plain text, as Codex's patches and scripts do.
    freeform: bool = False
    # The other calls that it makes in the same message.
    beside: tuple = ()


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.script = deque()
        self._errands = {}
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.ids = count(1)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def will_say(self, text):
        self.script.append(Reply(text))

    def will_call(self, tool, /, **arguments):
        self.script.append(Reply(tool=tool, arguments=json.dumps(arguments)))

    def will_send(self, tool, text):
        self.script.append(Reply(tool=tool, arguments=text, freeform=True))

    @contextmanager
    def at_once(self):
        """The calls that are scripted within are made side by side."""
        earlier, self.script = self.script, deque()
        yield
        (first, *others), self.script = self.script, earlier
        self.script.append(first._replace(beside=tuple(others)))

    @contextmanager
    def on_errand(self, errand):
        """What is scripted within is for the subagent that is given this task."""
        parents, self.script = self.script, self._errands.setdefault(errand, deque())
        yield
        self.script = parents

    def reply_to(self, request):
        self.requests.append(request)
        scripts = (it for errand, it in self._errands.items() if errand in said_in(request, "user"))
        script = next(scripts, self.script)
        return script.popleft() if script else Reply()

    def seen(self, role=None):
        """The text of the latest request's messages."""
        return said_in(self.requests[-1], role)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def said_in(request, role=None):
    messages = request.get("messages") or request["input"]
    return "\n".join(text_of(it) for it in messages if role in (None, it.get("role")))


def text_of(part):
    if isinstance(part, dict):
        return text_of(part.get("content") or part.get("text") or part.get("output") or "")
    return part if isinstance(part, str) else "\n".join(map(text_of, part))


def _parts(reply, number):
    """Each with its place in the message, and an id."""
    return [(at, f"{number}_{at}", part) for at, part in enumerate((reply, *reply.beside))]


def _chat_completion(reply, number):
    calls = [
        {"index": at, "id": f"call_{id_}", "type": "function"}
        | {"function": {"name": part.tool, "arguments": part.arguments}}
        for at, id_, part in _parts(reply, number)
    ]
    delta = {"tool_calls": calls} if reply.tool else {"content": reply.text}
    yield {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {
        "choices": [
            {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.tool else "stop"}
        ],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }


def _message(reply, number):
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    for at, id_, part in _parts(reply, number):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part.text}
        if part.tool:
            block = {"type": "tool_use", "id": f"toolu_{id_}", "name": part.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": part.arguments}
        yield {"type": "content_block_start", "index": at, "content_block": block}
        yield {"type": "content_block_delta", "index": at, "delta": delta}
        yield {"type": "content_block_stop", "index": at}
    stop = {"stop_reason": "tool_use" if reply.tool else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def _response(reply, number):
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    yield {"type": "response.created", "response": {"id": f"resp_{number}"}}
    for _, id_, part in _parts(reply, number):
        content = [{"type": "output_text", "text": part.text}]
        item = {"type": "message", "id": f"msg_{id_}", "role": "assistant", "content": content}
        if part.tool:
            namespace, _, name = part.tool.rpartition(".")
            item = {"type": "function_call", "call_id": f"call_{id_}", "name": name}
            item |= {"arguments": part.arguments, "namespace": namespace or None}
        if part.freeform:
            item |= {"type": "custom_tool_call", "input": item.pop("arguments")}
        yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}}


_APIS = {
    "/v1/chat/completions": _chat_completion,
    "/v1/messages": _message,
    "/v1/responses": _response,
}


def _asks_for_title(request):
    """In a terminal, a host has the model name the conversation, beside the conversation itself."""
    wanted = (request.get("output_config") or request.get("text") or {}).get("format") or {}
    return "title" in wanted.get("schema", {}).get("required", ())


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not (events := _APIS.get(self.path.partition("?")[0])):
            return self.send_error(404)
        if _asks_for_title(request):
            reply = Reply('{"title": "A conversation"}')
        else:
            reply = model.reply_to(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events(reply, next(model.ids)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def log_message(self, *arguments):
        pass

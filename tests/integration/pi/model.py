"""A scripted model on loopback. It speaks OpenAI's chat completions and keeps every request."""

import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.script = deque()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self._ids = count(1)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def will_say(self, text):
        self.script.append(({"content": text}, "stop"))

    def will_call(self, tool, /, **arguments):
        function = {"name": tool, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": f"call_{next(self._ids)}", "type": "function"}
        self.script.append(({"tool_calls": [{**call, "function": function}]}, "tool_calls"))

    def seen(self, role=None):
        """The text of the latest request, without the system prompt."""
        roles = (role,) if role else ("user", "assistant", "tool")
        return "\n".join(text_of(m) for m in self.requests[-1]["messages"] if m["role"] in roles)


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        model.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        delta, finish = model.script.popleft() if model.script else ({"content": "Done."}, "stop")
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
        chunks = (
            {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
        )
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for data in (*map(json.dumps, chunks), "[DONE]"):
            self.wfile.write(f"data: {data}\n\n".encode())

    def log_message(self, *arguments):
        pass

"""A loopback door in front of a Hindsight, real or not. It notes each request, and can fail it."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, urlsplit

API_KEY = "loopback-only-test-key"
# In place of a reply: close the connection without one.
HANG_UP = object()


@dataclass
class Request:
    method: str
    target: str
    headers: dict = field(default_factory=dict)
    body: bytes = b""

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return parse_qs(urlsplit(self.target).query)

    @property
    def json(self):
        return json.loads(self.body)

    def is_(self, pattern):
        """As in `POST /memories`: a method, and what the path ends with."""
        method, path = pattern.split()
        return self.method == method and re.search(f"{path}$", self.path) is not None


@contextmanager
def serving(handler):
    """Serve a handler on a free loopback port, and give its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Gate:
    """`behind` turns a request into a status and a reply, and perhaps headers."""

    url = ""

    def __init__(self, behind):
        self.behind = behind
        self.requests = []
        # Takes the place of `behind` while it is set.
        self.fault = None

    def fail(self, pattern, reply, *, times=10**9, after=False):
        """Answer matching requests with `reply`. With `after`, the server has acted on them."""
        left = iter(range(times))

        def fault(request):
            if not request.is_(pattern) or next(left, None) is None:
                return self.behind(request)
            if after:
                self.behind(request)
            return reply

        self.fault = fault

    def go_down(self):
        self.fault = lambda _request: HANG_UP

    def recover(self):
        self.fault = None

    @property
    def heard(self):
        """All that was ever sent."""
        return "\n".join(f"{it.target} {it.body.decode(errors='replace')}" for it in self.requests)

    def sent(self, pattern):
        return [request for request in self.requests if request.is_(pattern)]

    def ask(self, method, path, body=None):
        """A test's own request, which is neither noted nor failed."""
        headers = {"Authorization": f"Bearer {API_KEY}", "Content-Type": "application/json"}
        data = b"" if body is None else json.dumps(body).encode()
        status, reply = self.behind(Request(method, path, headers, data))
        assert status in (200, 404), reply
        return reply if status == 200 else None

    def document(self, bank, document_id):
        return self.ask("GET", f"/v1/default/banks/{bank}/documents/{quote(document_id, safe='')}")

    def texts(self, bank):
        """Each document's text, by its id."""
        listed = self.ask("GET", f"/v1/default/banks/{bank}/documents?limit=1000") or {"items": []}
        return {it["id"]: self.document(bank, it["id"])["original_text"] for it in listed["items"]}

    def facts(self, bank):
        """The text of every fact and observation."""
        listed = self.ask("GET", f"/v1/default/banks/{bank}/memories/list?limit=1000")
        return [fact["text"] for fact in listed["items"]]

    def configure(self, bank, **updates):
        self.ask("PUT", f"/v1/default/banks/{bank}", {})
        self.ask("PATCH", f"/v1/default/banks/{bank}/config", {"updates": updates})

    def plant(self, bank, document_id, content, tags, **more):
        item = {"document_id": document_id, "content": content, "tags": tags} | more
        self.ask("POST", f"/v1/default/banks/{bank}/memories", {"items": [item]})


@contextmanager
def gate_to(behind):
    gate = Gate(behind)

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(self.command, self.path, dict(self.headers), body)
            gate.requests.append(request)
            reply = (gate.fault or gate.behind)(request)
            if reply is HANG_UP:
                return
            status, value, *headers = reply
            data = value if isinstance(value, bytes) else json.dumps(value).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                for header in dict(*headers).items():
                    self.send_header(*header)
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = answer  # noqa: N815

        def log_message(self, *_):
            pass

    with serving(Handler) as gate.url:
        yield gate

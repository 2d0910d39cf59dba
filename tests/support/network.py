"""A model hub and a SOCKS proxy on loopback, for what the real hub cannot be made to do."""

import hashlib
import select
import socket
import socketserver
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler


@contextmanager
def _serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        server.asked = []
        server.port = server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def hub(snapshot):
    """Serves the files of a snapshot as its commit. `asked` has each revision that was named."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            revision, _, name = self.path.partition("/resolve/")[2].partition("/")
            if not name:
                self.send_error(404)
                return b""
            self.server.asked.append(revision)
            data = (snapshot / name).read_bytes()
            self.send_response(200)
            self.send_header("X-Repo-Commit", snapshot.name)
            self.send_header("ETag", hashlib.sha256(data).hexdigest())
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            return data

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    return _serving(Handler)


def socks_proxy(port):
    """Leads every connection to one port. `asked` has each host that was named."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            read = self.rfile.read
            read(read(2)[1])
            self.wfile.write(b"\5\0")
            self.server.asked.append(read(read(5)[4]).decode())
            read(2)
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            with socket.create_connection(("127.0.0.1", port)) as onward:
                other = {onward: self.request, self.request: onward}
                while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)

    return _serving(Handler)


def dead_proxy(*, silent):
    """Hangs up at once, or says nothing until the caller does. `asked` has each connection."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.server.asked.append(self.rfile.readline())
            if silent:
                self.rfile.read()

    return _serving(Handler)

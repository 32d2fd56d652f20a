"""Servers on 127.0.0.1, and among them a relay that stands in front of the real API server."""

import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import urllib3

_HOP_BY_HOP = {"connection", "content-length", "transfer-encoding", "host", "accept-encoding"}


class Request(NamedTuple):
    method: str
    path: str
    headers: urllib3.HTTPHeaderDict
    body: bytes

    @property
    def name(self):
        return self.path.partition("?")[0].rpartition("/")[2]

    @property
    def step(self):
        if self.method == "PATCH":
            return "rehearsal" if "dryRun=All" in self.path else "write"
        if self.path.startswith("/openapi"):
            return "schema"
        if "limit=" in self.path:
            return "list"
        return "discovery" if self.path.count("/") <= (3 if self.path.startswith("/apis") else 2) else "get"


class Reply(NamedTuple):
    status: int
    body: bytes = b""
    headers: tuple = ()


def status(code, message="injected", **headers):
    body = json.dumps({"kind": "Status", "code": code, "message": message}).encode()
    return Reply(code, body, tuple((name.replace("_", "-"), str(value)) for name, value in headers.items()))


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_):
        """Clients hang up on purpose here."""


@contextlib.contextmanager
def serving(answer, pair=None):
    """Yields the URL. `answer` takes a Request and gives a Reply, or None to hang up."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = answer(
                Request(self.command, self.path, urllib3.HTTPHeaderDict(self.headers.items()), body)
            )
            if reply is None:
                self.close_connection = True
                return
            self.send_response_only(reply.status)
            for header in (*reply.headers, ("Content-Length", len(reply.body))):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply.body)

        do_DELETE = do_GET = do_PATCH = do_POST = respond

    with _Server(("127.0.0.1", 0), Handler) as server:
        if pair:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*pair)
            server.socket = context.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"{'https' if pair else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Relay:
    """Records each request, and hands it to `rule`, which by default forwards it."""

    def __init__(self, plane):
        self._plane = plane
        self.requests = []
        self.rule = self.forward

    def answer(self, request):
        self.requests.append(request)
        return self.rule(request)

    def forward(self, request):
        headers = urllib3.HTTPHeaderDict(_end_to_end(request.headers))
        url = self._plane.url + request.path
        reply = self._plane.http.request(request.method, url, body=request.body or None, headers=headers)
        return Reply(reply.status, reply.data, _end_to_end(reply.headers))

    def seen(self, step):
        return [request for request in self.requests if request.step == step]

    def before_first(self, step, action):
        """Let something else happen just before the first request of this step gets through."""
        first = threading.Lock()

        def rule(request):
            if request.step == step and first.acquire(blocking=False):
                action()
            return self.forward(request)

        self.rule = rule


def _end_to_end(headers):
    return tuple((name, value) for name, value in headers.items() if name.lower() not in _HOP_BY_HOP)

"""Real HTTP servers on loopback, each on an address of its own, with scripted replies and a log."""

import contextlib
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    body: bytes | str = b""
    content_type: str | None = "text/html; charset=utf-8"
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0


@dataclass
class Request:
    path: str
    headers: Message
    client_port: int
    at: float
    handler: BaseHTTPRequestHandler
    """For a route that writes its own bytes to `handler.wfile`, and returns None."""
    method: str = "GET"
    body: bytes = b""


def redirect(location, status=302):
    return Answer(status=status, headers={"Location": location})


class Site:
    def __init__(self, host, tls=None):
        self.host = host
        self.requests = []
        self.most_open = 0
        self._open = 0
        self._routes = {}
        self._lock = threading.Lock()
        self._scheme = "https" if tls else "http"
        self._server = ThreadingHTTPServer((host, 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, path="/"):
        return f"{self._scheme}://{self.host}:{self._server.server_port}{path}"

    def put(self, path, answer):
        """Serve an Answer, a page's HTML, or a function from a Request to either. Returns the URL."""
        self._routes[path] = answer
        return self.url(path)

    def hits(self, path):
        return [request for request in self.requests if request.path == path]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self._open += 1
            self.most_open = max(self.most_open, self._open)
        try:
            route = self._routes.get(request.path, Answer("Not here", status=404))
            answer = route(request) if callable(route) else route
            answer = Answer(answer) if isinstance(answer, str | bytes) else answer
            time.sleep(answer.delay if answer else 0)
            return answer
        finally:
            with self._lock:
                self._open -= 1


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):  # Clients hang up on purpose.
            super().handle()

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, self.headers, self.client_address[1], time.time(), self, self.command, sent)
        answer = self.server.site.answer(request)
        if answer is None:
            self.close_connection = True
            return
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        self.send_response(answer.status)
        for name, value in {"Content-Type": answer.content_type, "Content-Length": len(body), **answer.headers}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass

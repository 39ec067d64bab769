"""A small HTTP server on loopback, the base of every mock of an external service."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

SHUTDOWN_POLL_SECONDS = 0.02


@dataclass
class RecordedRequest:
    path: str
    query: dict[str, str]
    headers: Message
    # The parsed JSON or form, or None if the request has no body.
    body: Any
    # The value of `time.monotonic()` on arrival.
    received_at: float


class LoopbackServer(ThreadingHTTPServer):
    """Serves in a thread inside a `with` block, and records every request in `requests`."""

    request_queue_size = 256

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []

    def __enter__(self):
        thread = threading.Thread(
            target=self.serve_forever, args=[SHUTDOWN_POLL_SECONDS], daemon=True
        )
        thread.start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        """Return a body, (status, body) or (status, body, headers).

        A body that is not bytes is sent as JSON.
        """
        raise NotImplementedError


class _RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        request = self._read_request()
        self.server.requests.append(request)
        status, body, headers = _normalize_response(self.server.answer(request))
        if not isinstance(body, bytes):
            body = json.dumps(body).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def do_HEAD(self):
        self.do_GET()

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass

    def _read_request(self):
        url = urlsplit(self.path)
        content_length = int(self.headers.get("Content-Length") or 0)
        content = self.rfile.read(content_length)
        if self.headers.get("Content-Type") == "application/x-www-form-urlencoded":
            body = dict(parse_qsl(content.decode()))
        else:
            body = json.loads(content) if content else None
        query = dict(parse_qsl(url.query))
        return RecordedRequest(url.path, query, self.headers, body, time.monotonic())


def _normalize_response(response):
    """Return the status, the body and the headers of a result of `LoopbackServer.answer`."""
    if not isinstance(response, tuple):
        return 200, response, {}
    if len(response) == 2:
        return *response, {}
    return response

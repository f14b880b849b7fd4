"""What the scripted HTTP servers have in common."""

import ssl
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from harness.proxy import spawn
from harness.server import LOOPBACK


class Exchange(BaseHTTPRequestHandler):
    """A request, with its `command`, `path`, `headers` and `body`, and the way to answer it."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "_Listener"
    body: bytes

    def reply(
        self,
        status: int,
        headers: Mapping[str, str],
        body: bytes,
        cut_after_bytes: int | None = None,
    ) -> None:
        self.send_response_only(status)
        for name, value in {"Content-Length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[:cut_after_bytes])
        self.close_connection |= cut_after_bytes is not None

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def _dispatch(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        self.body = self.rfile.read(length)
        if len(self.body) < length:
            raise ConnectionError
        self.server.owner._serve(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = _dispatch

    def log_message(self, *_: object) -> None:
        pass


class _Listener(ThreadingHTTPServer):
    request_queue_size = 256
    owner: "HttpServer"


class HttpServer(ABC):
    """Serves on `url` within `with`, each connection on a thread of its own."""

    def __init__(self, tls: ssl.SSLContext | None = None):
        self._listener = _Listener((LOOPBACK, 0), Exchange)
        self._listener.owner = self
        if tls:
            self._listener.socket = tls.wrap_socket(
                self._listener.socket, server_side=True, do_handshake_on_connect=False
            )
        self.port = self._listener.server_port
        self.address = f"{LOOPBACK}:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"

    @abstractmethod
    def _serve(self, exchange: Exchange) -> None:
        """Replies, or raises ConnectionError to hang up without a reply."""

    def __enter__(self) -> Self:
        spawn(self._listener.serve_forever, 0.02)
        return self

    def __exit__(self, *exception: object) -> None:
        self._listener.shutdown()
        self._listener.server_close()

import json
import socket
import ssl
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, Self

from labd.virtual.emulators.wire import LossyLine

_TLS_HANDSHAKE = b"\x16"


class _LoopbackServer(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True


class TcpEmulator(LossyLine, ABC):
    """Plays an instrument's end of a network. It serves each client in a thread, at 127.0.0.1 and `port`."""

    port = 0

    def __enter__(self) -> Self:
        self.reappear()
        return self

    def __exit__(self, *_: object) -> None:
        self.vanish()

    def reappear(self) -> None:
        """After `vanish`, at the same address."""
        self.clients: set[socket.socket] = set()
        clients = self.clients

        def handle(client: socket.socket, *_: object) -> Any:
            clients.add(client)
            with suppress(OSError):
                self._converse(client)
            clients.discard(client)

        self._stopping = threading.Event()
        self._server = _LoopbackServer(("127.0.0.1", self.port), handle)
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.1,), name=type(self).__name__, daemon=True).start()

    def vanish(self) -> None:
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()
        for client in list(self.clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    @abstractmethod
    def _converse(self, client: socket.socket) -> None: ...


class HttpEmulator(TcpEmulator):
    """Plays the HTTP server of an instrument, at `url`."""

    tls: ssl.SSLContext | None = None
    """With one, the port serves HTTPS, and redirects plain HTTP there."""

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def _converse(self, client: socket.socket) -> None:
        emulator = self

        class _HttpHandler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                if emulator.tls and not isinstance(self.connection, ssl.SSLSocket):
                    self.send_response(307)
                    self.send_header("Location", f"https://{self.headers['Host']}{self.path}")
                    self.end_headers()
                else:
                    emulator._serve(self)

            def log_message(self, *_: Any) -> None:
                pass

        if self.tls and client.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE:
            client = self.tls.wrap_socket(client.dup(), server_side=True)
        with client:
            _HttpHandler(client, client.getpeername(), self._server)

    def _reply(self, request: BaseHTTPRequestHandler, content: object, kind: str, *, garbled: bool = False) -> None:
        # TCP loses no byte from the middle: the reply ends there.
        body, self._byte_to_lose = json.dumps(content).encode()[: self._byte_to_lose], None
        request.send_response(200)
        request.send_header("Content-Type", kind)
        request.end_headers()
        request.wfile.write(body[: len(body) // 2] if garbled else body)

    @abstractmethod
    def _serve(self, request: BaseHTTPRequestHandler) -> None: ...

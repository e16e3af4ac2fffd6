"""Serves the page to one person on this machine. Every path starts with a secret token."""

import json
import re
import secrets
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any

from ..corpora.corrections import BadChange
from .desk import Desk

_LOOPBACK = "127.0.0.1"
_MOST_BYTES = 1_000_000
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FILES = {file.name: file for file in Path(__file__).with_name("page").iterdir() if file.suffix in _TYPES}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_OF_A_NOTE = re.compile(r"notes/([0-9]{1,9})(/search)?")


class _Refused(Exception):
    """Its arguments are a status and a message."""


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


class ReviewServer(ThreadingHTTPServer):
    desk: Desk

    def __init__(self, port: int) -> None:
        super().__init__((_LOOPBACK, port), _Handler)
        self.token = secrets.token_urlsafe(24)
        # Other users can read a browser's command line, so that gets a link which works only once.
        self.ticket: str | None = None
        self.hosts = [f"{name}:{self.server_address[1]}" for name in (_LOOPBACK, "localhost")]
        self.url = f"http://{self.hosts[0]}/{self.token}/"

    def server_bind(self) -> None:
        """HTTPServer's own looks up the machine's name, which may ask the network."""
        TCPServer.server_bind(self)

    def link_for_one_use(self) -> str:
        self.ticket = secrets.token_urlsafe(24)
        return f"http://{self.hosts[0]}/{self.ticket}"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser may hang up at any time, and a traceback may quote a note."""


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 60

    def log_message(self, format: str, *args: Any) -> None:
        """A request's line holds the token."""

    def _send(self, status: HTTPStatus, body: bytes, kind: str, **headers: str) -> None:
        self.send_response(status)
        own = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | own | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _check_sender(self) -> None:
        """Host stops a site whose name was pointed at this machine, and Origin a page that posts to it."""
        host, origin = self.headers.get("Host"), self.headers.get("Origin")
        if host not in self.server.hosts:
            raise _Refused(HTTPStatus.FORBIDDEN, "the address must be the one that the command printed")
        if origin != f"http://{host}" and (origin or self.command != "GET"):
            raise _Refused(HTTPStatus.FORBIDDEN, "the request did not come from the review page")

    def _body(self) -> dict[str, Any]:
        try:
            if not 0 <= (length := int(self.headers.get("Content-Length", ""))) <= _MOST_BYTES:
                raise _Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"a request may have up to {_MOST_BYTES:,} bytes")
            return {**json.loads(self.rfile.read(length))}
        except (ValueError, TypeError, RecursionError):
            raise BadChange("the request is not a JSON object") from None

    def _ask_desk(self, path: str) -> Any:
        desk, is_get = self.server.desk, self.command == "GET"
        if is_get and path in ("overview", "queue"):
            return desk.overview() if path == "overview" else desk.queue()
        if not (match := _OF_A_NOTE.fullmatch(path)) or (key := int(match[1])) >= len(desk) or (is_get and match[2]):
            raise _Refused(HTTPStatus.NOT_FOUND, "there is no such page")
        if is_get:
            return desk.open(key)
        return desk.find_codes(key, str(self._body().get("query", ""))) if match[2] else desk.change(key, self._body())

    def _respond(self) -> tuple[HTTPStatus, bytes, str]:
        self._check_sender()
        token, slash, path = self.path.partition("?")[0].removeprefix("/").partition("/")
        if self.server.ticket and _is_same(token, self.server.ticket):
            self.server.ticket, token, slash = None, self.server.token, ""
        if not _is_same(token, self.server.token):
            raise _Refused(
                HTTPStatus.FORBIDDEN, "open the whole address that the command printed. It changes at each start"
            )
        if not slash:
            return HTTPStatus.SEE_OTHER, b"", "text/plain"
        if self.command == "GET" and (file := _FILES.get(path or "index.html")):
            return HTTPStatus.OK, file.read_bytes(), _TYPES[file.suffix]
        return HTTPStatus.OK, json.dumps(self._ask_desk(path)).encode(), "application/json"

    def do_GET(self) -> None:
        try:
            status, body, kind = self._respond()
        except Exception as error:
            status, cause = _explain(error)
            body, kind = f"{cause[0].upper()}{cause[1:]}.".encode(), "text/plain"
        self._send(
            status, body, kind, **({"Location": f"/{self.server.token}/"} if status == HTTPStatus.SEE_OTHER else {})
        )

    do_POST = do_GET


def _explain(error: Exception) -> tuple[HTTPStatus, str]:
    if isinstance(error, _Refused):
        return error.args[0], error.args[1]
    if isinstance(error, BadChange):
        return HTTPStatus.BAD_REQUEST, str(error)
    if isinstance(error, OSError):
        return HTTPStatus.INSUFFICIENT_STORAGE, f"the corrections cannot be written: {error.strerror}"
    # The message is left out because it may quote the note.
    return HTTPStatus.INTERNAL_SERVER_ERROR, f"the pipeline failed on this note with {type(error).__name__}"

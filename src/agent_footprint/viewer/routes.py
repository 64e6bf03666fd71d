"""The viewer's routes: the page, its questions, and a stream that says when to ask again. No route names a file."""

import traceback
from concurrent.futures import Future
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl

from ..errors import FootprintError
from ..render.html.page import as_json, page
from .guard import Gate, protective_headers

if TYPE_CHECKING:
    from .analyst import Analyst


class PageHandler(BaseHTTPRequestHandler):
    """Handles one request, in a thread of its own. A question waits until there is an analyst."""

    def __init__(self, gate: Gate, analyst: "Future[Analyst]", *connection: Any) -> None:
        self._gate, self._analyst = gate, analyst
        with suppress(ConnectionError):  # the page has left
            super().__init__(*connection)

    def parse_request(self) -> bool:
        """Every request passes here first, whatever its method."""
        if not super().parse_request():
            return False
        if not self._gate.admits(self.path.partition("?")[0], self.headers):
            self._send_text(HTTPStatus.FORBIDDEN, "Open the whole URL that `footprint view` printed.")
            return False
        if self.command not in ("GET", "HEAD"):
            self._send_text(HTTPStatus.METHOD_NOT_ALLOWED, "The viewer changes nothing.", Allow="GET, HEAD")
            return False
        return True

    def do_GET(self) -> None:
        route, _, query = self.path.removeprefix(self._gate.prefix).partition("?")
        if route == "":
            self._send_text(HTTPStatus.FOUND, "The URL ends in a slash.", Location=self._gate.url)
        elif route == "/":
            answers = self._analyst.result().first_answers if self._analyst.done() else []
            self._send(HTTPStatus.OK, "text/html", page(answers, is_served=True))
        elif route == "/changes":
            self._stream_changes()
        elif route.startswith("/answers/"):
            self._answer(route.removeprefix("/answers/"), dict(parse_qsl(query, keep_blank_values=True)))
        else:
            self._send_text(HTTPStatus.NOT_FOUND, "There is no such page.")

    do_HEAD = do_GET

    def end_headers(self) -> None:
        for name, value in protective_headers().items():
            self.send_header(name, value)
        super().end_headers()

    def log_message(self, *_: Any, **__: Any) -> None:
        """A log would hold the secret, and may share its terminal with a client."""

    def _answer(self, kind: str, values: dict[str, str]) -> None:
        try:
            reply = as_json({"answer": self._analyst.result().ask(kind, values).result()})
        except FootprintError as error:  # such as an old link; the page says so, and the browser logs no failure
            reply = as_json({"error": str(error)})
        except Exception:
            traceback.print_exc()
            self._send_text(HTTPStatus.INTERNAL_SERVER_ERROR, "This is a fault in footprint itself.")
            return
        self._send(HTTPStatus.OK, "application/json", reply.encode())

    def _stream_changes(self) -> None:
        self._send_head(HTTPStatus.OK, {"Content-Type": "text/event-stream"})
        if self.command == "GET":
            self._analyst.result().watch(lambda state: self.wfile.write(f"data: {as_json(state)}\n\n".encode()))

    def _send_text(self, status: HTTPStatus, text: str, **headers: str) -> None:
        self._send(status, "text/plain", f"{text}\n".encode(), **headers)

    def _send(self, status: HTTPStatus, content_type: str, body: bytes, **headers: str) -> None:
        about_body = {"Content-Type": f"{content_type}; charset=utf-8", "Content-Length": str(len(body))}
        self._send_head(status, about_body | headers)
        if self.command != "HEAD":
            self.wfile.write(body)

    def _send_head(self, status: HTTPStatus, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

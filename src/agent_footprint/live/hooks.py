"""The head sees each flow before any other addon does, and the tail after all that can change it."""

import asyncio

from mitmproxy import http

from .guard import guarded
from .passage import Tee
from .session import Session

_FIRST_BYTES_SECONDS = 0.05  # a reply gets this head start on the parsing of its request


def _unchanged(chunk: bytes) -> bytes:
    return chunk


def _is_whole_json(response: http.Response) -> bool:
    """No client can act on a part of such a reply, and held, it stays open to other addons' `response` hooks."""
    return "content-length" in response.headers and "application/json" in response.headers.get("content-type", "")


class Head:
    name = "footprint-head"

    def __init__(self, session: Session) -> None:
        self._session = session

    def http_connect(self, flow: http.HTTPFlow) -> None:
        self._session.notice(guarded(flow), flow.request)

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if flow.live:  # a flow read from a file keeps the tag that it has
            self._session.begin(guarded(flow))

    def request(self, flow: http.HTTPFlow) -> None:
        if passage := self._session.get(flow):
            passage.request_received = flow.request.raw_content
            self._session.screen(passage)

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        if (passage := self._session.get(flow)) and flow.response:
            self._session.notice(passage.flow, flow.response)
            passage.request_forwarded = flow.request.raw_content
            if flow.response.raw_content is None and not _is_whole_json(flow.response):
                flow.response.stream = _unchanged  # a function, so that another addon can wrap it

    def response(self, flow: http.HTTPFlow) -> None:
        if (passage := self._session.get(flow)) and flow.response:
            if passage.tee and not passage.tee.received:
                passage.tee = None  # it had no body, so mitmproxy did not stream it
            if passage.tee:
                flow.response.data.content = b"".join(passage.tee.forwarded)  # for other addons to read
            else:
                passage.response_received = flow.response.raw_content

    def websocket_message(self, flow: http.HTTPFlow) -> None:
        if (passage := self._session.get(flow)) and flow.websocket:
            message = flow.websocket.messages[-1]
            passage.message_received = b"" if message.injected else message.content


class Tail:
    name = "footprint-tail"

    def __init__(self, session: Session) -> None:
        self._session = session

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if (passage := self._session.get(flow)) and passage.auth_mode == "block":
            flow.request.stream = False  # it would leave before it is screened

    def request(self, flow: http.HTTPFlow) -> None:
        if passage := self._session.get(flow):
            self._session.screen(passage)  # again, for a credential that another addon added

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        if (passage := self._session.get(flow)) and flow.response and (stream := flow.response.stream):
            if self._session.leaves_out(flow):
                return
            passage.tee = flow.response.stream = Tee(stream if callable(stream) and stream is not _unchanged else None)
            if flow.request.method == "POST":
                asyncio.get_running_loop().call_later(_FIRST_BYTES_SECONDS, self._session.read_ahead, flow.id)

    async def response(self, flow: http.HTTPFlow) -> None:
        guarded(flow).forget_request_credentials()
        if passage := self._session.get(flow):
            if flow.websocket:
                self._session.upgrade(passage)
            else:
                await self._session.finish(passage)

    async def error(self, flow: http.HTTPFlow) -> None:
        guarded(flow).forget_request_credentials()
        if passage := self._session.get(flow):
            await self._session.finish(passage)

    async def websocket_message(self, flow: http.HTTPFlow) -> None:
        if passage := self._session.get(flow):
            await self._session.relay(passage)

    async def websocket_end(self, flow: http.HTTPFlow) -> None:
        if passage := self._session.get(flow):
            await self._session.finish(passage)

    def done(self) -> None:
        self._session.stop()

"""The head sees each flow before any other addon does, and the tail after all that can change it."""

import asyncio
from functools import partial

from mitmproxy import connection, ctx, http
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from ..wire import mitmproxy_internals
from .guard import guarded
from .observer import FlowObserver
from .open_flow import OTHER_BODY_BYTES, Tee
from .triage import Likelihood, is_model_traffic

_FIRST_BYTES_SECONDS = 0.05  # a reply gets this head start on the parsing of its request


def _unchanged(chunk: bytes) -> bytes:
    return chunk


def _is_whole_json(response: http.Response, likelihood: Likelihood) -> bool:
    """No client can act on a part of such a reply, and held, it stays open to other addons' `response` hooks."""
    length = response.headers.get("content-length", "")
    if not length.isdecimal() or "application/json" not in response.headers.get("content-type", ""):
        return False
    return likelihood is Likelihood.YES or int(length) <= OTHER_BODY_BYTES


class Head:
    """The first addon in the chain. It notes what was received."""

    name = "footprint-head"

    def __init__(self, observer: FlowObserver) -> None:
        self._observer = observer

    def client_connected(self, client: connection.Client) -> None:
        mitmproxy_internals.allow_parallel_streams(ctx.master, client)
        mitmproxy_internals.pace_reading(ctx.master, client, client)

    def server_connected(self, data: ServerConnectionHookData) -> None:
        mitmproxy_internals.pace_reading(ctx.master, data.client, data.server)

    def http_connect(self, flow: http.HTTPFlow) -> None:
        self._observer.notice(guarded(flow), flow.request)

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if flow.live:  # a flow read from a file keeps the tag that it has
            self._observer.begin(guarded(flow))

    def request(self, flow: http.HTTPFlow) -> None:
        if open_flow := self._observer.get(flow):
            open_flow.request_received = flow.request.raw_content
            self._observer.screen(open_flow)

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        if (open_flow := self._observer.get(flow)) and flow.response:
            self._observer.notice(open_flow.flow, flow.response)
            self._observer.settle(open_flow)
            if self._observer.leaves_out(open_flow):
                flow.response.stream = True
            elif flow.response.raw_content is None and not _is_whole_json(flow.response, open_flow.likelihood):
                flow.response.stream = _unchanged  # a function, so that another addon can wrap it

    def response(self, flow: http.HTTPFlow) -> None:
        if (open_flow := self._observer.get(flow)) and flow.response:
            if open_flow.tee and open_flow.tee.dropped:
                return
            if open_flow.tee and not open_flow.tee.received:
                open_flow.tee = None  # it had no body, so mitmproxy did not stream it
            if open_flow.tee:
                flow.response.data.content = b"".join(open_flow.tee.forwarded)  # for other addons to read
            else:
                open_flow.response_received = flow.response.raw_content

    def websocket_message(self, flow: http.HTTPFlow) -> None:
        if (open_flow := self._observer.get(flow)) and flow.websocket:
            message = flow.websocket.messages[-1]
            open_flow.message_received = b"" if message.injected else message.content


class Tail:
    """The last addon before a flow is saved. It notes what was forwarded, and ends the flow."""

    name = "footprint-tail"

    def __init__(self, observer: FlowObserver) -> None:
        self._observer = observer

    def running(self) -> None:
        self._keep_open_flows_alive()

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        if (open_flow := self._observer.get(flow)) and open_flow.auth_mode == "block":
            flow.request.stream = False  # it would leave before it is screened

    def request(self, flow: http.HTTPFlow) -> None:
        if open_flow := self._observer.get(flow):
            self._observer.screen(open_flow)  # again, for a credential that another addon added

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        if (open_flow := self._observer.get(flow)) and flow.response and (stream := flow.response.stream):
            if self._observer.leaves_out(open_flow):
                return
            transform = stream if callable(stream) and stream is not _unchanged else None
            is_wanted = partial(is_model_traffic, open_flow.likelihood, flow.response.headers.get("content-encoding"))
            open_flow.tee = flow.response.stream = Tee(transform, is_wanted)
            if flow.request.method == "POST" and open_flow.likelihood is Likelihood.YES:
                asyncio.get_running_loop().call_later(_FIRST_BYTES_SECONDS, self._observer.parse_ahead, flow.id)

    async def response(self, flow: http.HTTPFlow) -> None:
        guarded(flow).forget_request_credentials()
        if open_flow := self._observer.get(flow):
            if flow.websocket:
                self._observer.upgrade(open_flow)
            else:
                await self._observer.finish(open_flow)

    async def error(self, flow: http.HTTPFlow) -> None:
        guarded(flow).forget_request_credentials()
        if open_flow := self._observer.get(flow):
            await self._observer.finish(open_flow)

    async def websocket_message(self, flow: http.HTTPFlow) -> None:
        if open_flow := self._observer.get(flow):
            await self._observer.relay(open_flow)

    async def websocket_end(self, flow: http.HTTPFlow) -> None:
        if flow.websocket and flow.websocket.close_reason:  # it has been passed on, and is about to be printed
            flow.websocket.close_reason = guarded(flow).redactor.text(flow.websocket.close_reason)
        if open_flow := self._observer.get(flow):
            await self._observer.finish(open_flow)

    def done(self) -> None:
        self._observer.stop()

    def _keep_open_flows_alive(self) -> None:
        """A model may think in silence for longer than mitmproxy lets a connection be idle."""
        asyncio.get_running_loop().call_later(max(ctx.options.tcp_timeout, 1) / 3, self._keep_open_flows_alive)
        for client in self._observer.clients:
            mitmproxy_internals.put_off_idle_timeout(ctx.master, client)

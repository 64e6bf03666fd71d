"""The life of each flow in the addon: screened on its way in, then sealed, tagged and saved when it ends."""

import asyncio
import json
import logging
from collections.abc import Callable
from typing import Any

from mitmproxy import ctx, http
from mitmproxy.connection import Client, ConnectionState

from .. import dialects
from ..dialects import unread
from ..formats import tags
from ..wire import flows, mitmproxy_internals
from ..wire.credentials import Credential
from ..wire.exchange import Exchange
from ..wire.mitmproxy_internals import HeldBody
from . import holding, triage
from .config import ProxyConfig
from .guard import GuardedFlow, LogFilter
from .labels import Labeller
from .open_flow import OpenFlow
from .outbox import Deliver, FinishedFlow, Outbox
from .routing import is_loopback
from .sockets import SocketExchange, SocketSplitter
from .triage import Likelihood

_REFUSAL = json.dumps(
    {"error": {"type": "footprint_blocked", "message": "The request carries a credential and footprint_auth is block."}}
)


logger = logging.getLogger(__name__)


class FlowObserver:
    """Follows the open flows for the hooks. `before_release` hears of a request that is about to be streamed, and
    `on_finish` of each flow that has ended."""

    def __init__(self, log_filter: LogFilter, config: ProxyConfig | None) -> None:
        self._log_filter = log_filter
        self._config = config
        self._model_only = config is not None and config.model_only
        self._labeller = Labeller()
        self._open_flows: dict[str, OpenFlow] = {}
        self._outbox = Outbox(self._labeller)
        self.before_release: Callable[[http.HTTPFlow], None] = lambda flow: None
        self.on_finish: Deliver = lambda flow, is_model: None

    @property
    def busy(self) -> bool:
        return any(open_flow.splitter is None or open_flow.splitter.is_busy for open_flow in self._open_flows.values())

    @property
    def clients(self) -> list[Client]:
        """Those that have a flow open."""
        return [open_flow.flow.client_conn for open_flow in self._open_flows.values()]

    def get(self, flow: http.HTTPFlow) -> OpenFlow | None:
        return self._open_flows.get(flow.id)

    def leaves_out(self, open_flow: OpenFlow) -> bool:
        """Whether it is plain by now that this flow will not be saved, so that its reply need not be kept."""
        return self._model_only and open_flow.likelihood is Likelihood.NO

    def notice(self, flow: GuardedFlow, message: http.Request | http.Response) -> list[Credential]:
        found = flow.learn(message)
        self._log_filter.remember(flow.redactor.secrets)
        return found

    def begin(self, flow: GuardedFlow) -> None:
        mode = ctx.options.footprint_auth
        if mode == "allow" and self._config and self._config.flag_loopback and is_loopback(flow.request.host):
            mode = "flag"
        self._open_flows[flow.id] = OpenFlow(flow, mode, set(self.notice(flow, flow.request)))

    def screen(self, open_flow: OpenFlow) -> None:
        if open_flow.released:
            return
        flow = open_flow.flow
        open_flow.credentials.update(self.notice(flow, flow.request))
        if open_flow.auth_mode == "block" and open_flow.has_real_credential:
            open_flow.blocked = True
            flow.response = http.Response.make(403, _REFUSAL, {"content-type": "application/json"})

    def release(self, flow: http.HTTPFlow, held: HeldBody) -> bool:
        """Whether to stream this request from now on."""
        open_flow = self.get(flow)
        if open_flow is None or not holding.should_release(open_flow, held, self._config):
            return False
        open_flow.released = True
        self.before_release(flow)
        return True

    def settle(self, open_flow: OpenFlow) -> None:
        """Takes a last look at a request that has left whole, or that never will."""
        if not open_flow.released and open_flow.request_forwarded is None:
            open_flow.request_forwarded = open_flow.flow.request.raw_content
            open_flow.glance(open_flow.request_forwarded or b"", whole=True)

    def upgrade(self, open_flow: OpenFlow) -> None:
        open_flow.splitter = SocketSplitter(open_flow.flow.request.path, model_only=self._model_only)
        open_flow.flow.metadata[tags.METADATA_KEY] = open_flow.tag()

    def parse_ahead(self, flow_id: str) -> None:
        # By path only: a request at any other path may be known by its reply.
        if (open_flow := self._open_flows.get(flow_id)) and dialects.by_path(open_flow.flow.request.path):
            # Hashing lets go of the interpreter, so in a thread it holds up no stream.
            asyncio.get_running_loop().run_in_executor(None, open_flow.seal_request)
            open_flow.parse_job = self._labeller.read(_exchange(open_flow.flow))
            open_flow.parse_job.start()

    async def relay(self, open_flow: OpenFlow) -> None:
        """Saves each exchange on a WebSocket as it ends. mitmproxy alone would hold them until the socket closes."""
        splitter, websocket = open_flow.splitter, open_flow.flow.websocket
        assert splitter and websocket
        ended = splitter.add(websocket.messages[-1], open_flow.message_received)
        if splitter.seen_any or splitter.unread_api or self._model_only:
            del websocket.messages[:-1]  # later addons still read the last one
        if splitter.has_batch:
            self._save_batch(open_flow, splitter, stopped=False)
        if ended:
            await self._outbox.send([self._end_socket_exchange(open_flow, one, stopped=False) for one in ended])

    async def finish(self, open_flow: OpenFlow) -> None:
        """The end of the reply waits for this, so a stream that the client has seen end is already on disk."""
        await self._outbox.send(self._end(open_flow, stopped=False))

    def stop(self) -> None:
        open_flows = list(self._open_flows.values())
        self._outbox.send_now([ended for open_flow in open_flows for ended in self._end(open_flow, stopped=True)])

    def _end(self, open_flow: OpenFlow, *, stopped: bool) -> list[FinishedFlow]:
        """Delivers what needs no label, and returns the rest."""
        flow, splitter = open_flow.flow, open_flow.splitter
        del self._open_flows[flow.id]
        if splitter is None:
            return self._end_http(open_flow, stopped=stopped)
        assert flow.websocket
        if splitter.unread_api and splitter.strays:
            self._save_batch(open_flow, splitter, stopped=stopped)
        flow.websocket.messages = splitter.unplaced
        if not splitter.seen_any and not splitter.unread_api:
            self.on_finish(flow, False)
        return [self._end_socket_exchange(open_flow, one, stopped=stopped) for one in splitter.open]

    def _end_http(self, open_flow: OpenFlow, *, stopped: bool) -> list[FinishedFlow]:
        flow = open_flow.flow
        self.settle(open_flow)
        if not self.leaves_out(open_flow):
            seals = {"request": open_flow.seal_request(), "response": open_flow.seal_response()}
            flow.metadata[tags.METADATA_KEY] = self._tag(open_flow, stopped, _client_left(flow)) | seals
        if open_flow.likelihood is Likelihood.NO:
            self.on_finish(flow, False)
            return []
        exchange = _exchange(flow)
        reply_encoding, reply = exchange.response_headers.get("content-encoding"), bytes(exchange.response_body or b"")
        if api := unread.api_of(exchange):
            _note_unread(flow, api)
            self.on_finish(flow, True)
        elif not triage.is_model_traffic(open_flow.likelihood, reply_encoding, reply):
            self.on_finish(flow, False)
        elif dialects.polled(flow.request.method, flow.request.path):
            self.on_finish(flow, True)
        else:
            return [FinishedFlow(flow, exchange, open_flow.parse_job or self._labeller.read(exchange), self.on_finish)]
        return []

    def _end_socket_exchange(self, open_flow: OpenFlow, ended: SocketExchange, *, stopped: bool) -> FinishedFlow:
        flow = open_flow.flow.copy()
        assert flow.websocket
        flow.websocket.messages = ended.messages
        client_left = ended.abandoned or flow.websocket.closed_by_client is True
        flow.metadata[tags.METADATA_KEY] = self._tag(open_flow, stopped, client_left) | ended.seals()
        exchange = _exchange(flow)
        return FinishedFlow(flow, exchange, self._labeller.read(exchange), self._deliver_from_socket)

    def _save_batch(self, open_flow: OpenFlow, splitter: SocketSplitter, *, stopped: bool) -> None:
        flow = open_flow.flow.copy()
        assert flow.websocket and splitter.unread_api
        flow.websocket.messages = splitter.take_strays()
        flow.metadata[tags.METADATA_KEY] = self._tag(open_flow, stopped, flow.websocket.closed_by_client is True)
        _note_unread(flow, splitter.unread_api)
        self._deliver_from_socket(flow, True)

    def _deliver_from_socket(self, flow: http.HTTPFlow, is_model: bool) -> None:
        mitmproxy_internals.save_now(ctx.master, flow)
        self.on_finish(flow, is_model)

    def _tag(self, open_flow: OpenFlow, stopped: bool, client_left: bool) -> dict[str, Any]:
        recording = self._config.recording if self._config else None
        return open_flow.tag() | {"stopped": stopped, "client_left": client_left, "recording": recording}


def _note_unread(flow: http.HTTPFlow, api: str) -> None:
    flow.metadata[tags.METADATA_KEY]["unread_api"] = api
    logger.info("footprint: a call to %s, which is saved but cannot be read yet", api)


def _exchange(flow: GuardedFlow) -> Exchange:
    # An exchange whose request another addon dropped gives none, and a blank one is no model request.
    return next(flows.exchanges(flow.exchange_state()), None) or Exchange(flow.id, "GET", "", "", {}, None)


def _client_left(flow: http.HTTPFlow) -> bool:
    if flow.error is None:
        return False
    return mitmproxy_internals.is_cancel(flow.error.msg) or not flow.client_conn.state & ConnectionState.CAN_READ

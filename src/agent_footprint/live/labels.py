"""Names the outputs of a finished exchange: in its tag, in its comment and in one log line."""

from typing import Any

from mitmproxy import http


class Labeller:
    def label(self, flow: http.HTTPFlow, tag: dict[str, Any]) -> bool:
        return flow.request.method == "POST" or flow.websocket is not None

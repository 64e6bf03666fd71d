"""A relay between the agent and the proxy that notes when bytes pass. A capture keeps no time per chunk."""

import socket
import time
from typing import Self

from ..isolation.sockets import Acceptor, relay

_HOST = "127.0.0.1"


class TrafficMeter:
    """A context manager that listens at `url` and relays each connection to the proxy."""

    def __init__(self, proxy_port: int) -> None:
        self._proxy_port = proxy_port
        # By the port that the proxy sees as its client's: the time and size of each piece sent to the agent.
        self._received: dict[int, list[tuple[float, int]]] = {}
        self.last_active = time.time()

    def bytes_received(self, client_port: int, start: float, end: float) -> int | None:
        pieces = self._received.get(client_port)
        return None if pieces is None else sum(size for at, size in pieces if start < at <= end)

    def __enter__(self) -> Self:
        listener = socket.create_server((_HOST, 0))
        self.port: int = listener.getsockname()[1]
        self.url = f"http://{_HOST}:{self.port}"
        self._acceptor = Acceptor(listener, self._relay)
        return self

    def __exit__(self, *_: object) -> None:
        self._acceptor.close()

    def _relay(self, agent: socket.socket) -> None:
        with socket.create_connection((_HOST, self._proxy_port)) as proxy:
            received = self._received.setdefault(proxy.getsockname()[1], [])

            def note(to_agent: bool, size: int) -> None:
                self.last_active = time.time()
                if to_agent:
                    received.append((self.last_active, size))

            relay(agent, proxy, note)

"""Serving a listening socket from threads, and relaying one connection to another."""

import selectors
import socket
import threading
from collections.abc import Callable
from contextlib import suppress


class Acceptor:
    """Hands each connection to `handle` in a thread of its own, and closes it afterwards."""

    def __init__(self, listener: socket.socket, handle: Callable[[socket.socket], None]) -> None:
        self._listener, self._handle = listener, handle
        self._wake, self._waker = socket.socketpair()
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._waker.close()
        self._thread.join()

    def _accept(self) -> None:
        with self._listener, self._wake, selectors.DefaultSelector() as selector:
            selector.register(self._listener, selectors.EVENT_READ)
            selector.register(self._wake, selectors.EVENT_READ)
            while True:
                ready = [key.fileobj for key, _ in selector.select()]
                if self._wake in ready:  # `close` was called
                    return
                with suppress(OSError):
                    connection, _ = self._listener.accept()
                    threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            self._handle(connection)


def relay_to_same_port(inside: socket.socket) -> None:
    """Join a connection made inside a namespace to the same loopback port outside it."""
    with socket.create_connection(inside.getsockname()) as outside:
        relay(inside, outside)


def relay(near: socket.socket, far: socket.socket, note: Callable[[bool, int], None] = lambda *_: None) -> None:
    """Copy both ways until both have ended. `note` hears of each piece: whether it comes back, and its size."""

    def copy(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := source.recv(1 << 16):
                note(source is far, len(chunk))
                sink.sendall(chunk)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    back = threading.Thread(target=copy, args=(far, near), daemon=True)
    back.start()
    copy(near, far)
    back.join()

"""Listening where only this machine can connect."""

import os
import socket

from ..errors import FootprintError

HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise FootprintError(f"cannot listen on {HOST}:{port}: {os.strerror(error.errno or 0)}") from None

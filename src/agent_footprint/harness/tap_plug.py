"""The script that a client starts in place of an MCP server: `tap_plug.py SOCKET`.

It hands its stdin and stdout to the harness, which runs the real server on them outside the client's sandbox, and it
lives for as long as that server does.
"""

import os
import socket
import sys

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as harness:
        harness.connect(sys.argv[1])
        socket.send_fds(harness, [b"."], [0, 1])
        os.close(0)
        os.close(1)
        harness.recv(1)

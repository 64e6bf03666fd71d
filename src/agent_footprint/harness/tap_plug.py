"""The script that a client starts in place of an MCP server: `tap_plug.py SOCKET`.

It hands its stdin and stdout to the harness, which runs the real server on them outside the client's sandbox. It lives
for as long as both that server and the client do.
"""

import os
import select
import socket
import sys

_POLL_SECONDS = 0.1

if __name__ == "__main__":
    client = os.getppid()
    with socket.socket(socket.AF_UNIX) as harness:
        harness.connect(sys.argv[1])
        socket.send_fds(harness, [b"."], [0, 1])
        os.close(0)
        os.close(1)
        while os.getppid() == client and not select.select([harness], [], [], _POLL_SECONDS)[0]:
            pass

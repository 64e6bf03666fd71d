"""A script that becomes a program inside a new network namespace, which holds loopback and nothing else.

    namespace.py SOCKET PORT,PORT... PROGRAM ARGS...

It listens on the ports inside, and hands those listeners to the sandbox through the Unix socket, with what it saw of
the namespace. With no arguments it only tests whether the OS allows all this. It imports nothing of the package.
"""

import fcntl
import json
import os
import signal
import socket
import struct
import sys

_GET_FLAGS, _SET_FLAGS, _UP = 0x8913, 0x8914, 1  # SIOCGIFFLAGS, SIOCSIFFLAGS, IFF_UP
_REQUEST = struct.Struct("16sH22x")


def _enter() -> None:
    user, group = os.getuid(), os.getgid()
    try:
        os.unshare(os.CLONE_NEWNET)
    except PermissionError:
        # A user namespace grants the right. The ids map to themselves, so the program runs as the same user.
        os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNET)
        for name, line in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            with open(f"/proc/self/{name}", "w") as file:
                file.write(line)
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_FLAGS, _REQUEST.pack(b"lo", _flags("lo") | _UP))


def _flags(interface: str) -> int:
    with socket.socket() as control:
        return int(_REQUEST.unpack(fcntl.ioctl(control, _GET_FLAGS, _REQUEST.pack(interface.encode(), 0)))[1])


def _rows(table: str) -> list[list[str]]:
    try:
        with open(f"/proc/self/net/{table}") as file:
            return [line.split() for line in file]
    except FileNotFoundError:  # a kernel without IPv6
        return []


def _observe() -> dict[str, list[str]]:
    """The interfaces that are up, and the interfaces that any route leads to."""
    routed = {row[0] for row in _rows("route")[1:]} | {row[-1] for row in _rows("ipv6_route")}
    return {"interfaces": [name for _, name in socket.if_nameindex() if _flags(name) & _UP], "routed": sorted(routed)}


def _main(arguments: list[str]) -> None:
    _enter()
    if not arguments:
        return
    address, ports, *argv = arguments
    listeners = [socket.create_server(("127.0.0.1", int(port))) for port in ports.split(",") if port]
    with socket.socket(socket.AF_UNIX) as sandbox:
        sandbox.connect(address)
        socket.send_fds(sandbox, [json.dumps(_observe()).encode()], [listener.fileno() for listener in listeners])
        sandbox.recv(1)  # the sandbox hangs up once it has taken note
    # Python ignores these two, and an ignored signal stays ignored across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        print(f"cannot start {argv[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127)


if __name__ == "__main__":
    _main(sys.argv[1:])

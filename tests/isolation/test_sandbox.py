import shutil
import socket
import subprocess
import sys

import pytest

from agent_footprint.isolation import sandbox as module
from agent_footprint.isolation.sandbox import Sandbox, containment_available
from agent_footprint.isolation.sockets import Acceptor

needs_namespace = pytest.mark.skipif(not containment_available(), reason="the OS allows no network namespace")

DIAL = """
import socket, sys
for port in sys.argv[1:]:
    try:
        print(socket.create_connection(("127.0.0.1", int(port))).recv(9).decode())
    except ConnectionRefusedError:
        print("refused")
"""


@pytest.fixture
def ports():
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
    numbers = [listener.getsockname()[1] for listener in listeners]
    acceptors = [Acceptor(listener, lambda connection: connection.sendall(b"hello")) for listener in listeners]
    yield numbers
    for acceptor in acceptors:
        acceptor.close()


def test_the_environment_is_clean_and_the_folders_go(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "made-up")
    with Sandbox() as sandbox:
        assert "SOME_API_KEY" not in sandbox.environment()
        assert sandbox.environment()["HOME"] == str(sandbox.home)
    assert not sandbox.root.exists()


@needs_namespace
@pytest.mark.parametrize("prefix", [[], ["setpriv", "--bounding-set=-sys_admin"]], ids=["as-is", "user-namespace"])
def test_a_contained_program_reaches_only_the_ports_that_it_is_given(ports, prefix):
    if prefix and (not shutil.which(prefix[0]) or subprocess.run([*prefix, "unshare", "-rn", "true"]).returncode):
        pytest.skip("cannot give up the privilege and still make a user namespace")
    with Sandbox() as sandbox:
        argv = sandbox.contain([sys.executable, "-c", DIAL, *map(str, ports)], ports[:1])
        assert subprocess.check_output([*prefix, *argv], text=True).split() == ["hello", "refused"]
        assert sandbox.contained is True


@pytest.mark.parametrize(
    "seen", [b'{"interfaces":["lo","eth0"],"routed":["lo"]}', b'{"interfaces":["lo"],"routed":["eth0"]}']
)
def test_another_interface_or_route_is_no_containment(seen):
    ours, theirs = socket.socketpair()
    with Sandbox() as sandbox, ours, theirs:
        theirs.sendall(seen)
        sandbox._adopt_namespace(ours)
        assert sandbox.contained is False


def test_containment_is_unknown_where_the_os_allows_none(monkeypatch):
    monkeypatch.setattr(module, "containment_available", lambda: False)
    with Sandbox() as sandbox:
        assert sandbox.contain(["true"], [1]) == ["true"]
        assert sandbox.contained is None

"""Running `footprint record` in a sandbox, behind a stand-in for the internet."""

import subprocess
from contextlib import contextmanager

from tests.support.live import BIN, Mitmdump

# Every host is the scripted endpoint, so nothing leaves the machine.
_EVERY_HOST = """
def requestheaders(flow):
    flow.request.headers["x-meant-for"] = flow.request.host
    flow.request.data.scheme, flow.request.data.host, flow.request.data.port = b"http", "127.0.0.1", PORT
"""


@contextmanager
def corporate_proxy(folder, endpoint, *arguments):
    """A proxy that opens TLS with a CA of its own, as a company's does."""
    script = folder / "every_host.py"
    script.write_text(_EVERY_HOST.replace("PORT", str(endpoint.port)))
    options = ("--set", "connection_strategy=lazy", "--set", "rawtcp=false", *arguments)
    with Mitmdump(folder, None, *options, script=script) as proxy:
        yield proxy


def record(capture, *arguments):
    return [str(BIN / "footprint"), "record", "-o", str(capture), *map(str, arguments)]


def run_in(sandbox, argv, ports=(), env=None):
    return subprocess.run(
        sandbox.contain(argv, ports),
        env=sandbox.environment(env),
        cwd=sandbox.workspace,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=200,
    )

"""The proxies that the live benchmark compares, each with an empty home. Peers are installed on first use."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import psutil

from agent_footprint.harness.proxy import addon_script
from agent_footprint.isolation.processes import Process

BARE, OURS = "mitmdump", "agent-footprint"
RELAY = "mitmdump as an HTTP proxy that streams both ways and saves nothing"
PEERS = {"claude-tap": "0.1.146", "contextspy": "0.6.0"}

_PEER_FOLDER = Path(__file__).parents[1] / ".cache" / "peers"
_TIKTOKEN_CACHE_NAME = "fb374d419588a4632f3f557e76b4b70aebbca790"  # without it, contextspy downloads or counts nothing


@dataclass
class Running:
    name: str
    port: int
    home: Path
    process: psutil.Process

    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system

    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def settle(self) -> None:
        """Waits out deferred work, so that it does not slow the next proxy."""
        last = -1.0
        while (now := self.cpu_seconds()) != last:
            last = now
            time.sleep(0.04)


@contextmanager
def started(name: str, upstream: str, home: Path) -> Iterator[Running]:
    home.mkdir()
    port = _free_port()
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "TIKTOKEN_CACHE_DIR": str(home)}
    with (
        (home / "log").open("wb") as log,
        Process(_command(name, upstream, port, home), env=environment, cwd=home, stdout=log, stderr=log) as process,
    ):
        deadline = time.monotonic() + 120
        while not _listening(port):
            if process.popen.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{name} did not start:\n{(home / 'log').read_text()}")
            time.sleep(0.05)
        running = Running(name, port, home, psutil.Process(process.popen.pid))
        running.settle()
        yield running


def _command(name: str, upstream: str, port: int, home: Path) -> list[str]:
    if name == "claude-tap":
        quiet = ["--tap-no-launch", "--tap-no-live", "--tap-no-open"]
        return [_peer(name), *quiet, "--tap-host", "127.0.0.1", "--tap-port", str(port), "--tap-target", upstream]
    if name == "contextspy":
        (home / ".contextspy").mkdir()
        target = f'name = "bench"\nlisten_port = {port}\ntarget_url = "{upstream}"\nprovider = "openai"\n'
        (home / ".contextspy" / "config.toml").write_text(f"[[reverse_targets]]\n{target}")
        vocabulary = files("agent_footprint.tokens") / "vocabulary" / "o200k_base.tiktoken"
        (home / _TIKTOKEN_CACHE_NAME).write_bytes(vocabulary.read_bytes())
        return [_peer(name), "start-local", "--no-browser", "--web-port", str(_free_port())]
    mitmdump = [str(Path(sys.executable).with_name("mitmdump")), "-q", "--listen-host", "127.0.0.1", "-p", str(port)]
    if name == RELAY:
        return [*mitmdump, "--set", "stream_large_bodies=1", "-s", _streaming_script(home)]
    mitmdump += ["--mode", f"reverse:{upstream}", "-w", "run.flow"]
    if name == OURS:
        return [*mitmdump, "-s", str(addon_script())]
    return [*mitmdump, "-s", _streaming_script(home), "--set", "store_streamed_bodies=true"]


def _streaming_script(home: Path) -> str:
    (home / "stream.py").write_text("def responseheaders(flow):\n    flow.response.stream = True\n")
    return "stream.py"


def _peer(name: str) -> str:
    folder = _PEER_FOLDER / f"{name}-{PEERS[name]}"
    if not (folder / "bin" / name).exists():
        print(f"Installing {name} in {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        uv = [sys.executable, "-m", "uv", "-q"]
        subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
        install = ["pip", "install", "--compile-bytecode", "--python", str(folder), f"{name}=={PEERS[name]}"]
        subprocess.run([*uv, *install], check=True)
    return str(folder / "bin" / name)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0

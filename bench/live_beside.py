"""What a working agent's other traffic costs the proxy of `footprint record`, and a model's stream beside it."""

import json
import multiprocessing
import os
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import median

import psutil

from agent_footprint.harness.proxy import Proxy
from tests.support.servers import git_handler, make_repository, serving

from .live_proxies import BARE, OURS, RELAY, Running, started
from .live_traffic import PATH, Conversation, exchange
from .results import Row

_MEGABYTE = 1_000_000


def run(model_url: str, folder: Path, quick: bool) -> list[Row]:
    clone_size, upload_size, rounds = (20, 6, 1) if quick else (200, 60, 7)
    folder.mkdir()
    make_repository(folder / "origin", os.urandom(clone_size * _MEGABYTE))
    _write_rows(folder / "rows.json", upload_size * _MEGABYTE)
    stalls: dict[str, list[float]] = defaultdict(list)
    with (
        _other_server(folder) as other_url,
        started(RELAY, model_url, folder / "bare") as bare,
        Proxy(folder / "run.flow", None, model_only=True) as proxy,
    ):
        ours = Running(OURS, proxy.port, folder, psutil.Process(proxy.pid))
        ours.settle()
        idle = ours.megabytes()
        for number in range(rounds):
            order = [(BARE, bare), (OURS, ours)]
            for name, running in order if number % 2 else reversed(order):
                stalls[name].append(_longest_stall(running, model_url, other_url, folder))
                running.settle()
        peak = ours.peak_megabytes()
    ratio = median(own / other for own, other in zip(stalls[OURS], stalls[BARE], strict=True))
    beside = f"beside a {clone_size} MB clone and a {upload_size} MB JSON upload"
    memory = f"{peak / idle:.2f}× ({idle:.0f} MB idle, {peak:.0f} MB at the peak)"
    stall = f"{ratio:.2f}× (bare: {1000 * median(stalls[BARE]):.0f} ms)"
    return [
        Row(f"`record`: memory {beside}", "1.5×", memory, peak < 1.5 * idle),
        Row("`record`: a stream's longest stall beside the same", "1.25×", stall, ratio <= 1.25),
    ]


def _longest_stall(proxy: Running, model_url: str, other_url: str, folder: Path) -> float:
    """Streams follow one another for as long as the clone and then the upload last."""
    body, stalls = Conversation("beside", 5).next_body(), []
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(_clone_and_upload, proxy.port, other_url, folder)
        while not work.done() or not stalls:
            stalls.append(exchange(proxy.port, body, target=model_url + PATH).stall)
        work.result()
    shutil.rmtree(folder / "copy")
    return max(stalls)


def _clone_and_upload(port: int, url: str, folder: Path) -> None:
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "http_proxy": f"http://127.0.0.1:{port}"}
    # Kept as a pack, the file is not compressed again, which would take git far longer than the transfer.
    clone = ["git", "-c", "fetch.unpackLimit=1", "clone", "-q", "--bare", f"{url}/origin/.git", "copy"]
    upload = ["curl", "-sf", "-H", "Content-Type: application/json", "-X", "POST", "-T", "rows.json", f"{url}/import"]
    for command in (clone, upload):
        subprocess.run(command, cwd=folder, env=environment, check=True)


def _write_rows(path: Path, size: int) -> None:
    row = json.dumps({"id": 1, "values": [1, 1.5], "text": "abc"})
    path.write_text(f'{{"rows": [{",".join([row] * (size // (len(row) + 1)))}]}}')


@contextmanager
def _other_server(folder: Path) -> Iterator[str]:
    """Its URL. It runs in a process of its own, so that the stream's client never waits for it."""
    context = multiprocessing.get_context("spawn")
    near, far = context.Pipe()
    process = context.Process(target=_serve, args=[folder, far], daemon=True)
    process.start()
    try:
        yield near.recv()
    finally:
        process.kill()
        process.join()


def _serve(folder: Path, parent: Connection) -> None:
    class Handler(git_handler(folder)):
        def do_POST(self) -> None:
            if self.path != "/import":
                super().do_POST()
                return
            left = int(self.headers["Content-Length"])
            while left:
                left -= len(self.rfile.read(min(left, _MEGABYTE)))
            self.answer(b"")

    with serving(Handler) as url:
        parent.send(url)
        parent.recv()

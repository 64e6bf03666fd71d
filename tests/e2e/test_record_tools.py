"""Real git, pip and npm run through `record`, against loopback servers, while a model's stream stays open."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.support.live import exchanges
from tests.support.recording import record
from tests.support.servers import QuietHandler, git_handler, make_repository, self_signed, serving
from tests.support.upstream import FIRST, LAST, Upstream

CONTENT = os.urandom(3 << 20)
WHEEL, TARBALL = "sample-1.0-py3-none-any.whl", "sample-1.0.0.tgz"
AGENT = """
import os, subprocess, sys, urllib.request
request = urllib.request.Request(sys.argv[1], b'{"model": "m", "input": "Hi"}', {"x-act": "gated"})
with urllib.request.urlopen(request) as stream:
    stream.read(10)
    subprocess.run(sys.argv[2:], check=True, stdout=sys.stderr)
    print("done", flush=True)
    stream.read()
"""


def wheel():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("sample/data", CONTENT)
        archive.writestr("sample-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: sample\nVersion: 1.0\n")
        archive.writestr("sample-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    return file.getvalue()


def tarball():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz", compresslevel=0) as archive:
        for name, data in (("package.json", b'{"name": "sample", "version": "1.0.0"}'), ("data", CONTENT)):
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


FILES = {WHEEL: wheel(), TARBALL: tarball()}


class Registry(QuietHandler):
    def do_GET(self):
        if self.path == "/simple/sample/":
            self.answer(f'<a href="/{WHEEL}">{WHEEL}</a>'.encode(), headers={"Content-Type": "text/html"})
        elif self.path == "/sample":
            version = {"name": "sample", "version": "1.0.0"}
            version["dist"] = {"tarball": f"https://{self.headers['Host']}/{TARBALL}"}
            self.answer(json.dumps({"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}).encode())
        else:
            self.answer(FILES[self.path[1:]])


PIP = [sys.executable, "-m", "pip", "download", "--disable-pip-version-check"]
TOOLS = {
    "git": (["git", "clone", "-q", "URL/origin/.git", "copy"], "copy/file", CONTENT),
    "pip": ([*PIP, "--index-url", "URL/simple", "sample"], WHEEL, FILES[WHEEL]),
    "npm": (
        ["npm", "pack", "--no-update-notifier", "--fetch-retries=0", "--registry", "URL", "sample"],
        TARBALL,
        FILES[TARBALL],
    ),
}


@pytest.mark.parametrize("tool", TOOLS)
def test_a_real_tool_works_beside_a_stream_and_is_left_out(tmp_path, tool):
    command, result, expected = TOOLS[tool]
    if not shutil.which(command[0]):
        pytest.skip(f"{tool} is not installed")
    make_repository(tmp_path / "origin", CONTENT)
    certificate = self_signed(tmp_path, "registry")
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "SSL_CERT_FILE": str(certificate)}
    env["PIP_CONFIG_FILE"] = os.devnull
    with Upstream() as model, serving(git_handler(tmp_path) if tool == "git" else Registry, certificate) as url:
        agent = [sys.executable, "-c", AGENT, f"{model.url}/v1/responses", *(a.replace("URL", url) for a in command)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(record("run.flow", "--", *agent), cwd=tmp_path, env=env, **pipes) as process:
            process.stdout.readline()
            model.gate.release()
            _, messages = process.communicate(timeout=200)
    assert (process.returncode, "passed on unread" in messages) == (0, False), messages
    assert (tmp_path / result).read_bytes() == expected
    assert [exchange.response_body for exchange in exchanges(tmp_path / "run.flow")] == [FIRST + LAST]

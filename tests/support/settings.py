"""A real client in a home of its own, whose settings can be changed as a remedy says."""

import json
import re
import subprocess
import tomllib
from contextlib import contextmanager
from operator import itemgetter

import tomli_w

from agent_footprint.clients.base.launcher import Task
from agent_footprint.clients.launchers import LAUNCHERS
from agent_footprint.harness.endpoint import Endpoint, fitting_answer
from agent_footprint.isolation.processes import Process
from agent_footprint.isolation.sandbox import Sandbox
from tests.support.clients import client, search_path
from tests.support.recording import run_in


class Files:
    """Those of one user's home and project."""

    def __init__(self, sandbox):
        self.sandbox = sandbox

    def follow(self, remedy):
        """It reads only the remedy's own words."""
        if added := re.search(r"Add `(.+?)` to (\S+)\.", remedy):
            self.change(added[2], json.loads(added[1]))
        elif in_file := re.search(r"In (\S+), set ", remedy):
            places = re.findall(r"`([^`]+(?:` and `[^`]+)*)` (?:under [^`]*`([^`]+)`|at the top)", remedy)
            lines = [line for settings, table in sorted(places, key=itemgetter(1)) for line in (table, settings)]
            self.change(in_file[1], tomllib.loads("\n".join(lines).replace("` and `", "\n")))
        elif tables := re.match(r"At the end of (\S+), add a `(.+?)` with `(.+?)` for each of (.+)", remedy):
            with self.path(tables[1]).open("a") as file:
                file.writelines(f"\n{tables[2]}\n{tables[3]}\n{name}\n" for name in re.findall("`(.+?)`", tables[4]))
        else:
            raise ValueError(f"this remedy names no setting: {remedy}")

    def change(self, name, settings):
        """Merge settings into a JSON or TOML file."""
        file = self.path(name)
        loads, dumps = (tomllib.loads, tomli_w.dumps) if file.suffix == ".toml" else (json.loads, json.dumps)
        self.write(name, dumps(_merged(loads(file.read_text()) if file.exists() else {}, settings)))

    def write(self, name, text):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_text(text)

    def path(self, name):
        """A name is in the home if it starts with `~/`, and otherwise in the project."""
        path = self.sandbox.home / name[2:] if name.startswith("~/") else self.sandbox.workspace / name
        assert path.is_relative_to(self.sandbox.root)
        return path


class User(Files):
    """Change its files, `argv` and `env` first, and then `run` it."""

    def __init__(self, launch, sandbox, endpoint):
        super().__init__(sandbox)
        self.argv, self.env = launch.argv, launch.env | {"PATH": search_path()}
        self._endpoint = endpoint

    def run(self, *arguments):
        """The model requests of this run."""
        already = len(self._endpoint.requests)
        result = run_in(self.sandbox, [*self.argv, *arguments], [self._endpoint.port], self.env)
        assert result.returncode == 0, result.stdout + result.stderr
        assert not self._endpoint.problems
        return self._endpoint.requests[already:]

    def chat(self, messages, *arguments):
        """The model requests of several messages to one process, which the arguments make an ACP agent."""
        already = len(self._endpoint.requests)
        argv = self.sandbox.contain([self.argv[0], *arguments], [self._endpoint.port])
        env, folder = self.sandbox.environment(self.env), self.sandbox.workspace
        process = Process(argv, env=env, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        with process, process.popen.stdin, process.popen.stdout:
            _ask(process, "initialize", protocolVersion=1, clientCapabilities={})
            session = _ask(process, "session/new", cwd=str(folder), mcpServers=[])["sessionId"]
            for text in messages:
                _ask(process, "session/prompt", sessionId=session, prompt=[{"type": "text", "text": text}])
        return self._endpoint.requests[already:]


@contextmanager
def user_of(name, script=fitting_answer, *, servers=None, mode="direct", model=None):
    launcher = LAUNCHERS[name.removesuffix("-newest")](client(name))
    with Sandbox() as sandbox, Endpoint(script) as endpoint:
        yield User(launcher.launch(Task(endpoint.url, "Look.", servers or {}, mode, model), sandbox), sandbox, endpoint)


def _ask(process, method, **params):
    request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
    process.popen.stdin.write(f"{json.dumps(request)}\n".encode())
    process.popen.stdin.flush()
    answer = next(message for message in map(json.loads, process.popen.stdout) if message.get("id") == method)
    assert "result" in answer, answer
    return answer["result"]


def _merged(old, new):
    return old | {key: _merged(old.get(key, {}), value) if type(value) is dict else value for key, value in new.items()}

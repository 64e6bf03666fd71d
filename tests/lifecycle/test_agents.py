"""Naming, finding and installing agents. A stand-in for npm keeps these tests offline."""

import os
import shlex
import sys

import pytest

from agent_footprint.cache_folder import cache_folder
from agent_footprint.errors import FootprintError
from agent_footprint.lifecycle.agents import find_agents
from agent_footprint.lifecycle.cache import AdapterCache
from agent_footprint.lifecycle.settings import LifecycleSettings, parse_upstream, parse_variables
from agent_footprint.wire.credentials import MADE_UP_KEY
from tests.support.lifecycle import lifecycle

NPM = """
import pathlib, sys
prefix, package = pathlib.Path(sys.argv[3]), sys.argv[-1]
with open(pathlib.Path(sys.argv[0]).with_name("npm.log"), "a") as log:
    print(package, "--ignore-scripts" in sys.argv, file=log)
name = package.rpartition("@")[0]
program = prefix / "node_modules" / (f"{name}/bin/node" if name.startswith("node") else ".bin/" + name.split("/")[1])
program.parent.mkdir(parents=True)
program.write_text("#!/bin/sh\\necho v22.0.0")
program.chmod(0o755)
sys.exit("No matching version" if package.endswith("@9.9.9") else 0)
"""


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """The only folder on PATH."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    (folder / "npm.py").write_text(NPM)
    add_program(folder / "npm", f'exec {shlex.join([sys.executable, str(folder / "npm.py")])} "$@"')
    add_program(folder / "node", "echo v20.1.0")
    return folder


@pytest.fixture
def cache(tmp_path, programs):
    return AdapterCache(tmp_path / "cache")


def add_program(path, script=""):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def installs(programs):
    return (programs / "npm.log").read_text().splitlines()


def test_install_fetches_a_new_node_first_and_nothing_twice(cache, programs):
    for _ in range(2):
        agents = find_agents(["grok", "claude@0.49.0"], cache, install=True)
    node, *adapters = installs(programs)
    assert node.startswith("node-")
    assert adapters == ["@xai-official/grok@1.0.41 True", "@agentclientprotocol/claude-agent-acp@0.49.0 True"]
    assert [(agent.name, agent.missing) for agent in agents] == [("grok", None), ("claude@0.49.0", None)]
    assert agents[0].search_path.startswith(str(cache.folder))


def test_the_users_own_adapter_and_node_will_do(cache, programs):
    add_program(programs / "node", "echo v24.0.0")
    add_program(programs / "codex-acp")
    (agent,) = find_agents(["codex"], cache, install=True)
    assert (agent.argv, (programs / "npm.log").exists()) == ((str(programs / "codex-acp"),), False)


def test_a_failed_install_leaves_nothing_that_looks_installed(cache):
    with pytest.raises(FootprintError, match="No matching version"):
        find_agents(["grok@9.9.9"], cache, install=True)
    assert [path.name.partition("-")[0] for path in cache.folder.iterdir()] == ["node"]


def test_install_without_npm(cache, programs):
    (programs / "npm").unlink()
    with pytest.raises(FootprintError, match="needs npm"):
        find_agents([], cache, install=True)


def test_a_commands_relative_paths_survive_the_change_of_folder(cache, programs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add_program(programs / "python")
    (tmp_path / "my agent.py").touch()
    (agent,) = find_agents(["python 'my agent.py' bin --url={url}"], cache, install=False)
    assert agent.name == "my_agent"
    assert agent.argv == (str(programs / "python"), str(tmp_path / "my agent.py"), "bin", "--url={url}")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "codex-acp is not installed: add --install"),
        (["--harness", "claud"], "neither a program nor one of codex, claude, grok"),
        (["--harness", "claude@../x"], "neither a program"),
        (["--harness", "a="], "neither a program"),
        (["--harness", "node 'a"], "no closing quotation"),
        (["--harness", "node a", "--harness", "node b"], "two harnesses are named node"),
        (["--upstream", "https://api.example.com"], "--upstream needs --harness"),
        (["--env", "NOT_SET_ANYWHERE"], "is not set"),
    ],
)
def test_bad_usage_is_named_before_anything_runs(programs, tmp_path, arguments, cause):
    result, matrix = lifecycle(tmp_path / "out", *arguments, env={"FOOTPRINT_CACHE": str(tmp_path)})
    assert (result.exit_code, matrix) == (2, None)
    assert cause in result.stderr


def test_the_users_key_goes_only_to_an_upstream_and_only_with_its_own_agent(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"PATH": "", "ANTHROPIC_AUTH_TOKEN": "mine", "OPENAI_API_KEY": "other"})
    claude, grok = find_agents(["claude", "grok"], cache, install=False)
    real = LifecycleSettings(tmp_path, 1, parse_upstream("https://api.example.com", ["claude"]))
    assert LifecycleSettings(tmp_path, 1).keys(claude) == {"ANTHROPIC_API_KEY": MADE_UP_KEY}
    assert (real.keys(claude), real.keys(grok)) == ({"ANTHROPIC_AUTH_TOKEN": "mine"}, {"XAI_API_KEY": MADE_UP_KEY})
    assert parse_variables(["A=b=c", "OPENAI_API_KEY"]) == {"A": "b=c", "OPENAI_API_KEY": "other"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have their own cache folders")
def test_adapters_are_looked_for_in_the_user_s_cache_folder(own_home, monkeypatch):
    assert cache_folder() == own_home / ".cache/agent-footprint"
    monkeypatch.setenv("XDG_CACHE_HOME", str(own_home / "elsewhere"))
    assert cache_folder() == own_home / "elsewhere/agent-footprint"

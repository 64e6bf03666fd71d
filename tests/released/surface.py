"""Describes the public surface of the installed agent-footprint, using nothing but that surface.

Each section maps a name to what is promised of it. To hold a new release to its promises, run this with that release
installed, and keep the output beside the earlier ones:

    python -m tests.released.surface > tests/released/VERSION.json
"""

import inspect
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import entry_points
from pathlib import Path

import click
import pandas as pd
from click.testing import CliRunner

import agent_footprint
from tests.support.clients import client

ROOT = Path(__file__).parents[2]
CAPTURE = ROOT / "captures" / "codex-session.flow.zst"
OTHER_CAPTURE = ROOT / "captures" / "codex-code-mode.flow"
PROBE_REPORT = ROOT / "tests" / "probe" / "data" / "report-1.json"
MAIN = entry_points(group="console_scripts")["footprint"].load()
_JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def commands(folder):
    found = {}
    for name, command in _every_command().items():
        found[name] = "command"
        arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
        for position, argument in enumerate(arguments, 1):
            found |= _parameter(f"{name} argument {position}", argument)
        for option in command.params:
            if isinstance(option, click.Option):
                for flag in option.opts + option.secondary_opts:
                    found |= _parameter(f"{name} {flag}", option)
        found |= {f"{name} {flag}": "flag" for flag in MAIN.context_settings["help_option_names"]}
    return found


def required_parameters(folder):
    return {
        f"{name} {parameter.opts[0] if isinstance(parameter, click.Option) else 'arguments'}": "required"
        for name, command in _every_command().items()
        for parameter in command.params
        if parameter.required
    }


def _every_command():
    context = click.Context(MAIN)
    subcommands = {f"footprint {name}": MAIN.get_command(context, name) for name in MAIN.list_commands(context)}
    return {"footprint": MAIN, **subcommands}


def _parameter(name, parameter):
    info = parameter.to_info_dict()
    if info.get("is_flag"):
        return {name: "flag"}
    found = {name: "takes a value"}
    if parameter.multiple or parameter.nargs == -1:
        found[f"{name} repeats"] = True
    if isinstance(info["default"], str | int | float | list):
        found[f"{name} default"] = info["default"]
    if parameter.envvar:
        found[f"{name} variable"] = parameter.envvar
    for choice in info["type"].get("choices", ()):
        found[f"{name} {choice}"] = "choice"
    return found


def columns(folder):
    run = agent_footprint.load(CAPTURE)
    found = {}
    for name in dir(run):
        if not name.startswith("_") and isinstance(table := getattr(run, name), pd.DataFrame):
            found |= {f"{name}.{column}": str(dtype) for column, dtype in table.dtypes.items()}
    return found


def python_api(folder):
    found = dict.fromkeys(agent_footprint.__all__, "exported")
    found |= _signature("load", agent_footprint.load)
    for base in agent_footprint.FootprintError.__mro__[1:]:
        found[f"FootprintError is a {base.__name__}"] = True
    run = agent_footprint.load(OTHER_CAPTURE)
    found["load returns a Run"] = isinstance(run, agent_footprint.Run)
    found["Run shows itself in Jupyter"] = isinstance(run._repr_html_(), str)
    for name in dir(run):
        if not name.startswith("_"):
            member = getattr(run, name)
            found[f"Run.{name}"] = type(member).__name__
            if inspect.ismethod(member):
                found |= _signature(f"Run.{name}", member)
    return found


def _signature(name, function):
    found = {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values(), 1):
        if parameter.kind is parameter.VAR_POSITIONAL:
            found[f"{name}(*)"] = f"from position {position}"
        elif parameter.kind is parameter.KEYWORD_ONLY:
            found[f"{name}({parameter.name})"] = "by keyword"
        else:
            found[f"{name}({parameter.name})"] = f"{parameter.kind.description}, at position {position}"
        if parameter.default is not parameter.empty:
            found[f"{name}({parameter.name}) default"] = repr(parameter.default)
    return found


def report_json(folder):
    of_capture, of_probe = (_footprint("report", path, "--json") for path in (CAPTURE, PROBE_REPORT))
    return _keys({"capture": json.loads(of_capture), "probe": json.loads(of_probe)})


def diff_json(folder):
    of_captures = _footprint("diff", OTHER_CAPTURE, CAPTURE, "--json")
    of_probes = _footprint("diff", PROBE_REPORT, PROBE_REPORT, "--json")
    return _keys({"captures": json.loads(of_captures), "probes": json.loads(of_probes)})


def probe_json(folder):
    # A server in a checkout, so that the report has a `binding`.
    server = shutil.copy(ROOT / "tests" / "support" / "mcp_server.py", folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    options = ["--client-bin", client("codex"), "--mode", "direct", "--timeout", 240, "--out", folder / "out"]
    _footprint("probe", "--server", shlex.join([sys.executable, server]), "--call", "fail", *options)
    return _keys(json.loads((folder / "out" / "report.json").read_text()))


def matrix_json(folder):
    agent = shlex.join([sys.executable, str(ROOT / "tests" / "support" / "acp_agent.py"), "changes-prompt"])
    _footprint("lifecycle", "--harness", agent, "--out", folder)
    keys = _keys(json.loads((folder / "matrix.json").read_text()))
    # The keys inside `capabilities` are the protocol's, and follow the version of its SDK.
    return {key: kind for key, kind in keys.items() if ".capabilities." not in key}


def _footprint(*arguments):
    result = CliRunner().invoke(MAIN, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def _keys(value, path="$"):
    """The JSON type at each path. An array's items share a path, and the type is None only if all of them are null."""
    found = {path: _JSON_TYPES.get(type(value))}
    children = []
    if isinstance(value, dict):
        children = [(item, f"{path}.{key}") for key, item in value.items()]
    elif isinstance(value, list):
        children = [(item, f"{path}[]") for item in value]
    for item, item_path in children:
        for key, kind in _keys(item, item_path).items():
            found[key] = found.get(key) or kind
    return found


SECTIONS = {
    section.__name__: section
    for section in (commands, required_parameters, columns, python_api, report_json, diff_json, probe_json, matrix_json)
}

if __name__ == "__main__":
    surface = {}
    for section_name, describe in SECTIONS.items():
        with tempfile.TemporaryDirectory() as scratch:
            surface[section_name] = describe(Path(scratch))
    print(json.dumps(surface, indent=1))

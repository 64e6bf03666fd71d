"""`footprint probe`"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ..errors import FootprintError, require_extra
from .common import say

if TYPE_CHECKING:
    from ..clients.base.launcher import Launcher
    from ..formats.probe_report import Row
    from ..formats.probe_scenario import ProbeScenario
    from ..probe.problems import Problem
    from ..probe.servers import ServerList

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command("probe")
@click.argument("scenario_file", type=_FILE, required=False)
@click.option(
    "--client",
    "clients",
    metavar="NAME",
    multiple=True,
    default=["codex"],
    show_default=True,
    help="codex, claude, gemini or opencode. Repeat it, or use commas, to see several side by side.",
)
@click.option(
    "--client-bin",
    "binaries",
    metavar="PATH",
    multiple=True,
    type=click.Path(path_type=Path),
    help="The client's program, if not on PATH. With several clients, one for each, in order.",
)
@click.option("--server", metavar="CMD", help="The server's command, or the URL of a Streamable HTTP server.")
@click.option("--config", type=_FILE, help="Take every server of a client's config file, such as .mcp.json.")
@click.option("--call", "calls", metavar="TOOL=JSON", multiple=True, help="Call this tool. No other is ever called.")
@click.option("--model", metavar="NAME", help="The model name that the client is given. For Codex it decides the mode.")
@click.option(
    "--mode",
    "modes",
    multiple=True,
    type=click.Choice(["direct", "tool-search", "code-mode"]),
    help="Only this way of offering tools.  [default: each one that the client has]",
)
@click.option(
    "--repetitions",
    type=click.IntRange(0, 1000),
    metavar="N",
    help="Runs after the pilot.  [default: 0; 5 in the study]",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=60,
    metavar="SECONDS",
    help="For each run.  [default: 60, and longer on a busy machine]",
)
@click.option("--strict", is_flag=True, help="Also exit 1 on a loss that the server's author could avoid.")
@click.option("--price-model", metavar="NAME", help="Estimate cost at this model's price.  [default: the run's model]")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the report and captures.",
)
def command(
    scenario_file: Path | None,
    clients: tuple[str, ...],
    binaries: tuple[Path, ...],
    server: str | None,
    config: Path | None,
    calls: tuple[str, ...],
    strict: bool,
    **options: Any,
) -> None:
    """See what an MCP server's tools become in a real client.

    The client and the server are real and the model is scripted, so it needs no key and costs nothing. With no server
    or scenario, it runs the built-in reference study.
    """
    if os.name != "posix":
        raise FootprintError("footprint probe needs Linux or macOS; on Windows, use WSL")
    if options["model"] and options["modes"]:
        raise FootprintError("give --model or --mode, not both: the model decides the mode")
    scenario, found = _subject(scenario_file, server, config, calls)
    launchers = _launchers(clients, binaries)
    if not found.servers:
        require_extra("probe", "mcp", "The reference study")

    from ..formats.probe_report import REPORT_NAME
    from ..isolation.processes import INTERRUPTED_EXIT_CODE
    from ..probe.campaign import ProbePlan, probe
    from ..probe.problems import INTERRUPTED
    from ..render.console import new_console
    from ..render.probe import print_probe

    is_default = click.get_current_context().get_parameter_source("timeout") is ParameterSource.DEFAULT
    plan = ProbePlan(
        launchers,
        servers=found.servers,
        unprobed=found.unprobed,
        scenario=scenario,
        stretches_timeout=is_default,
        **options,
    )
    report = probe(plan, _show_progress)
    print_probe(report, new_console(), strict=strict)
    say(f"Wrote {plan.out / REPORT_NAME} and the captures beside it.")
    if report.harness_status != "PASS":
        raise SystemExit(INTERRUPTED_EXIT_CODE if INTERRUPTED in report.problems else 1)
    if strict and report.avoidable_losses():
        raise SystemExit(1)


def _subject(
    scenario_file: Path | None, server: str | None, config: Path | None, calls: Sequence[str]
) -> tuple["ProbeScenario", "ServerList"]:
    from ..formats.probe_scenario import ProbeScenario, call_from_option, load_probe_scenario
    from ..probe import servers

    if scenario_file:
        scenario = load_probe_scenario(scenario_file)
    else:
        scenario = ProbeScenario(name="calls" if calls else "definitions")
    scenario.calls += map(call_from_option, calls)
    if server is not None and config:
        raise FootprintError("give --server or --config, not both")
    if server is not None:
        for call in scenario.calls:
            call.server = None  # this one stands in for whichever the scenario names
        return scenario, servers.ServerList([servers.from_option(server)])
    if config:
        return scenario, servers.from_config(config, say)
    if scenario_file and scenario.servers:
        return scenario, servers.from_scenario(scenario.servers, scenario_file, say)
    if scenario_file or calls:
        raise FootprintError("no server to call: give --server or --config, or [servers.NAME] in a scenario file")
    return scenario, servers.ServerList()


def _launchers(clients: Sequence[str], binaries: Sequence[Path]) -> list["Launcher"]:
    from ..clients.launchers import LAUNCHERS

    names = list(dict.fromkeys(name.strip().lower() for option in clients for name in option.split(",")))
    if unknown := [name for name in names if name not in LAUNCHERS]:
        raise FootprintError(f"--client: unknown client '{unknown[0]}'; choose from {', '.join(LAUNCHERS)}")
    if binaries and len(binaries) != len(names):
        raise FootprintError(f"--client-bin: give one for each --client ({len(names)}), or none")
    return [LAUNCHERS[name](binaries[position] if binaries else None) for position, name in enumerate(names)]


def _show_progress(row: "Row", problems: Sequence["Problem"]) -> None:
    run = f"{row.variant} {row.scenario} {'pilot' if row.pilot else row.repetition}"
    say(f"{run}: {'passed' if row.passed else 'failed'} in {row.duration_ms / 1000:.1f} s")
    for problem in problems:
        say(f"  {problem.message}")
        for line in problem.evidence.splitlines():
            say(f"    | {line}")

"""`footprint lifecycle`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ..errors import FootprintError, require_extra
from .common import say

if TYPE_CHECKING:
    from ..formats.lifecycle_matrix import Stage


@click.command("lifecycle", short_help="Test resume, history and cancel on ACP agents.")
@click.option(
    "--harness",
    "harnesses",
    multiple=True,
    metavar="NAME",
    help="codex, claude or grok, with an optional @VERSION; or any ACP agent's COMMAND, or NAME=COMMAND. "
    "Repeat it for several.  [default: the three]",
)
@click.option(
    "--stage",
    "stages",
    multiple=True,
    type=click.Choice(["resume", "history", "cancel"]),
    help="Run only this stage. Repeat it for several.",
)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="For the results.")
@click.option("--install", is_flag=True, help="Fetch missing adapters and Node first. With no --out, do only that.")
@click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="FOOTPRINT_CACHE",
    metavar="DIR",
    help="Where adapters are installed.  [default: $FOOTPRINT_CACHE, or agent-footprint in your cache folder]",
)
@click.option("--upstream", metavar="URL", help="Use this real endpoint and your own key. The provider will bill you.")
@click.option("--env", "assignments", multiple=True, metavar="NAME[=VALUE]", help="Give the agents this variable.")
@click.option(
    "--timeout",
    type=click.IntRange(min=1),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for each of an agent's answers.",
)
def command(
    harnesses: tuple[str, ...],
    stages: tuple["Stage", ...],
    out: Path | None,
    install: bool,
    cache: Path | None,
    upstream: str | None,
    assignments: tuple[str, ...],
    timeout: int,
) -> None:
    """Test whether ACP agents survive resume, history recall and cancel.

    It needs no key, and shows what each step did to the model's context. Writes DIR/matrix.json and the captures.

    \b
    footprint lifecycle --install --out matrix
    footprint lifecycle --harness "python my_agent.py" --out matrix
    """
    if out is None and not install:
        raise click.UsageError("Missing option '--out'.")
    require_extra("lifecycle", "acp", "footprint lifecycle")

    from ..cache_folder import cache_folder
    from ..isolation.processes import INTERRUPTED_EXIT_CODE
    from ..lifecycle.agents import find_agents
    from ..lifecycle.cache import AdapterCache
    from ..lifecycle.runner import run_matrix
    from ..lifecycle.settings import LifecycleSettings, parse_upstream, parse_variables
    from ..render.console import new_console
    from ..render.matrix import print_matrix

    endpoint, variables = parse_upstream(upstream, harnesses), parse_variables(assignments)
    agents = find_agents(harnesses, AdapterCache(cache or cache_folder(), say), install=install)
    if out is None:
        return
    if all(agent.missing for agent in agents):
        raise FootprintError("\n".join(str(agent.missing) for agent in agents))
    settings = LifecycleSettings(out, timeout, endpoint, variables)
    matrix = run_matrix(agents, stages, settings, lambda cell: say(f"{cell.harness} {cell.stage}: {cell.status}"))
    print_matrix(matrix, new_console())
    say(f"Wrote {out / 'matrix.json'}")
    if matrix.interrupted:
        raise SystemExit(INTERRUPTED_EXIT_CODE)
    raise SystemExit(0 if matrix.passed else 1)

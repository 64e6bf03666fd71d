"""The `footprint` command. Each module holds one `command`, and imports what is heavy only when it runs."""

import importlib
import io
import sys
from typing import Any

import click

from ..errors import FootprintError
from ..escaping import printable

_COMMANDS = (
    "probe",
    "record",
    "report",
    "view",
    "show",
    "table",
    "whatif",
    "check",
    "diff",
    "prices",
    "lifecycle",
    "serve",
    "tap",
    "addon",
)


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f".{cmd_name}", __name__).command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()  # here, where a closed pipe ends us quietly, and not as Python exits
            return result
        except FootprintError as error:
            raise _BadInput(printable(str(error), keep_lines=True)) from None
        except BrokenPipeError:
            raise  # click ends quietly when a pager closes
        except OSError as error:
            raise _BadInput(
                printable(f"{error.filename}: {error.strerror}" if error.filename else str(error))
            ) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="agent-footprint")
def main() -> None:
    """A profiler for an AI agent's context window."""
    # Where the locale is not UTF-8, data must still arrive whole, and a terminal gets what it can show.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=sys.stdout.encoding if sys.stdout.isatty() else "utf-8", errors="replace")

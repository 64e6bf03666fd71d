"""The `footprint` command, run in this process."""

from click.testing import CliRunner

from agent_footprint.cli import main


def footprint(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)

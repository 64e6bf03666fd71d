"""`footprint addon`"""

import click


@click.command()
def command() -> None:
    """Print the path of the mitmproxy addon.

    \b
    mitmdump -s "$(footprint addon)" --listen-host 127.0.0.1 --mode reverse:https://api.openai.com -w run.flow
    """
    from ..harness.proxy import addon_script

    click.echo(addon_script())

"""`footprint prices`"""

import click


@click.command()
@click.option("--update", is_flag=True, help="Fetch the current list of genai-prices, and keep it for later runs.")
@click.option("--url", metavar="URL", help="With --update: fetch it from this mirror.")
def command(update: bool, url: str | None) -> None:
    """Say which price list is in use, or fetch a newer one.

    Nothing is fetched without --update. The fetched list is used until another release of genai-prices is installed.
    """
    from importlib.metadata import version

    from ..pricing import price_list

    if url is not None and not (update and url):
        raise click.UsageError("--url needs an address, and --update")
    if update:
        price_list.update(url)
    in_use = price_list.price_list()
    models = sum(len(provider.models) for provider in in_use.providers)
    if in_use.from_auto_update:
        click.echo(f"{models:,} models, fetched on {in_use.timestamp:%Y-%m-%d} and kept in {price_list.kept_path()}")
    else:
        click.echo(f"{models:,} models, as installed with genai-prices {version('genai-prices')}")

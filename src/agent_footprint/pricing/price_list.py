"""Which list genai-prices works from: the one that it ships, or a newer one that the user has asked us to fetch."""

import os
import pickle
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from ..cache_folder import cache_folder
from ..errors import FootprintError

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot

REMEDIES = "try `footprint prices --update`, or give your own with --prices FILE"


def kept_path() -> Path:
    """Each release of the library has its own file, so the list of a release installed later takes over."""
    return cache_folder() / f"genai-prices-{version('genai-prices')}.pickle"


@cache
def price_list() -> "DataSnapshot":
    """The list in use. Nothing is fetched."""
    from genai_prices.data_snapshot import get_snapshot, set_custom_snapshot

    path = kept_path()
    if os.path.isfile(path):
        set_custom_snapshot(_read(path))  # which also teaches the library the list's units
    return get_snapshot()


def update(url: str | None = None) -> None:
    """Fetch the library's current list and keep it. A failure leaves the earlier one in place."""
    import httpx2
    from genai_prices import UpdatePrices

    updater = UpdatePrices(url=url) if url else UpdatePrices()
    try:
        fetched = updater.fetch()
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise FootprintError(f"{updater.url}: the price list could not be fetched: {_first_line(error)}") from None
    except (ValueError, LookupError, TypeError, AssertionError) as error:  # how the library refuses a list
        raise FootprintError(f"{updater.url}: this is not a price list: {_first_line(error)}") from None
    if fetched is None or not any(provider.models for provider in fetched.providers):
        raise FootprintError(f"{updater.url}: the price list is empty")
    path = kept_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(f".{os.getpid()}.part")
    unfinished.write_bytes(pickle.dumps(fetched))  # the library's public way to store a list; it reads no JSON file
    unfinished.replace(path)
    price_list.cache_clear()


def _read(path: Path) -> "DataSnapshot":
    try:
        kept: DataSnapshot = pickle.loads(path.read_bytes())
    except (pickle.UnpicklingError, EOFError, ValueError, LookupError, AttributeError, ImportError):
        raise FootprintError(
            f"{path}: the fetched price list is damaged; delete it, or run `footprint prices --update`"
        ) from None
    return kept


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__

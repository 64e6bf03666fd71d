"""The rates and the context window of a model, from the user's price file and the list of genai-prices."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from ..model import Terms
from .listing import find_listing, is_on_bedrock
from .rates import Rates
from .tariff import ListedTariff, Tariff, own_rates
from .terms import premium, price_context, settled_terms

if TYPE_CHECKING:
    from ..formats.price_file import PriceOverride

# The price list leaves out the window of some Gemini models; Google documents one size for all of these.
_GEMINI_TEXT_MODEL = re.compile(r"gemini-[23][.\d]*-(pro|flash|flash-lite)(-preview)?")
_GEMINI_WINDOW = 1_048_576


class Prices:
    """Each answer is worked out once, as a session asks the same few questions for all of its requests."""

    def __init__(self, overrides: Path | None = None) -> None:
        self._overrides: dict[str, PriceOverride] = {}
        if overrides is not None:
            from ..formats.price_file import read_overrides

            self._overrides = read_overrides(overrides)
        self._tariffs: dict[tuple[object, ...], Tariff] = {}
        self._windows: dict[tuple[str | None, int | None], int | None] = {}

    def tariff(
        self,
        model: str | None,
        host: str | None = None,
        asked_terms: Terms | None = None,
        served_terms: Terms | None = None,
        answered_model: str | None = None,
    ) -> Tariff:
        key = model, host, asked_terms, served_terms, answered_model
        tariff = self._tariffs.get(key)
        if tariff is None:
            name = self.billed_name(model, answered_model, host)
            tariff = self._tariffs[key] = self._tariff(name, host, settled_terms(asked_terms, served_terms))
        return tariff

    def context_window(self, model: str | None, client_window: int | None = None) -> int | None:
        """The user's figure, or else the one that the client works to, or else the model's."""
        if (model, client_window) not in self._windows:
            self._windows[model, client_window] = self._context_window(model, client_window)
        return self._windows[model, client_window]

    def rates(self, model: str | None, host: str | None, at: float | None, input_tokens: int | None) -> Rates | None:
        """The prices of ordinary service at time `at` (None: now), for a request of that size."""
        return self.tariff(model, host).rates(at, input_tokens or 0)

    def _tariff(self, model: str | None, host: str | None, terms: Terms) -> Tariff:
        if not model:
            return Tariff(model)
        override = self._override(model)
        own = override.prices() if override else {}
        if "input" in own:
            return Tariff(model, own_rates(own))
        listing = find_listing(model, host)
        if listing is None:
            return Tariff(model)
        return ListedTariff(model, listing, price_context(terms, listing), premium(terms, listing, model, host), own)

    def billed_name(self, asked: str | None, answered: str | None, host: str | None) -> str | None:
        """The model that answered, since the request may name a router or a deployment; but the user's word wins."""
        if not answered or (asked and self._override(asked)):
            return asked
        if self._override(answered):
            return answered
        # On Bedrock only the request's name says whether it was kept in one region.
        if asked and is_on_bedrock(asked, host) and find_listing(asked, host):
            return asked
        return answered if find_listing(answered, host) or not asked else asked

    def _context_window(self, model: str | None, client_window: int | None) -> int | None:
        override = self._override(model) if model else None
        if override and override.context_window:
            return override.context_window
        if client_window:
            return client_window
        listing = find_listing(model, None) if model else None
        if listing is None:
            return None
        if listing.model.context_window is None and _GEMINI_TEXT_MODEL.fullmatch(listing.model.id):
            return _GEMINI_WINDOW
        return listing.model.context_window

    def _override(self, model: str) -> "PriceOverride | None":
        name = model.lower()
        patterns = (override for pattern, override in self._overrides.items() if fnmatchcase(name, pattern))
        return self._overrides.get(name) or next(patterns, None)

"""The prices of one request, and what its usage comes to at them."""

from typing import NamedTuple

from ..model import Usage


class Cost(NamedTuple):
    """USD, by what it paid for."""

    cache_read: float
    cache_write: float
    input: float
    output: float
    other: float  # searches, and a fee for the request


class Rates(NamedTuple):
    """USD per token."""

    input: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    output: float
    web_search: float = 0.0  # per search
    request: float = 0.0  # per request
    # What a token of each special kind costs on top of its ordinary rate above.
    input_audio_extra: float = 0.0
    cached_audio_extra: float = 0.0
    output_audio_extra: float = 0.0
    output_image_extra: float = 0.0
    reasoning_extra: float = 0.0
    # Where the list has no price, a search counts as free and an hour's cache write as an ordinary one.
    lacks_web_search: bool = False
    lacks_cache_write_1h: bool = False

    def cost(self, usage: Usage) -> Cost:
        plain, written, written_1h = _uncached(usage)
        read_usd = (usage.cached_tokens or 0) * self.cache_read
        input_usd = plain * self.input
        output_usd = (usage.output_tokens or 0) * self.output + (usage.reasoning_tokens or 0) * self.reasoning_extra
        if usage.input_audio_tokens:
            plain_audio = min(max(usage.input_audio_tokens - (usage.cached_audio_tokens or 0), 0), plain)
            cached_audio = min(usage.input_audio_tokens - plain_audio, usage.cached_tokens or 0)
            input_usd += plain_audio * self.input_audio_extra
            read_usd += cached_audio * self.cached_audio_extra
        if usage.output_audio_tokens:
            output_usd += usage.output_audio_tokens * self.output_audio_extra
        if usage.output_image_tokens:
            output_usd += usage.output_image_tokens * self.output_image_extra
        write_usd = written * self.cache_write + written_1h * self.cache_write_1h
        other_usd = (usage.web_searches or 0) * self.web_search + self.request
        return Cost(read_usd, write_usd, input_usd, output_usd, other_usd)

    def uncached_rate(self, usage: Usage) -> float:
        """What a token cost that the cache did not hold: a blend of plain input and cache writes."""
        plain, written, written_1h = _uncached(usage)
        tokens = plain + written + written_1h
        if not tokens:
            return self.input
        return (plain * self.input + written * self.cache_write + written_1h * self.cache_write_1h) / tokens

    def unlisted(self, usage: Usage) -> str | None:
        """What this usage holds that has no price of its own, so that its cost is too low."""
        if self.lacks_web_search and usage.web_searches:
            return "web searches"
        if self.lacks_cache_write_1h and usage.cache_write_1h_tokens:
            return "one-hour cache writes"
        return None


def _uncached(usage: Usage) -> tuple[int, int, int]:
    """The input that the cache did not hold: plain, written for five minutes, and written for an hour."""
    written_1h = usage.cache_write_1h_tokens or 0
    written = max((usage.cache_write_tokens or 0) - written_1h, 0)
    return max((usage.input_tokens or 0) - (usage.cached_tokens or 0) - written - written_1h, 0), written, written_1h

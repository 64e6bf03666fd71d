"""The context window that each step had to fit in."""

from collections import defaultdict
from collections.abc import Sequence

from ..clients import habits
from ..pricing.prices import Prices
from ..session.tracker import Step


def context_windows(steps: Sequence[Step], prices: Prices) -> list[int | None]:
    """The price file's, or else what the client states, or else the client's default, or else the model's."""
    keys = [(step.conversation, step.request.client, step.call.model) for step in steps]
    peaks: defaultdict[tuple[str, str | None, str | None], int] = defaultdict(int)
    for key, step in zip(keys, steps, strict=True):
        peaks[key] = max(peaks[key], step.reply.context_tokens or 0)
    defaults = {}
    for key, peak in peaks.items():
        _, client, model = key
        defaults[key] = habits.by_name(client).default_window((model or "")[:200].lower(), peak)
    return [
        prices.context_window(step.call.model, step.request.client_window or defaults[key])
        for key, step in zip(keys, steps, strict=True)
    ]

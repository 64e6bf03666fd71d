"""The context window that Claude Code works to.

Source: `modelUsage.contextWindow` in the output of `claude -p` 2.1.358 for each model, and the headers that it sent.
"""

import re

LONG_WINDOW = 1_000_000
LONG_WINDOW_BETA = "context-1m"  # what `--model NAME[1m]` becomes on the wire

_SHORT_WINDOW = 200_000
_BEFORE_4_7 = re.compile(r"claude-[23]|claude-(\w+-)?4(?![-.]([7-9]|\d\d)\b)")


def default_window(model: str, peak_tokens: int) -> int | None:
    """A log does not show the beta, but a context past the short window does."""
    if "[1m]" in model:
        return LONG_WINDOW
    if "claude" not in model:
        return None
    return _SHORT_WINDOW if _BEFORE_4_7.search(model) and peak_tokens <= _SHORT_WINDOW else LONG_WINDOW

"""The context window that Codex works to, which is far less than its models allow.

Sources: `context_window` in the list of models inside Codex 0.177.3, and `model_context_window` in its session logs.
"""

import re

_USABLE_PERCENT = 95
# The first match wins.
_WINDOWS = (
    (re.compile(r"gpt-6\.[12]-sol|gpt-6\.1-terra"), 500_000),
    (re.compile(r"gpt-daybreak-red"), 372_000),
    (re.compile(r"gpt-([5-9]|daybreak)(?!.*-(spark|chat))|codex-auto-review"), 272_000),
)


def default_window(model: str, peak_tokens: int) -> int | None:
    """None for another model, and where a larger context shows that the user has set a window of their own."""
    for pattern, window in _WINDOWS:
        if pattern.search(model):
            return window * _USABLE_PERCENT // 100 if peak_tokens <= window else None
    return None

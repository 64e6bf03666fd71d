"""The one error that users see."""

from importlib.util import find_spec


class FootprintError(Exception):
    """Bad usage or unreadable input. The message names the file or value, and the cause."""


def require_extra(extra: str, module: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise FootprintError(
            f"{purpose} needs the '{extra}' extra: install agent-footprint[{extra}] "
            f"(in a checkout: pip install '.[{extra}]')"
        )

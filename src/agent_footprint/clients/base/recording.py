"""Any program that reads the SDKs' variables. The known clients refine it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from .upstream import Upstream

ANTHROPIC_HOST = "api.anthropic.com"
# So that one provider's key is never sent to another.
_VARIABLES_BY_HOST = {
    "api.openai.com": ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
    ANTHROPIC_HOST: ("ANTHROPIC_BASE_URL",),
    "generativelanguage.googleapis.com": ("GOOGLE_GEMINI_BASE_URL",),
}


class Recording:
    """How one client is pointed at the proxy: its command line, and the variables that we change."""

    base_url_variables: ClassVar[tuple[str, ...]] = ()  # none: those of the upstream's provider, or else all
    # Why its requests may have missed the HTTPS proxy.
    proxy_hint: ClassVar[str] = (
        "its HTTP library ignores HTTPS_PROXY and HTTP_PROXY (aiohttp and older Node do, and Go does for loopback); "
        "name the endpoint with --upstream URL"
    )

    def __init__(self, argv: Sequence[str], environment: Mapping[str, str]) -> None:
        self.argv = list(argv)
        self.environment = dict(environment)  # as the client will see it, its own settings included
        self.variables: dict[str, str] = {}  # what we change in it

    def keeps_base_url(self, upstream: Upstream) -> bool:
        """Whether it must reach `upstream` by the HTTPS proxy, because a base URL would change what it sends."""
        return False

    def aim(self, url: str, upstream: Upstream) -> None:
        """Makes `url`, which stands for the upstream's origin, the client's endpoint."""
        every = tuple(name for names in _VARIABLES_BY_HOST.values() for name in names)
        for name in self.base_url_variables or _VARIABLES_BY_HOST.get(upstream.host, every):
            path = upstream.base_path(self.environment.get(name), versioned=name.startswith("OPENAI"))
            self.variables[name] = url + path

    def compensation(self, upstream: Upstream) -> dict[str, str]:
        """Variables that undo what a base URL of ours would change in its requests."""
        # It may wrap Claude Code, which may stop deferring tools once its base URL is not Anthropic's.
        needed = upstream.host == ANTHROPIC_HOST and "ENABLE_TOOL_SEARCH" not in self.environment
        return {"ENABLE_TOOL_SEARCH": "true"} if needed else {}

    def command(self, folder: Path) -> list[str]:
        """The command line, once `variables` is complete. `folder` is private, and lasts as long as the client."""
        return self.argv

    def option(self, *names: str) -> list[tuple[int, str]]:
        """Each value of a command-line option, with the index of the argument that holds it."""
        found = []
        for index, argument in enumerate(self.argv):
            name, equals, value = argument.partition("=")
            if argument == "--":
                break
            if name in names and equals:
                found.append((index, value))
            elif name in names and index + 1 < len(self.argv):
                found.append((index + 1, self.argv[index + 1]))
            elif argument[:2] in names and len(argument) > 2:  # as in -cKEY=VALUE
                found.append((index, argument[2:]))
        return found

    def home(self) -> Path:
        return Path(self.environment.get("HOME") or Path.home())

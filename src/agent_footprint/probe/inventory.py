"""The tools of one run: those that the servers declare, and those that the client offers to the model."""

from collections.abc import Sequence

from ..clients.base.launcher import Launcher, Mode
from ..harness.endpoint import IncomingRequest, OfferedTool, ScriptedCall
from ..wire.values import Json
from . import loading
from .names import DeclaredTool, pair
from .transcript import Transcript


class Inventory:
    """Grows with each request of the run."""

    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self.mode: Mode | None = None
        self.declared: dict[DeclaredTool, Json] = {}
        self.offered: dict[str, OfferedTool] = {}  # by full name
        self.paired: dict[DeclaredTool, OfferedTool] = {}
        self.exclusions: dict[tuple[str, str], str] = {}  # the client's own reasons, by server and tool
        self.loading_ids: list[str] = []
        self.is_complete = False  # no search or listing would bring another tool
        self._tried: list[tuple[ScriptedCall, int, int]] = []  # each with how many tools were declared and offered

    @property
    def missing(self) -> list[DeclaredTool]:
        return [key for key in self.declared if key not in self.paired]

    def update(self, incoming: IncomingRequest, transcripts: Sequence[Transcript]) -> None:
        # A tool is measured as it was when the model first saw it. One that was withdrawn before then is no loss.
        seen = {key: tool for key, tool in self.declared.items() if key in self.paired}
        current = {DeclaredTool(one.server, name): tool for one in transcripts for name, tool in one.tools.items()}
        self.declared = current | seen
        for tool in (*incoming.tools, *loading.listed_tools(self._printed(incoming))):
            self.offered.setdefault(tool.full_name, tool)
        if self.missing:
            self.paired = pair(self.declared, self.offered.values()) | self.paired
            self.exclusions |= self._launcher.exclusions(incoming.prompt_text)
        self.mode = self.mode or loading.mode_of(incoming, all_offered=not self.missing)

    def loading_call(self, incoming: IncomingRequest, transcripts: Sequence[Transcript]) -> ScriptedCall | None:
        """A call that may bring missing tools. Loading ends when a round has changed nothing."""
        call = None
        if self.missing and self.mode != "direct":
            call = loading.loading_call(incoming, self.missing, self._printed(incoming))
        if self.missing and call is None and any(one.tools_changed_at for one in transcripts):
            call = loading.LOOK_AGAIN  # this request may be older than the client's new list
        if call is None or (attempt := (call, len(self.declared), len(self.offered))) in self._tried:
            self.is_complete = True
            return None
        self.is_complete = False
        self._tried.append(attempt)
        return call

    def _printed(self, incoming: IncomingRequest) -> list[str]:
        return [output.text for output in incoming.outputs if output.call_id in self.loading_ids]

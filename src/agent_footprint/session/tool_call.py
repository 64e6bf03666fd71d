"""A tool call, as the ledger numbers it and the spans of its outputs refer to it."""

from dataclasses import dataclass

from ..model import Part


@dataclass(slots=True, eq=False)
class ToolCall:
    """One call that the model issued, however many requests hold it."""

    conversation: str  # the one that issued it
    ordinal: int | None  # None stands in for a call that was never seen
    call_id: str | None
    part: Part | None
    outputs_seen: int = 0

    @property
    def tool(self) -> str | None:
        return self.part.tool if self.part else None

    @property
    def server(self) -> str | None:
        return self.part.server if self.part else None

    @property
    def name(self) -> str | None:
        return self.part.name if self.part else None

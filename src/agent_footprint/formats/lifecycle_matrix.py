"""The format of `matrix.json`. It also reads the published matrix, which has no evidence from the wire."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from ..userfiles import read_json, validate

Stage = Literal["resume", "history", "cancel"]
Progress = Literal["protocol_ok", "session_ok", "prompt_ok"]
Status = Literal[
    Progress,
    "resume_ok",
    "cancel_ok",
    "agent_stopped",
    "cancel_not_confirmed",
    "prompt_mismatch",
    "resume_failed",
    "waiting_auth",
    "waiting_input",
    "failed",
    "agent_exited",
    "load_unsupported",
    "not_installed",
    "timeout",
    "upstream_left_open",
]


class AgentInfo(BaseModel):
    """What an agent says about itself in its answer to `initialize`."""

    name: str
    title: str | None = None
    version: str | None = None


class Attempt(BaseModel):
    """One agent process and its one prompt, as seen over ACP."""

    version: Literal[1] = 1
    inference: bool = False  # a real model answered
    tested_at: str
    status: Status
    cause: str | None = None
    reached: Progress | None = None
    assistant_bytes: int = 0
    assistant_sha256: str | None = None
    tool_calls: int = 0
    permission_requests: int = 0
    protocol_version: int | None = None
    agent_info: AgentInfo | None = None
    agent_version: str | None = None  # also for an agent that gives it outside `agent_info`
    capabilities: dict[str, Any] | None = None
    auth_methods: list[str] = Field(default_factory=list)
    session_created: bool = False
    session_modes: list[str] = Field(default_factory=list)
    config_categories: list[str | None] = Field(default_factory=list)
    model_choices: list[str] = Field(default_factory=list)
    selected_model: str | None = None
    selected_mode: str | None = None
    stop_reason: str | None = None
    expected_text_matches: bool | None = None
    output_before_cancel: bool | None = None
    cancel_sent: bool | None = None
    stopped_after_ms: float | None = None  # from the cancel to the stop reason
    process_exited: bool | None = None
    leftover_processes: list[str] = Field(default_factory=list)  # outlived SIGTERM, and were killed


class TextChange(BaseModel):
    """The same place in two requests."""

    before: str
    after: str


class WireEvidence(BaseModel):
    """What the capture shows. A field is null where it does not apply to the stage, or cannot be known."""

    model_requests: int
    proxy_integrity: bool | None = None
    side_requests: int = 0
    side_bytes: int = 0
    side_estimated_tokens: int | None = None
    side_cost_usd: float | None = None  # from a provider's usage, so never with a scripted model
    resumed_bytes: int | None = None  # the whole first request after the restart
    resumed_estimated_tokens: int | None = None
    resumed_reported_tokens: int | None = None
    resumed_cached_tokens: int | None = None
    prefix_survived: bool | None = None
    prefix_change: str | None = None
    prefix_first_change: TextChange | None = None  # a few words of each request
    token_on_wire: bool | None = None
    upstream_closed: bool | None = None
    upstream_closed_after_ms: float | None = None
    bytes_after_cancel: int | None = None


class CellResult(Attempt):
    """One cell. Its own ACP fields are of the first process, but `status` and `cause` are of the whole cell."""

    harness: str
    stage: Stage
    resume: Attempt | None = None
    capture: str | None = None
    wire: WireEvidence | None = None

    @property
    def passed(self) -> bool:
        return self.status in ("resume_ok", "cancel_ok")


class Matrix(BaseModel):
    """The whole file: one result for each agent and stage."""

    version: Literal[1] = 1
    date: str
    client_sdk: str
    endpoint: Literal["scripted", "upstream"] | None = None
    os_egress_containment: bool | None = None
    interrupted: bool = False
    scenarios: dict[str, str]
    stream_boundary: str | None = None
    records: list[CellResult]

    @property
    def passed(self) -> bool:
        return not self.interrupted and all(record.passed for record in self.records)


def is_matrix(data: object) -> bool:
    return isinstance(data, dict) and "records" in data and "client_sdk" in data


def load_matrix(path: Path) -> Matrix:
    return validate(Matrix, read_json(Path(path)), path)

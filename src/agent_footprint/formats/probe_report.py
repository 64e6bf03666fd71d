"""A probe's `report.json`: sizes and counts, never bodies or headers.

It holds every field of the published `token-client-projection-1` format. The fields that we add have defaults, so the
same models read the published report.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from ..errors import FootprintError
from ..phrases import result_part, some_of
from ..userfiles import read_json, validate
from .probe_losses import Loss, LossRule

SCHEMA_VERSION = "token-client-projection-1"
FORMAT_VERSION = 1
REPORT_NAME = "report.json"

Survivor = Literal["text", "structured", "both", "none"]

_KEYWORD_PREFIX = "inputSchema."
_CLAUDE_SEARCH_LIMIT = 64
_UNREADABLE_PARTS = {"audio", "blob"}  # a client that drops these takes them in no other form either


class OutputSizes(BaseModel):
    """A function output as one request holds it."""

    serialized_bytes: int
    marker_hits: int
    error_marker_hits: int
    structured_key_present: bool
    tool: str | None
    call_ordinal: int | None
    new_in_request: bool


class RequestSizes(BaseModel):
    """One model request of a run. Sizes are bytes."""

    bytes: int | None
    input_bytes: int | None
    tools_bytes: int | None
    outputs: list[OutputSizes]
    newly_added_output_bytes: int | None
    previous_response_id: bool
    authorization_present: bool | None
    estimated_input_tokens: int | None = None


class ServerTarget(BaseModel):
    """The scenario's main call as the server answered it."""

    wire_bytes: int
    content_bytes: int
    structured_bytes: int
    assistant_bytes: int | None
    state: str
    equal_json_representations: bool


class Definition(BaseModel):
    """A tool as its server declared it, and as the client showed it to the model. Tokens are estimates."""

    server: str
    tool: str
    declared_bytes: int
    declared_tokens: int
    unreferenced_defs_bytes: int | None = None  # of `declared_bytes`; None in an older report
    projected_name: str | None = None  # None, like the sizes, if the model was never shown the tool
    projected_bytes: int | None = None
    projected_tokens: int | None = None
    deferred: bool = False  # shown only after a search or a listing
    renamed: bool = False  # beyond the client's prefix
    dropped: list[str] = Field(default_factory=list)  # fields and schema keywords that the model never sees
    descriptions_lost: int = 0  # of parameters
    description_cut: bool = False  # the tool's own
    lost_description_bytes: int = 0
    lost_description_tokens: int = 0
    description_cut_bytes: int | None = None  # the share of `lost_description_bytes` that is the tool's own
    parameters_lost: list[str] = Field(default_factory=list)  # by name, at any depth
    projected_json_tokens: int | None = None  # if the provider showed the model the JSON that the client sent

    def losses(self) -> Iterator[Loss]:
        """What the model did not get of a tool that it was shown."""
        server, tool = self.server, self.tool
        if self.parameters_lost:
            yield Loss(rule="dropped_parameters", server=server, tool=tool, detail=some_of(self.parameters_lost))
        own = self.description_cut_bytes
        # An older report has one size for both kinds of description, which tells nothing if both lost some.
        if own is None and not (self.description_cut and self.descriptions_lost):
            own = self.lost_description_bytes if self.description_cut else 0
        if self.description_cut:
            yield Loss(rule="cut_description", server=server, tool=tool, lost_bytes=own)
        if self.descriptions_lost:
            size = None if own is None else self.lost_description_bytes - own
            detail = f"{self.descriptions_lost:,} of them"
            yield Loss(rule="dropped_descriptions", server=server, tool=tool, lost_bytes=size, detail=detail)
        keywords = [name.removeprefix(_KEYWORD_PREFIX) for name in self.dropped if name.startswith(_KEYWORD_PREFIX)]
        if keywords:
            yield Loss(rule="stripped_keywords", server=server, tool=tool, detail=", ".join(keywords), unavoidable=True)
        if fields := [name for name in self.dropped if not name.startswith(_KEYWORD_PREFIX)]:
            yield Loss(rule="dropped_fields", server=server, tool=tool, detail=", ".join(fields), unavoidable=True)


class ServerInstructions(BaseModel):
    """A server's `instructions`, and what the model read of them. A server that has none gets zeros."""

    server: str
    declared_bytes: int
    projected_bytes: int
    projected_tokens: int  # an estimate
    repeated_in_tools: int = 0  # in code mode, the definitions that each hold a copy, and count it as their own


class Catalog(BaseModel):
    """A server's resources or its prompts, and those of them that the model was shown without asking."""

    server: str
    kind: str  # resources or prompts
    declared: int
    declared_bytes: int
    projected: int
    projected_bytes: int
    projected_tokens: int  # an estimate


class Projection(BaseModel):
    """One call: the result that the server sent, and what the next request made of it. Tokens are estimates."""

    server: str
    tool: str
    call_ordinal: int | None
    frame_bytes: int
    content_bytes: int
    structured_bytes: int | None  # None if the result had no `structuredContent`
    is_error: bool
    request_bytes: int
    request_tokens: int | None
    survived: Survivor
    duplicated: bool  # the same payload reached the model twice
    duplicate_bytes: int = 0
    duplicate_tokens: int = 0
    truncated: bool
    json_parses: bool | None  # None if no JSON was sent, or none arrived
    error_flag_reached_model: bool | None  # None unless `is_error`
    images_sent: int
    images_arrived: int  # as images
    base64_text_bytes: int = 0  # of images, audio and blobs that arrived as text
    dropped: list[str] = Field(default_factory=list)  # what is gone altogether, and has no twin that arrived
    dropped_bytes: dict[str, int] | None = None  # of `lost_bytes`, for each of those; None in an older report
    lost_bytes: int  # cut or dropped; a twin of what arrived is no loss
    lost_tokens: int  # of the lost text; lost media is left out
    rejected: bool = False  # the server sent a result, and the client gave the model an error of its own instead

    def losses(self, reason: str | None = None) -> Iterator[Loss]:
        """`reason` is the client's, for a result that it rejected or cut."""
        if self.rejected:
            yield self._loss("rejected_result", lost_bytes=self.lost_bytes, reason=reason)
        elif self.dropped_bytes is None:
            yield from self._losses_with_one_size(reason)
        else:
            yield from self._losses_with_own_sizes(self.dropped_bytes, reason)
        if self.error_flag_reached_model is False:
            yield self._loss("dropped_error_flag", unavoidable=True)

    def _losses_with_own_sizes(self, dropped_bytes: dict[str, int], reason: str | None) -> Iterator[Loss]:
        """A cut is a loss beside the dropped parts, so that what no author can help does not cover for the rest."""
        cut_bytes = self.lost_bytes
        for parts in self._dropped_groups():
            size = sum(dropped_bytes.get(part, 0) for part in parts)
            cut_bytes -= size
            yield self._dropped(parts, size)
        if cut_bytes:
            yield self._loss("cut_result", lost_bytes=cut_bytes, reason=reason)

    def _losses_with_one_size(self, reason: str | None) -> list[Loss]:
        """For an older report, whose one size is known to be a loss's own only if there is no other loss."""
        losses = [self._dropped(parts, None) for parts in self._dropped_groups()]
        # Audio has no tokens, so beside it lost tokens tell of a cut. Beside a dropped text, nothing does.
        is_all_cut = self.lost_bytes > 0 and not losses
        is_cut_too = self.lost_tokens > 0 and all(loss.unavoidable for loss in losses)
        if is_all_cut or is_cut_too:
            losses.append(self._loss("cut_result", reason=reason))
        if len(losses) == 1:
            losses[0].lost_bytes = self.lost_bytes
        return losses

    def _dropped_groups(self) -> list[list[str]]:
        """The dropped parts that the model could have read, and those that it could not. No group is empty."""
        unreadable = [part for part in self.dropped if part in _UNREADABLE_PARTS]
        # A cut that the client marks may take whole parts with it, and these count as cut.
        readable = [] if self.truncated else [part for part in self.dropped if part not in _UNREADABLE_PARTS]
        return [parts for parts in (readable, unreadable) if parts]

    def _dropped(self, parts: list[str], size: int | None) -> Loss:
        detail, unavoidable = " and ".join(map(result_part, parts)), _UNREADABLE_PARTS.issuperset(parts)
        return self._loss("dropped_content", lost_bytes=size, detail=detail, unavoidable=unavoidable)

    def _loss(self, rule: LossRule, **fields: Any) -> Loss:
        return Loss(rule=rule, server=self.server, tool=self.tool, call_ordinal=self.call_ordinal, **fields)


class Row(BaseModel):
    """One run of a client."""

    scenario: str
    repetition: int
    pilot: bool
    client: str = "codex"
    client_version: str | None = None
    mode: str | None = None  # direct, tool-search or code-mode; None if no request offered the tools
    model: str | None = None
    capture: str | None = None  # relative to the report
    passed: bool
    problems: list[str] = Field(default_factory=list)
    exit_code: int | None
    timed_out: bool
    process_cleanup: bool
    server_cleanup: bool
    stdout_bytes: int
    duration_ms: float
    proxy_integrity: bool | None  # of the MCP taps
    capture_integrity: bool | None = None  # of the model exchanges
    os_egress_containment: bool | None = None
    call_schedule_matched: bool
    invalid: bool
    extra_steps: int = 0  # searches and listings that the mode needed
    side_requests: int = 0
    requests: list[RequestSizes]
    target_output: OutputSizes | None
    server_target: ServerTarget | None
    server_representation_counts: list[int]
    client_completed_truncated_json_decoded: bool
    server_completed_capped_turn: bool
    session_closed_observed: bool | None  # None outside the reference study, like the next
    empty_list_observed: bool | None
    definitions: list[Definition] = Field(default_factory=list)
    projections: list[Projection] = Field(default_factory=list)
    instructions: list[ServerInstructions] | None = None  # None if no request was made, and in an older report
    catalogs: list[Catalog] = Field(default_factory=list)
    resource_tool_tokens: int | None = None  # an estimate, of the client's own tools for resources
    losses: list[Loss] = Field(default_factory=list)
    estimated_input_tokens: int | None = None
    estimated_cost_usd: float | None = None
    price_model: str | None = None

    @property
    def variant(self) -> str:
        """The client and its mode, for a person."""
        return f"{self.client} {self.mode}" if self.mode else self.client

    @property
    def predates_losses(self) -> bool:
        """Made by a version of the probe that listed no losses, and measured no instructions or parameters."""
        return bool(self.requests) and self.instructions is None


class Binding(BaseModel):
    """The source that was measured: its commit, and a digest of its files."""

    commit: str | None
    digest: str


class ModelUsage(BaseModel):
    """The estimated input of all runs. No model ran, so no provider reported any."""

    kind: Literal["estimate"] = "estimate"
    estimated_input_tokens: int


class Money(BaseModel):
    """What the input of all runs would cost at list price."""

    kind: Literal["estimate"] = "estimate"
    estimated_input_usd: float
    price_models: list[str]


class Report(BaseModel):
    """The whole file: the verdict, what was measured, and a row for each run."""

    schema_version: str
    format_version: int | None = None  # None in the published report
    harness_status: Literal["PASS", "INCONCLUSIVE"]
    problems: list[str] = Field(default_factory=list)  # those of no single row
    binding: Binding | None
    build_digest: str | None
    node: str | None
    fixture_digest: str
    route: str
    authentication: str
    client_version: str | None  # None with several clients; each row has its own
    started_at: str
    ended_at: str
    source_unchanged: bool | None
    build_unchanged: bool | None
    model_usage: ModelUsage | None
    money: Money | None
    real_cloud_projection: None
    os_egress_containment: bool | None
    metric_semantics: dict[str, str]
    rows: list[Row]

    def distinct_rows(self) -> list[Row]:
        """One row for each client, mode and scenario: the first that passed, or else the first."""
        chosen: dict[tuple[str, str | None, str], Row] = {}
        for row in self.rows:
            key = (row.client, row.mode, row.scenario)
            if key not in chosen or (row.passed and not chosen[key].passed):
                chosen[key] = row
        return list(chosen.values())

    def avoidable_losses(self) -> list[tuple[Row, Loss]]:
        """What `--strict` fails on, in any run. A loss that repetitions share is given once, with its first run."""
        found: dict[tuple[str, str, str, str, str | None, int | None], tuple[Row, Loss]] = {}
        for row in self.rows:
            for loss in row.losses:
                if not loss.unavoidable:
                    key = (row.variant, row.scenario, loss.rule, loss.server, loss.tool, loss.call_ordinal)
                    found.setdefault(key, (row, loss))
        return list(found.values())


def is_report(data: Any) -> bool:
    return isinstance(data, dict) and str(data.get("schema_version")).startswith("token-client-projection-")


def load_report(path: Path) -> Report:
    """The report in `path`, or in the folder `path`."""
    path = path / REPORT_NAME if path.is_dir() else path
    data = read_json(path)
    if not is_report(data):
        raise FootprintError(f"{path}: not a probe report")
    if data["schema_version"] != SCHEMA_VERSION or data.get("format_version") not in (None, FORMAT_VERSION):
        raise FootprintError(f"{path}: a newer report format than this version reads; upgrade agent-footprint")
    report = validate(Report, data, path)
    for row in report.rows:
        row.client_version = row.client_version or report.client_version
        if "losses" not in row.model_fields_set:
            row.losses = list(_losses_in_figures(row))
    return report


def _losses_in_figures(row: Row) -> Iterator[Loss]:
    """For a report that was stored without its losses. It cannot tell why a tool is hidden, or a result gone."""
    shown = [tool for tool in row.definitions if tool.projected_name]
    # Such a probe stopped loading at its first problem, and where Claude Code's first search stops.
    gave_up = not row.passed or (row.client == "claude" and len(shown) == _CLAUDE_SEARCH_LIMIT)
    for tool in row.definitions:
        if tool.projected_name is None and row.requests and (row.mode == "direct" or not gave_up):
            yield Loss(rule="hidden_tool", server=tool.server, tool=tool.tool, lost_bytes=tool.declared_bytes)
        yield from tool.losses()
    for result in row.projections:
        # It also overlooked a short link where these two clients keep it as text.
        if not (row.client in ("claude", "gemini") and result.dropped == ["resource_link"] and not result.truncated):
            yield from result.losses()

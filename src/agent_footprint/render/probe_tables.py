"""A probe's figures, with the clients and modes side by side."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rich.text import Text

from ..escaping import printable
from ..phrases import counted, number
from .console import safe
from .probe_notes import Variant, is_estimate_in_doubt, variant_of

if TYPE_CHECKING:
    from ..formats.probe_report import Catalog, Definition, Projection, Row, ServerInstructions

_UNKNOWN = "-"
_LABEL_WIDTH = 16
_WIDEST_LABEL = 36
_COLUMN_WIDTH = 12  # with a label, seven columns fill 100
_LARGEST_TOOLS = 3
_MOST_COLUMNS_BESIDE_NAMES = 5

Cell = str | Text


@dataclass
class ProbeSection:
    """Lines of figures under one title, with a cell for each client and mode."""

    title: str
    remark: str
    lines: list[tuple[str, list[Cell]]] = field(default_factory=list)

    def add[T](self, label: str, items: Sequence[T | None], cell: Callable[[T], Cell]) -> None:
        self.lines.append((label, [_UNKNOWN if item is None else cell(item) for item in items]))


def figures(rows: Sequence["Row"], width: int) -> Iterator[Text]:
    by_variant = runs_by_variant(rows)
    variants, sections = list(by_variant), sections_of(list(by_variant.values()))
    # A narrow terminal gets the columns in several blocks.
    per_block = max((width - _LABEL_WIDTH) // _COLUMN_WIDTH, 1)
    for start in range(0, len(variants), per_block):
        yield from _block(variants[start : start + per_block], sections, start, width)


def runs_by_variant(rows: Sequence["Row"]) -> dict[Variant, list["Row"]]:
    """The columns. A run that made no request has no figures."""
    by_variant: defaultdict[Variant, list[Row]] = defaultdict(list)
    for row in rows:
        if row.requests:
            by_variant[variant_of(row)].append(row)
    return by_variant


def sections_of(runs: Sequence[Sequence["Row"]]) -> list[ProbeSection]:
    if not runs:
        return []
    firsts = [own[0] for own in runs]  # every scenario of a client has the same definitions
    return [
        *_calls(runs),
        *_main_calls(runs),
        *_definitions(firsts),
        *_instructions(firsts),
        *_catalogs(firsts),
        _first_request(firsts),
    ]


def _block(variants: Sequence[Variant], sections: Sequence[ProbeSection], start: int, width: int) -> Iterator[Text]:
    longest = max(len(label) + 3 for section in sections for label, _ in section.lines)
    label_width = max(min(longest, _WIDEST_LABEL, width - _COLUMN_WIDTH * len(variants)), _LABEL_WIDTH)

    def line(label: str, cells: Iterable[Cell], style: str = "", indent: str = "  ") -> Text:
        text = safe(indent + label, style)
        text.truncate(label_width, overflow="ellipsis", pad=True)
        for cell in cells:
            shown = safe(cell) if isinstance(cell, str) else cell
            text += Text(" " * max(_COLUMN_WIDTH - shown.cell_len, 1)) + shown
        return text

    yield Text()
    headings = [names for names in zip(*variants, strict=True) if any(names)]
    yield from (line("", names, "bold") for names in headings[:-1])
    yield line("The model got", headings[-1], "bold", indent="")
    yield Text("─" * (label_width + _COLUMN_WIDTH * len(variants)), "dim")
    for section in sections:
        yield Text.assemble((printable(section.title), "bold"), (printable(f"  {section.remark}".rstrip()), "dim"))
        yield from (line(label, cells[start : start + len(variants)]) for label, cells in section.lines)


def _calls(runs: Sequence[Sequence["Row"]]) -> Iterator[ProbeSection]:
    several_scenarios = len({row.scenario for own in runs for row in own}) > 1
    shown = [dict(_shown_calls(own, main_only=several_scenarios)) for own in runs]
    several_servers = len({tool.server for own in runs for tool in own[0].definitions}) > 1
    for key in dict.fromkeys(key for own in shown for key in own):
        calls = [own.get(key) for own in shown]
        known = [call for call in calls if call]
        first = known[0]
        sent = _sent(first.frame_bytes, first.content_bytes, first.structured_bytes)
        if first.is_error:
            sent += ", an error"
        section = ProbeSection(f"{first.server}/{first.tool}" if several_servers else first.tool, sent)
        section.add("bytes", calls, lambda call: number(call.request_bytes))
        section.add("~tokens", calls, lambda call: number(call.request_tokens))
        section.add("survived", calls, lambda call: _marked(call.survived, call.survived == "none" or call.duplicated))
        if any(call.lost_bytes for call in known):
            section.add("lost bytes", calls, lambda call: _marked(number(call.lost_bytes), call.lost_bytes > 0))
        if any(call.json_parses is not None and call.truncated for call in known):
            section.add("JSON parses", calls, lambda call: _answer(call.json_parses, "yes", "no"))
        if any(call.is_error for call in known):
            section.add("error flag", calls, lambda call: _answer(call.error_flag_reached_model, "kept", "dropped"))
        if any(call.images_sent for call in known):
            section.add("images", calls, _images)
        yield section


def _shown_calls(rows: Sequence["Row"], main_only: bool) -> Iterator[tuple[tuple[str, str, str, int], "Projection"]]:
    """Each under a key that is the same in every client, even if one of them left a call out."""
    for row in rows:
        earlier = Counter[tuple[str, str]]()
        for call in row.projections:
            earlier[call.server, call.tool] += 1
            if not main_only or (row.target_output and row.target_output.call_ordinal == call.call_ordinal):
                yield (row.scenario, call.server, call.tool, earlier[call.server, call.tool]), call


def _main_calls(runs: Sequence[Sequence["Row"]]) -> Iterator[ProbeSection]:
    """For the published report, which has one client and no projections."""
    if len(runs) != 1:
        return
    for row in runs[0]:
        sent, output = row.server_target, row.target_output
        if sent and output and not row.projections:
            remark = _sent(sent.wire_bytes, sent.content_bytes, sent.structured_bytes)
            yield ProbeSection(output.tool or row.scenario, remark, [("bytes", [number(output.serialized_bytes)])])


def _definitions(rows: Sequence["Row"]) -> Iterator[ProbeSection]:
    servers = list(dict.fromkeys(tool.server for row in rows for tool in row.definitions))
    for server in servers:
        lists = [[tool for tool in row.definitions if tool.server == server] or None for row in rows]
        declared = next(tools for tools in lists if tools)
        remark = f"declared {counted(len(declared), 'tool')} in {sum(tool.declared_bytes for tool in declared):,} B"
        section = ProbeSection(f"{server} definitions" if len(servers) > 1 else "Definitions", remark)
        # A server can declare other tools to a client with other capabilities.
        if len({len(tools) for tools in lists if tools}) > 1:
            section.add("tools", lists, lambda tools: number(len(tools)))
        section.add("sent", lists, lambda tools: "on demand" if any(tool.deferred for tool in tools) else "always")
        section.add("bytes", lists, lambda tools: number(sum(tool.projected_bytes or 0 for tool in tools)))
        section.add("~tokens", lists, lambda tools: number(sum(tool.projected_tokens or 0 for tool in tools)))
        if any(is_estimate_in_doubt(tools or ()) for tools in lists):
            section.add("~as JSON", lists, lambda tools: number(sum(tool.projected_json_tokens or 0 for tool in tools)))
        # Each client's own tokens for the largest tools, if the columns leave room for the tools' names.
        if len(rows) <= _MOST_COLUMNS_BESIDE_NAMES and len(declared) > 1:
            for tool in sorted(declared, key=lambda tool: -(tool.projected_tokens or 0))[:_LARGEST_TOOLS]:
                section.add(f"  {tool.tool}", [_named(tools, tool.tool) for tools in lists], _projected_tokens)
        yield section


def _instructions(rows: Sequence["Row"]) -> Iterator[ProbeSection]:
    by_server = [{text.server: text for text in row.instructions or ()} for row in rows]
    servers = list(dict.fromkeys(server for own in by_server for server in own))
    for server in servers:
        texts = [own.get(server) for own in by_server]
        if not (declared := max(text.declared_bytes for text in texts if text)):
            continue
        title = f"{server} instructions" if len(servers) > 1 else "Instructions"
        section = ProbeSection(title, f"declared {declared:,} B")
        section.add("bytes", texts, _instruction_bytes)
        section.add("~tokens", texts, lambda text: number(text.projected_tokens))
        if any(text and text.repeated_in_tools for text in texts):
            section.add("copies", texts, _copies)
        yield section


def _catalogs(rows: Sequence["Row"]) -> Iterator[ProbeSection]:
    if not any(row.catalogs for row in rows):
        return
    section = ProbeSection("Resources and prompts", "shown unasked, of those that the client listed")
    for kind in ("resources", "prompts"):
        lists = [[catalog for catalog in row.catalogs if catalog.kind == kind] or None for row in rows]
        if any(lists):
            section.add(kind, lists, _shown_of_declared)
        if any(catalog.projected for catalogs in lists for catalog in catalogs or ()):
            section.add("  ~tokens", lists, lambda catalogs: number(sum(each.projected_tokens for each in catalogs)))
    section.add("~their tools", rows, lambda row: number(row.resource_tool_tokens))
    yield section


def _instruction_bytes(text: "ServerInstructions") -> Cell:
    return _marked(number(text.projected_bytes), text.projected_bytes < text.declared_bytes)


def _copies(text: "ServerInstructions") -> Cell:
    if text.repeated_in_tools:
        return number(text.repeated_in_tools)
    return "1" if text.projected_bytes else "0"


def _shown_of_declared(catalogs: Sequence["Catalog"]) -> Cell:
    return f"{sum(each.projected for each in catalogs):,} of {sum(each.declared for each in catalogs):,}"


def _first_request(rows: Sequence["Row"]) -> ProbeSection:
    section = ProbeSection("First request", "with the client's own prompt and tools")
    requests = [row.requests[0] for row in rows]
    section.add("bytes", requests, lambda request: number(request.bytes))
    if any(request.estimated_input_tokens for request in requests):
        section.add("~tokens", requests, lambda request: number(request.estimated_input_tokens))
    return section


def _sent(frame: int, content: int, structured: int | None) -> str:
    sent = f"server sent {frame:,} B: content {content:,}"
    return f"{sent}, structuredContent {structured:,}" if structured else sent


def _named(tools: Sequence["Definition"] | None, name: str) -> "Definition | None":
    return next((tool for tool in tools or () if tool.tool == name), None)


def _projected_tokens(tool: "Definition") -> Cell:
    return number(tool.projected_tokens)


def _images(call: "Projection") -> Cell:
    if call.base64_text_bytes and not call.images_arrived:
        return _marked("as base64", True)
    return _marked(f"{call.images_arrived} of {call.images_sent}", call.images_arrived < call.images_sent)


def _answer(good: bool | None, yes: str, no: str) -> Cell:
    if good is None:
        return _UNKNOWN
    return _marked(yes if good else no, not good)


def _marked(text: str, bad: bool) -> Text:
    return Text(text, "yellow" if bad else "")

"""What a server's author should know first about a probe, in sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..analysis.loss_groups import LossGroup, loss_groups
from ..phrases import number_range, qualified, some_of

if TYPE_CHECKING:
    from ..formats.probe_report import Definition, Projection, Row

Variant = tuple[str, str]  # a client and a mode

_FAILED = "the server answered with an error, whose text is in the run's .mcp.jsonl"
_IN_DOUBT = (
    "the estimate of its definitions is uncertain. It leaves out what the provider is thought not to show, "
    "such as unused $defs; as JSON they are ~{} tokens"
)
_NAMES_SHOWN = 3
_FRAME_TOKENS = 100  # more than the JSON around a definition takes
_DOUBT_TOKENS = 2000
_FAILURE, _BREAKAGE, _WASTE, _REMARK = range(4)  # the order in which notes are shown


@dataclass(frozen=True)
class _Note:
    rank: int
    sentence: str  # `{}` stands for the size, which may differ by client
    size: int = 0
    subject: str = ""


def variant_of(row: "Row") -> Variant:
    return row.client, row.mode or ""


def loss_lines(rows: Sequence["Row"], *, unavoidable: bool, every_name: bool = False) -> list[str]:
    """Each names its tools, its rule and its clients."""
    variants = _variants(rows)
    several_servers = len({each.server for row in rows for each in row.definitions}) > 1
    groups = [group for group in loss_groups(rows) if group.first.unavoidable == unavoidable]
    lines = []
    for group in groups:
        subject = some_of(group.tools, len(group.tools) if every_name else _NAMES_SHOWN)
        if several_servers or not subject:
            subject = qualified(group.first.server, subject)
        if group.first.rule != "dropped_fields":
            lines.append(group.sentence(subject, _where([variant_of(row) for row in group.rows], variants)))
    # Nearly every tool loses the same fields in every client, so that gets one line.
    if fields := [found for group in groups if group.first.rule == "dropped_fields" for found in group.found]:
        group = LossGroup(fields)
        lines.append(group.sentence(some_of(group.tools, 1), _where(list(map(variant_of, group.rows)), variants)))
    return lines


def highlights(rows: Sequence["Row"]) -> list[str]:
    """One line for each thing that is no loss and still worth knowing, with the clients that it holds for."""
    found: defaultdict[tuple[int, str, str], dict[Variant, int]] = defaultdict(dict)
    for row in rows:
        of_calls = [note for call in row.projections for note in _of_call(call)]
        is_study = row.empty_list_observed is not None
        if not is_study:  # which asks for its error
            of_calls += [_Note(_FAILURE, _FAILED, subject=call.tool) for call in row.projections if call.is_error]
        for note in (*of_calls, *_of_duplicates(row.projections), *_of_tools(row.definitions)):
            sizes = found[note.rank, note.subject, note.sentence]
            sizes[variant_of(row)] = max(note.size, sizes.get(variant_of(row), 0))
    variants = _variants(rows)
    ranked = sorted(found.items(), key=lambda item: (item[0][0], -max(item[1].values())))
    return [
        f"{subject}: {sentence.format(number_range(sizes.values()))} ({_where(list(sizes), variants)})"
        for (_, subject, sentence), sizes in ranked
    ]


def _of_call(call: "Projection") -> Iterator[_Note]:
    if call.json_parses is False:
        yield _Note(_BREAKAGE, "what is left of its JSON does not parse", subject=call.tool)
    if call.base64_text_bytes:
        yield _Note(_WASTE, "{} B of base64 arrive as text", call.base64_text_bytes, call.tool)


def _of_duplicates(calls: Sequence["Projection"]) -> Iterator[_Note]:
    """One note for them all, since a server mostly answers every call in the same way."""
    if twice := sorted((call for call in calls if call.duplicated), key=lambda call: -call.duplicate_tokens):
        tokens = sum(call.duplicate_tokens for call in twice)
        yield _Note(_WASTE, "the payload arrives twice, ~{} tokens too many", tokens, _names(twice))


def _of_tools(tools: Sequence["Definition"]) -> Iterator[_Note]:
    for server in dict.fromkeys(tool.server for tool in tools):
        own = [tool for tool in tools if tool.server == server]
        if is_estimate_in_doubt(own):
            yield _Note(_WASTE, _IN_DOUBT, sum(tool.projected_json_tokens or 0 for tool in own), server)
    if renamed := [tool for tool in tools if tool.renamed]:
        example = (renamed[0].projected_name or "").rpartition("__")[2].replace("{", "{{").replace("}", "}}")
        yield _Note(_REMARK, f"renamed, as in {example}", subject=_names(renamed, 1))


def is_estimate_in_doubt(tools: Sequence["Definition"]) -> bool:
    """Whether the provider is taken to leave so much out of the definitions that a wrong guess would matter."""
    doubtful = 0
    for tool in tools:
        shown = tool.projected_tokens or 0
        left_out = (tool.projected_json_tokens or 0) - shown
        if left_out > shown + _FRAME_TOKENS:
            doubtful += left_out
    return doubtful > _DOUBT_TOKENS


def _names(tools: Sequence["Definition | Projection"], shown: int = _NAMES_SHOWN) -> str:
    return some_of((tool.tool for tool in tools), shown)


def _variants(rows: Sequence["Row"]) -> list[Variant]:
    return list(dict.fromkeys(variant_of(row) for row in rows if row.requests))


def _where(some: Sequence[Variant], variants: Sequence[Variant]) -> str:
    """The words for `some` of the probe's `variants`, with no mode for all of a client's."""
    places = []
    for client in dict.fromkeys(client for client, _ in some):
        modes = [mode for name, mode in some if name == client]
        is_all = len(modes) >= sum(name == client for name, _ in variants)
        places.append(client if is_all else f"{client} {' and '.join(modes)}")
    return ", ".join(places)

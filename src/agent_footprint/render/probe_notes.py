"""What a server's author should know first about a probe, in sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..phrases import result_part

if TYPE_CHECKING:
    from ..formats.probe_report import Definition, Projection, Row

Variant = tuple[str, str]  # a client and a mode

_FAILED = "the server answered with an error, whose text is in the run's .mcp.jsonl"
_NAMES_SHOWN = 3


@dataclass(frozen=True)
class _Note:
    rank: int  # what is lost comes before what is wasted
    sentence: str  # `{}` stands for the size, which may differ by client
    size: int = 0
    subject: str = ""


def variant_of(row: "Row") -> Variant:
    return row.client, row.mode or ""


def highlights(rows: Sequence["Row"]) -> list[str]:
    """One line for each finding, naming the clients and modes that it holds for."""
    found: defaultdict[tuple[int, str, str], dict[Variant, int]] = defaultdict(dict)
    for row in rows:
        of_calls = [note for call in row.projections for note in _of_call(call)]
        if row.empty_list_observed is None:  # the reference study asks for its error
            of_calls += [_Note(0, _FAILED, subject=call.tool) for call in row.projections if call.is_error]
        for note in (*of_calls, *_of_duplicates(row.projections), *_of_tools(row.definitions)):
            sizes = found[note.rank, note.subject, note.sentence]
            sizes[variant_of(row)] = max(note.size, sizes.get(variant_of(row), 0))
    variants = list(dict.fromkeys(variant_of(row) for row in rows if row.requests))
    ranked = sorted(found.items(), key=lambda item: (item[0][0], -max(item[1].values())))
    return [
        f"{subject}: {sentence.format(_span(list(sizes.values())))}{_where(list(sizes), variants)}"
        for (_, subject, sentence), sizes in ranked
    ]


def _of_call(call: "Projection") -> Iterator[_Note]:
    if call.truncated:
        yield _Note(0, "the result is cut, and {} B are lost", call.lost_bytes, call.tool)
    else:
        for kind in call.dropped:
            yield _Note(0, f"{result_part(kind)} is dropped", call.lost_bytes, call.tool)
        if call.lost_bytes and not call.dropped:
            yield _Note(0, "{} B of the result are lost", call.lost_bytes, call.tool)
    if call.json_parses is False:
        yield _Note(1, "what is left of its JSON does not parse", subject=call.tool)
    if call.error_flag_reached_model is False:
        yield _Note(1, "the error flag is dropped, so only the words tell of the failure", subject=call.tool)
    if call.base64_text_bytes:
        yield _Note(2, "{} B of base64 arrive as text", call.base64_text_bytes, call.tool)


def _of_duplicates(calls: Sequence["Projection"]) -> Iterator[_Note]:
    """One note for them all, since a server mostly answers every call in the same way."""
    if twice := sorted((call for call in calls if call.duplicated), key=lambda call: -call.duplicate_tokens):
        tokens = sum(call.duplicate_tokens for call in twice)
        yield _Note(2, "the payload arrives twice, ~{} tokens too many", tokens, _names(twice))


def _of_tools(tools: Sequence["Definition"]) -> Iterator[_Note]:
    if hidden := [tool for tool in tools if tool.projected_name is None]:
        yield _Note(0, "never shown to the model", subject=_names(hidden))
    if bare := [tool for tool in tools if tool.descriptions_lost]:
        yield _Note(1, "parameter descriptions are dropped ({})", sum(t.descriptions_lost for t in bare), _names(bare))
    if cut := [tool for tool in tools if tool.description_cut]:
        yield _Note(1, "the description is cut", subject=_names(cut))
    if renamed := [tool for tool in tools if tool.renamed]:
        example = (renamed[0].projected_name or "").rpartition("__")[2].replace("{", "{{").replace("}", "}}")
        yield _Note(3, f"renamed, as in {example}", subject=_names(renamed, 1))


def _names(tools: Sequence["Definition | Projection"], shown: int = _NAMES_SHOWN) -> str:
    names = list(dict.fromkeys(tool.tool for tool in tools))
    listed = ", ".join(names[:shown])
    return f"{listed} and {len(names) - shown} more" if len(names) > shown else listed


def _span(sizes: Sequence[int]) -> str:
    low, high = min(sizes), max(sizes)
    return f"{low:,} to {high:,}" if high > low else f"{low:,}"


def _where(some: Sequence[Variant], variants: Sequence[Variant]) -> str:
    """The words for `some` of the probe's `variants`: none for all of them, and no mode for all of a client's."""
    if set(some) >= set(variants):
        return ""
    places = []
    for client in dict.fromkeys(client for client, _ in some):
        modes = [mode for name, mode in some if name == client]
        if len(modes) == sum(name == client for name, _ in variants):
            places.append(client)
        elif any(name != client for name, _ in variants):
            places.append(f"{client} {' and '.join(modes)}")
        else:
            places.append(" and ".join(modes))
    return f" ({', '.join(places)})"

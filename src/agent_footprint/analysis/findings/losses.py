"""What a probe shows never reached the model. Nothing was spent on it, so no tokens are at stake."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ...phrases import counted, qualified, result_part
from .finding import Finding

if TYPE_CHECKING:
    from ...formats.probe_report import Definition, Projection, Report

_Loss = tuple[str, str, str]  # the kind of finding, what happened, and the remedy


def losses(probes: Iterable["Report"]) -> list[Finding]:
    seen_in: defaultdict[tuple[str, str, _Loss], dict[str, None]] = defaultdict(dict)
    for row in (row for report in probes for row in report.distinct_rows()):
        found = [(each.server, each.tool, loss) for each in row.projections for loss in _of_result(each)]
        found += [(each.server, each.tool, loss) for each in row.definitions for loss in _of_definition(each)]
        for key in found:
            seen_in[key][row.variant] = None
    return [
        Finding(kind, tool, f"{qualified(server, tool)} {what} in {', '.join(where)}.", remedy=remedy, server=server)
        for (server, tool, (kind, what, remedy)), where in seen_in.items()
    ]


def _of_result(result: "Projection") -> Iterator[_Loss]:
    if dropped := [result_part(kind) for kind in result.dropped if kind != "image"]:
        remedy = "Put all that the model needs in both `content` and `structuredContent`, or send only `content`."
        yield "dropped_representation", f"loses {' and '.join(dropped)}", remedy
    if result.images_arrived < result.images_sent:
        remedy = "Send an image without `structuredContent`, and have a script pass it on as an image."
        yield "dropped_image", f"has {counted(result.images_sent - result.images_arrived, 'image')} not shown", remedy
    if result.error_flag_reached_model is False:
        yield "dropped_error_flag", "loses `isError`", "Say in the result itself that the call failed."


def _of_definition(definition: "Definition") -> Iterator[_Loss]:
    if definition.descriptions_lost:
        remedy = "Shorten the schema, or move the text to the tool's own description."
        yield "dropped_description", f"loses {counted(definition.descriptions_lost, 'parameter description')}", remedy
    if definition.description_cut:
        yield "dropped_description", "has its description cut", "Shorten it, and say what matters first."

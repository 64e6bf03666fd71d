"""What a probe shows never reached the model. Nothing was spent on it, so no tokens are at stake."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from ...phrases import qualified, result_part, some_of
from .finding import Finding

if TYPE_CHECKING:
    from ...formats.probe_losses import Loss
    from ...formats.probe_report import Report

# By rule, the kind of finding and its remedy. A cut result is found in the capture, as `truncated_output`.
_FINDINGS = {
    "dropped_server": ("dropped_server", "Make the server start, and every definition valid by the protocol's schema."),
    "unlisted_tool": ("unlisted_tool", "List every tool from the start, on one page."),
    "collided_tool": ("collided_tool", "Use short names that differ in more than their punctuation."),
    "hidden_tool": ("hidden_tool", "Change the definition so that the client accepts it."),
    "rejected_result": ("rejected_result", "Return what the `outputSchema` says, and JSON only as an object."),
    "cut_instructions": ("cut_instructions", "Shorten them, and say what matters first."),
    "cut_description": ("dropped_description", "Shorten it, and say what matters first."),
    "dropped_parameters": ("dropped_parameters", "Make the schema smaller or flatter, or split the tool."),
    "dropped_descriptions": (
        "dropped_description",
        "Shorten the schema and describe each property directly, or move the text to the tool's own description.",
    ),
    "dropped_error_flag": ("dropped_error_flag", "Say in the result itself that the call failed."),
    "stripped_keywords": ("stripped_keywords", "Repeat a limit or a default that matters in the description."),
}
_BOTH_REPRESENTATIONS = "Put all that the model needs in both `content` and `structuredContent`."
_BY_DROPPED_PART = {
    "image": ("dropped_image", "Send an image without `structuredContent`."),
    "text": ("dropped_representation", _BOTH_REPRESENTATIONS),
    "structured": ("dropped_representation", _BOTH_REPRESENTATIONS),
    "resource_link": ("dropped_representation", "Give the link's URI in the text too."),
    "audio": ("dropped_representation", "Say in the text what the model needs to know of the audio."),
    "resource": ("dropped_representation", "Say in the text what the model needs to know of the resource."),
}


def losses(probes: Iterable["Report"]) -> Iterator[Finding]:
    rows = [row for report in probes for row in report.distinct_rows()]
    if not rows:
        return
    from ..loss_groups import loss_groups  # it brings pydantic, which a report on logs does without

    for group in loss_groups(rows):
        server, tools = group.first.server, group.tools
        where = ", ".join(row.variant for row in group.rows)
        message = group.sentence(qualified(server, some_of(tools)), f"in {where}")
        for kind, remedy in _advice(group.first).items():
            yield Finding(kind, tools[0] if len(tools) == 1 else server, f"{message}.", remedy=remedy, server=server)


def _advice(loss: "Loss") -> dict[str, str]:
    """The remedy, by kind of finding."""
    if loss.rule == "dropped_content":
        dropped = (loss.detail or "").split(" and ")
        return dict(advice for part, advice in _BY_DROPPED_PART.items() if result_part(part) in dropped)
    return dict([_FINDINGS[loss.rule]]) if loss.rule in _FINDINGS else {}

"""Captures and probe reports as one list of figures, which is all that diffs and budgets need."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from ..errors import FootprintError
from ..formats.budget_file import Scope
from ..model import UNSEEN
from ..phrases import qualified
from ..wire.values import total
from .checks import unpriced_models
from .summary import known_sum, rows

if TYPE_CHECKING:
    from ..formats.probe_report import Row
    from .profile import Profile


class Figure(NamedTuple):
    """One measured value, with what it was measured on."""

    scope: Scope
    metric: str
    value: float | None
    where: str = ""  # the call, request or conversation, for a person
    server: str | None = None
    name: str | None = None  # of the tool or the category
    variant: str | None = None  # a probe's client and mode

    @property
    def subject(self) -> str:
        return qualified(self.server, self.name) if self.server or self.name else self.scope


_REQUEST_METRICS = ("bytes", "tools_bytes", "estimated_input_tokens", "reported_input_tokens", "cost_usd")
_CONVERSATION_SUMS = ("estimated_input_tokens", "reported_input_tokens", "cost_usd")
_TOOL_METRICS = ("definition_bytes", "definition_tokens", "calls", "carried_tokens")
PER_CALL = ("output_bytes", "output_tokens")


def figures(profile: "Profile", *, from_probes: bool = True, with_captures: bool = True) -> list[Figure]:
    """A probe's own figures name the MCP tool even where the wire shows only a script, so they come first."""
    if profile.probes and from_probes:
        context = profile.context if with_captures else profile.context.head(0)
        probed = [row for report in profile.probes for row in report.distinct_rows()]
        with_servers = {row.variant for row in probed if row.definitions}
        found = _merged([figure for row in probed for figure in _of_probe(row, context, row.variant in with_servers)])
    else:
        found = [*_of_tools(profile), *_of_requests(profile)]
    return found + _of_servers(found)


def _of_tools(profile: "Profile") -> Iterator[Figure]:
    cut: Counter[tuple[Any, Any]] = Counter()
    for call in rows(profile.calls):
        if call["serialized_bytes"] is not None:
            where, tool = f"call {call['call_ordinal']} of {call['conversation']}", (call["server"], call["tool"])
            yield Figure("tool", "output_bytes", call["serialized_bytes"], where, *tool)
            yield Figure("tool", "output_tokens", call["tokens"], where, *tool)
            cut[tool] += call["truncated"]
    for row in rows(profile.tools):
        tool = (row["server"], row["tool"])
        yield from (Figure("tool", metric, row[metric], "", *tool) for metric in _TOOL_METRICS)
        yield Figure("tool", "truncated_outputs", cut[tool], "", *tool)


def _of_requests(profile: "Profile") -> Iterator[Figure]:
    for request in rows(profile.requests[["conversation", "request_ordinal", *_REQUEST_METRICS]]):
        where = f"request {request['request_ordinal']} of {request['conversation']}"
        yield from (Figure("request", metric, request[metric], where) for metric in _REQUEST_METRICS)
    lacks_a_price = bool(unpriced_models(profile))
    for conversation, group in profile.requests.groupby("conversation", sort=False):
        breaks = int((group["cache_break"].dropna() != "compaction").sum())
        values = {"requests": len(group), "cache_breaks": breaks} | {m: known_sum(group[m]) for m in _CONVERSATION_SUMS}
        if lacks_a_price:  # a sum of these costs would be too low, and pass for a saving
            values["cost_usd"] = None
        yield from (Figure("conversation", metric, value, str(conversation)) for metric, value in values.items())
    categories = profile.categories
    for row in rows(categories[categories["category"] != UNSEEN]):  # which has neither bytes nor an estimate
        yield from (Figure("category", metric, row[metric], name=row["category"]) for metric in ("bytes", "tokens"))


def _of_probe(row: "Row", context: pd.DataFrame, names_servers: bool) -> Iterator[Figure]:
    for figure in (
        *_of_probed_tools(row, names_servers),
        *_of_probed_requests(row),
        *_of_probed_categories(row, context),
    ):
        yield figure._replace(variant=row.variant)


def _of_probed_tools(row: "Row", names_servers: bool) -> Iterator[Figure]:
    for definition in row.definitions:
        tool = (definition.server, definition.tool)
        yield Figure("tool", "declared_bytes", definition.declared_bytes, "", *tool)
        yield Figure("tool", "definition_bytes", definition.projected_bytes, "", *tool)
        yield Figure("tool", "definition_tokens", definition.projected_tokens, "", *tool)
    for text in row.instructions or ():
        yield Figure("server", "instruction_bytes", text.projected_bytes, server=text.server)
        yield Figure("server", "instruction_tokens", text.projected_tokens, server=text.server)
    results: list[tuple[str | None, str | None, int | None, int, int | None, bool | None]] = [
        (each.server, each.tool, each.call_ordinal, each.request_bytes, each.request_tokens, each.truncated)
        for each in row.projections
    ]
    # The published report has only what the requests held. In any other, an output that no server sent is that of a
    # search or a listing, with which the probe loaded the definitions.
    if not (row.projections or names_servers):
        outputs = (output for request in row.requests for output in request.outputs if output.new_in_request)
        results = [(None, each.tool, each.call_ordinal, each.serialized_bytes, None, None) for each in outputs]
    for server, name, ordinal, size, tokens, truncated in results:
        where = f"call {ordinal} of scenario {row.scenario}"
        values = {"output_bytes": size, "output_tokens": tokens, "calls": 1, "truncated_outputs": truncated}
        for metric, value in values.items():
            yield Figure(
                "tool", metric, None if value is None else int(value), where if metric in PER_CALL else "", server, name
            )


def _of_probed_requests(row: "Row") -> Iterator[Figure]:
    for ordinal, request in enumerate(row.requests, 1):
        for metric in ("bytes", "tools_bytes", "estimated_input_tokens"):
            yield Figure("request", metric, getattr(request, metric), f"request {ordinal} of scenario {row.scenario}")
    yield Figure("conversation", "requests", len(row.requests), f"scenario {row.scenario}")
    yield Figure("conversation", "estimated_input_tokens", row.estimated_input_tokens, f"scenario {row.scenario}")


def _of_probed_categories(row: "Row", context: pd.DataFrame) -> Iterator[Figure]:
    """From the row's capture where it was kept; the report alone has two categories, in bytes."""
    context = context[context["capture"].str.endswith(f"/{row.capture}") | (context["capture"] == row.capture)]
    context = context[context["category"] != UNSEEN]
    if row.capture and len(context):
        for name, group in context.groupby("category", sort=False):
            yield from (Figure("category", m, known_sum(group[m]), name=str(name)) for m in ("bytes", "tokens"))
        return
    sizes = {
        "tool_definitions": total(*(request.tools_bytes for request in row.requests)),
        "tool_outputs": sum(output.serialized_bytes for request in row.requests for output in request.outputs),
    }
    yield from (Figure("category", "bytes", size, name=name) for name, size in sizes.items())


def _merged(found: list[Figure]) -> list[Figure]:
    """One figure where several scenarios give one: a definition is the same in each, and counts add up."""
    merged: dict[Figure, float | None] = {}
    for figure in found:
        key = figure._replace(value=None)
        known = [value for value in (merged.get(key), figure.value) if value is not None]
        adds_up = not figure.where and not figure.metric.startswith(("declared", "definition", "instruction"))
        merged[key] = (sum(known) if adds_up else max(known)) if known else None
    return [key._replace(value=value) for key, value in merged.items()]


def _of_servers(found: list[Figure]) -> list[Figure]:
    """A server's figure is the sum over its tools; a figure of one call stays that call's."""
    per_call, sums = [], dict[Figure, float | None]()
    for figure in found:
        if figure.scope != "tool" or not figure.server:
            continue
        if figure.metric in PER_CALL:
            per_call.append(figure._replace(scope="server", name=None, where=f"{figure.name}, {figure.where}"))
        else:
            key = figure._replace(scope="server", name=None, value=None)
            sums[key] = total(sums.get(key), figure.value)
    return per_call + [key._replace(value=value) for key, value in sums.items()]


def variants_run(profile: "Profile") -> list[str]:
    """The clients and modes of the probes that got as far as a request."""
    return list(dict.fromkeys(row.variant for report in profile.probes for row in report.rows if row.requests))


def comparable(first: "Profile", second: "Profile") -> tuple[list[Figure], list[Figure]]:
    """Figures of the same kind: a probe that is set beside a plain capture is read from its captures."""
    from_probes = bool(first.probes and second.probes)
    with_captures = bool(first.extracts and second.extracts)
    if not (from_probes or with_captures):
        raise FootprintError("a probe report without its captures can be compared only with another probe report")
    before, after = (
        figures(profile, from_probes=from_probes, with_captures=with_captures) for profile in (first, second)
    )
    return before, after

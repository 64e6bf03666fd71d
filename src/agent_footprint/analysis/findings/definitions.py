"""Findings about tools that were offered and never called."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...clients.base.remedies import Feature
from ...clients.remedies import remedies_for
from ...model import Part
from ...phrases import counted, largest_named
from ..offers import Offer
from ..whatif.costs import Saving
from .claims import Claims
from .finding import Finding, tool_rows
from .usage import FEW_TURNS

MIN_TOOL_TOKENS = 1000  # nearly every server has a few small idle tools
MIN_SERVER_TOKENS = 200  # in one request; the names of a few deferred tools are not worth a server


def unused_features(claims: Claims) -> Iterator[Finding]:
    """One finding for each client, so that one setting switches all of them off."""
    use, offers = claims.use, claims.table.definitions
    idle: defaultdict[str | None, dict[Feature, Offer]] = defaultdict(dict)
    for (client, feature), whole in claims.offers.features.items():
        if not use.built_in[client].isdisjoint((*feature.tools, *feature.needed_by)):
            continue
        offer = _where_known(claims, whole)
        rows = np.array(offer.definitions, np.int64)
        is_wanted = any(offers.spans[row].part.deferred for row in offer.definitions)
        if not is_wanted and use.turns(offers, rows) >= FEW_TURNS and _carried(claims, offer) >= claims.threshold:
            idle[client][feature] = offer
    for client, features in idle.items():
        offer = Offer(
            [row for each in features.values() for row in each.definitions],
            [row for each in features.values() for row in each.sections],
        )
        parts, sizes = _tools(claims, offer.definitions)
        remedy = remedies_for(client).without_features(list(features), sorted(sizes))
        if remedy is None or not use.is_enough(offers, np.array(offer.definitions), _carried(claims, offer)):
            continue
        where, caution = use.evidence(offers, np.array(offer.definitions))
        message = f"{counted(len(sizes), 'optional built-in tool')} went uncalled {where}: {largest_named(sizes)}."
        subject = str(client) if len(sizes) > 1 else str(*sizes)
        rows_of_tools = tool_rows([(part.server, part.tool) for part in parts])
        yield Finding(
            "unused_built_in", subject, message + caution, _take(claims, offer), remedy=remedy, rows=rows_of_tools
        )


def unused_servers(claims: Claims) -> Iterator[Finding]:
    use = claims.use
    for (client, server), whole in claims.offers.servers.items():
        if server in use.servers or not whole.has_tools or use.reads_resources(client):
            continue
        offer = _where_known(claims, whole)
        spans, rows = claims.table.definitions, np.array(offer.definitions, np.int64)
        if not offer.definitions:
            spans, rows = claims.sections.spans, np.array(offer.sections, np.int64)
        carried = _carried(claims, offer)
        least = max(claims.threshold, MIN_SERVER_TOKENS * use.turns(spans, rows))
        if carried < least or not use.is_enough(spans, rows, carried):
            continue
        parts = [part for part in _tools(claims, offer.definitions)[0] if part.server == server]
        keys = {claims.sections.key_of(row) for row in offer.sections}
        declared = sorted(name for kind, name in keys if kind == "mcp" and name)
        remedy = remedies_for(client).without_server(server, parts, declared)
        if remedy is None:
            continue
        where, caution = use.evidence(spans, rows)
        what = counted(len(parts), "tool") if parts else "the names of its deferred tools"
        if declared:
            what += " and its instructions"
        message = f"Server {server} ({what}) was offered {where}, and never called.{caution}"
        counted_rows = tool_rows([(server, part.tool) for part in parts])
        if not parts:
            counted_rows = claims.instruction_rows(offer.sections)
        yield Finding(
            "unused_server", server, message, _take(claims, offer), remedy=remedy, server=server, rows=counted_rows
        )


def unused_tools(claims: Claims) -> Iterator[Finding]:
    """Those of a server that is in use, and an application's own."""
    use, offers = claims.use, claims.table.definitions
    for (client, server), rows_by_tool in _idle_tools(claims).items():
        known = (use.known(offers, rows) for rows in rows_by_tool.values())
        offer = Offer([row for rows in known if use.turns(offers, rows) >= FEW_TURNS for row in rows.tolist()])
        carried, all_rows = _carried(claims, offer), np.array(offer.definitions, np.int64)
        if carried < max(claims.threshold, MIN_TOOL_TOKENS) or not use.is_enough(offers, all_rows, carried):
            continue
        parts, sizes = _tools(claims, offer.definitions)
        remedy = remedies_for(client).without_tools(parts)
        if remedy is None:
            continue
        where, caution = use.evidence(offers, all_rows)
        owner = server or "the application"
        message = f"{counted(len(sizes), 'tool')} of {owner} went uncalled {where}: {largest_named(sizes)}.{caution}"
        subject = server if server and len(sizes) > 1 else max(sizes, key=lambda tool: sizes[tool])
        rows = tool_rows([(server, tool) for tool in sizes])
        yield Finding("unused_tool", subject, message, _take(claims, offer), remedy=remedy, server=server, rows=rows)


def _idle_tools(claims: Claims) -> dict[tuple[str | None, str | None], dict[str, list[int]]]:
    """By client and server, the rows of each tool."""
    use, offers = claims.use, claims.table.definitions
    own = [(span.part, each) for span, each in zip(offers.spans, offers.conversations, strict=True)]
    idle: defaultdict[tuple[str | None, str | None], dict[str, list[int]]] = defaultdict(dict)
    for row, (part, conversation) in enumerate(own):
        if part.tool is None or (part.server, part.tool) in use.tools or not claims.definitions.tokens[row]:
            continue
        if use.is_users_definition(part, conversation):
            idle[claims.client_of[conversation], part.server].setdefault(part.tool, []).append(row)
    return idle


def _where_known(claims: Claims, offer: Offer) -> Offer:
    return Offer(
        claims.use.known(claims.table.definitions, offer.definitions).tolist(),
        claims.use.known(claims.sections.spans, offer.sections).tolist(),
    )


def _tools(claims: Claims, rows: list[int]) -> tuple[list[Part], dict[str, int]]:
    """The latest definition of each tool in those rows, and its tokens by its name."""
    spans = (claims.table.definitions.spans[row] for row in rows)
    latest = {(span.part.server, span.part.tool): span for span in spans if span.part.tool}.values()
    return [span.part for span in latest], {str(span.part.tool): span.measure.tokens for span in latest}


def _carried(claims: Claims, offer: Offer) -> int:
    definitions, sections = (np.array(rows, np.int64) for rows in (offer.definitions, offer.sections))
    return claims.definitions.carried(definitions) + claims.instructions.carried(sections)


def _take(claims: Claims, offer: Offer) -> Saving:
    """Definitions and instructions together, in one replay."""
    numbers, tokens = [], []
    for account, rows in ((claims.definitions, offer.definitions), (claims.instructions, offer.sections)):
        numbers.append(account.spans.number[rows])
        tokens.append(account.tokens[rows])
        account.tokens[rows] = 0
    return claims.take_spans(np.concatenate(numbers), np.concatenate(tokens))

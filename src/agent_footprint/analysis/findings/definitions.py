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
from .usage import Disuse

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
        is_wanted = any(offers.spans[row].part.deferred for row in offer.definitions)
        if not is_wanted and _carried(claims, offer) >= claims.threshold:
            idle[client][feature] = offer
    for client, by_feature in idle.items():
        features, offer, evidence = _long_unused(claims, by_feature)
        if evidence is None:
            continue
        parts, sizes = _tools(claims, offer.definitions)
        remedy = remedies_for(client).without_features(features, sorted(sizes))
        if remedy is None:
            continue
        where, caution, basis = evidence
        message = f"{counted(len(sizes), 'optional built-in tool')} went uncalled {where}: {largest_named(sizes)}."
        subject = str(client) if len(sizes) > 1 else next(iter(sizes))
        rows = tool_rows([(part.server, part.tool) for part in parts])
        saving = _take(claims, offer)
        yield Finding("unused_built_in", subject, message + caution, saving, remedy=remedy, basis=basis, rows=rows)


def unused_servers(claims: Claims) -> Iterator[Finding]:
    use = claims.use
    for (client, server), whole in claims.offers.servers.items():
        if server in use.servers or not whole.has_tools or use.reads_resources(client):
            continue
        offer = _where_known(claims, whole)
        spans, rows, all_rows = claims.table.definitions, np.array(offer.definitions, np.int64), whole.definitions
        if not offer.definitions:
            spans, rows, all_rows = claims.sections.spans, np.array(offer.sections, np.int64), whole.sections
        carried, turns = _carried(claims, offer), use.turns(spans, rows)
        if carried < max(claims.threshold, MIN_SERVER_TOKENS * turns) or turns < use.turns_needed(carried):
            continue
        parts = [part for part in _tools(claims, offer.definitions)[0] if part.server == server]
        keys = {claims.sections.key_of(row) for row in offer.sections}
        declared = sorted(name for kind, name in keys if kind == "mcp" and name)
        remedy = remedies_for(client).without_server(server, parts, declared)
        if remedy is None:
            continue
        where, caution, basis = use.evidence(spans, [rows])
        if others := spans.count_any(np.array(all_rows, np.int64), claims.table.timeline.readable) - turns:
            where += f" (and in {others:,} more, not counted as evidence)"
        what = counted(len(parts), "tool") if parts else "the names of its deferred tools"
        if len({spans.conversations[row] for row in rows.tolist()}) > 1 and len(parts) > 1:
            what += " in all"  # the server may have changed between them
        if declared:
            what += " and its instructions"
        message = f"Server {server} ({what}) was offered {where}, and never called.{caution}"
        counted_rows = tool_rows([(server, part.tool) for part in parts])
        if not parts:
            counted_rows = claims.instruction_rows(offer.sections)
        saving = _take(claims, offer)
        yield Finding(
            "unused_server", server, message, saving, remedy=remedy, basis=basis, server=server, rows=counted_rows
        )


def unused_tools(claims: Claims) -> Iterator[Finding]:
    """Those of a server that is in use, and an application's own."""
    use, offers = claims.use, claims.table.definitions
    for (client, server), rows_by_tool in _idle_tools(claims).items():
        by_tool = {tool: Offer(use.known(offers, rows).tolist()) for tool, rows in rows_by_tool.items()}
        _, offer, evidence = _long_unused(claims, by_tool)
        if evidence is None or _carried(claims, offer) < max(claims.threshold, MIN_TOOL_TOKENS):
            continue
        parts, sizes = _tools(claims, offer.definitions)
        remedy = remedies_for(client).without_tools(parts)
        if remedy is None:
            continue
        where, caution, basis = evidence
        owner = server or "the application"
        message = f"{counted(len(sizes), 'tool')} of {owner} went uncalled {where}: {largest_named(sizes)}.{caution}"
        subject = server if server and len(sizes) > 1 else max(sizes, key=lambda tool: sizes[tool])
        rows = tool_rows([(server, tool) for tool in sizes])
        saving = _take(claims, offer)
        yield Finding("unused_tool", subject, message, saving, remedy=remedy, basis=basis, server=server, rows=rows)


def _long_unused[Key](claims: Claims, idle: dict[Key, Offer]) -> tuple[list[Key], Offer, Disuse | None]:
    """Those with enough evidence, and all that they offer."""
    offers = claims.table.definitions
    rows = {key: np.array(offer.definitions, np.int64) for key, offer in idle.items()}
    keys = claims.use.long_unused(offers, rows, lambda key: _carried(claims, idle[key]))
    offer = Offer(
        [row for key in keys for row in idle[key].definitions], [row for key in keys for row in idle[key].sections]
    )
    return keys, offer, claims.use.evidence(offers, [rows[key] for key in keys]) if keys else None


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

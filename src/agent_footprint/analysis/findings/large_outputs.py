"""Findings about outputs that are large and stay for long. Only a limit helps, so each is a tradeoff."""

from collections.abc import Iterator

import numpy as np

from ...clients.remedies import remedies_for
from ...model import Part
from ...phrases import counted, qualified
from ..span_table import sum_by
from .calls import IF_OBEYED, CallGroup, instruction_for_all_agents, is_users, output_groups, shows_file, sizes_in_words
from .claims import Claims
from .finding import Finding
from .output_limit import OutputLimit, output_limit

LARGE_TOKENS = 2000
MANY_REQUESTS = 5


def large_outputs(claims: Claims) -> Iterator[Finding]:
    """A limit holds for every output of its tool, also for those that were carried only briefly."""
    table = claims.table
    tokens = claims.outputs.tokens - (table.output_own_tokens - table.outputs.tokens)  # an image is not cut
    groups = output_groups(claims, np.flatnonzero(tokens > LARGE_TOKENS), tokens - LARGE_TOKENS, _under_one_limit)
    # A setting has one value, so one finding advises it: first that of the built-in tools, which have no other remedy.
    advised: set[str | None] = set()
    for group in sorted(groups, key=lambda group: (is_users(group.worst.part), -group.carried)):
        requests = sum_by(table.output_call[group.rows], claims.outputs.requests[group.rows], len(table.calls))
        if not group.matters(claims) or requests.max() < MANY_REQUESTS:
            continue
        limit = None if group.client in advised else output_limit(claims, group, LARGE_TOKENS)
        if limit:
            advised.add(group.client)
        if is_users(group.worst.part):
            yield _by_tokens(claims, group, tokens, _at_the_source(claims, group, limit))
        elif limit:
            yield from _by_limit(claims, limit)
        elif group.worst.part and shows_file(group.worst.part):
            advice = f"Search a long file first, and read only the part that you need, {LARGE_TOKENS:,} tokens at most."
            yield _by_tokens(claims, group, tokens, f"{instruction_for_all_agents(claims, group, advice)} {IF_OBEYED}")


def _by_tokens(claims: Claims, group: CallGroup, tokens: np.ndarray, remedy: str) -> Finding:
    sizes = sizes_in_words(tokens[group.rows], claims.outputs.requests[group.rows], LARGE_TOKENS)
    message = (
        f"{group.name} returned {sizes}. With a limit of {LARGE_TOKENS:,} tokens on these results "
        f"({group.counted}), the model would no longer see the rest."
    )
    saving = claims.outputs.take(group.rows, tokens[group.rows] - LARGE_TOKENS)
    return group.finding("large_output", message, saving, remedy, "tradeoff")


def _at_the_source(claims: Claims, group: CallGroup, limit: OutputLimit | None) -> str:
    remedy = f"Have {qualified(*group.tool)} return at most {LARGE_TOKENS:,} tokens, with a way to ask for more."
    if limit is None:
        return remedy
    saving = claims.price_spans(claims.outputs.spans.number[limit.rows], limit.saved[limit.rows])
    return f"{remedy} Or limit all outputs in the client, which saves about {saving.tokens:,} tokens. {limit.remedy}"


def _by_limit(claims: Claims, limit: OutputLimit) -> Iterator[Finding]:
    """For the client's own tools. A server's outputs are left to a finding that its author can act on."""
    outputs = claims.table.outputs
    is_built_in = np.array([not is_users(outputs.spans[row].answers.part) for row in limit.rows.tolist()], bool)
    for group in output_groups(claims, limit.rows[is_built_in], limit.saved, _under_one_limit):
        if not group.matters(claims):
            continue
        sizes = sizes_in_words(outputs.tokens[group.rows], claims.outputs.requests[group.rows], LARGE_TOKENS)
        unseen = "the rest"
        if limit.preview_characters:
            unseen = f"more than the first {limit.preview_characters:,} characters of one that succeeded"
        message = (
            f"{group.name} returned {sizes}. A limit in the client would cut the results of {group.counted}, "
            f"and the model would no longer see {unseen}. The figure holds if it does not ask for more."
        )
        if others := len(set(claims.table.output_call[limit.rows[~is_built_in]].tolist())):
            message += f" The limit also cuts {counted(others, 'result')} of your servers, which the figure leaves out."
        saving = claims.outputs.take(group.rows, limit.saved[group.rows])
        yield group.finding("large_output", message, saving, limit.remedy, "tradeoff")


def _under_one_limit(client: str | None, call: Part | None) -> str | None:
    """The built-in tools that the client's setting limits make one finding."""
    return "the limit" if call and not is_users(call) and remedies_for(client).cut_of(call) else None

"""Pairing each declared tool with the name under which a client offers it.

Clients add a prefix, replace punctuation, shorten long names and append hashes, each in its own way and not in every
version alike. A tool that cannot be told from another stays unpaired, so that the wrong one is never called.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..harness.endpoint import OfferedTool
from ..wire.sizes import shared_start
from ..wire.values import Json

_DESCRIPTION_START = 200  # clients cut long descriptions, and add to them
_SHORTEST_CUT_NAME = 20


class DeclaredTool(NamedTuple):
    server: str
    tool: str


def full_name(tool: OfferedTool) -> str:
    return f"{tool.namespace.removesuffix('__')}__{tool.name}" if tool.namespace else tool.name


def pair(declared: Mapping[DeclaredTool, Json], offered: Iterable[OfferedTool]) -> dict[DeclaredTool, OfferedTool]:
    tools = {full_name(tool): tool for tool in offered}
    letters = {name: _letters(name) for name in tools}
    by_declared: defaultdict[DeclaredTool, dict[str, tuple[int, ...]]] = defaultdict(dict)
    by_offered: defaultdict[str, dict[DeclaredTool, tuple[int, ...]]] = defaultdict(dict)
    for key, definition in declared.items():
        bare = _letters(key.server + key.tool)
        description = " ".join(str(definition.get("description") or "")[:_DESCRIPTION_START].split())
        for name, tool in tools.items():
            if likeness := max(_likeness(expected, letters[name]) for expected in (f"mcp{bare}", bare)):
                described = description in " ".join(tool.description.split())
                if described or likeness[0]:
                    score = (likeness[0], described, len(description) * described, name.endswith(key.tool), likeness[1])
                    by_declared[key][name] = by_offered[name][key] = score
    best = {key: _sole_best(scores) for key, scores in by_declared.items()}
    return {key: tools[name] for key, name in best.items() if name and _sole_best(by_offered[name]) == key}


def _letters(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", name)


def _likeness(expected: str, offered: str) -> tuple[int, ...]:
    """Whether the names are equal, and how many letters their ends share; empty if `offered` is not made from it."""
    if expected == offered:
        return (True, len(offered))
    stem = re.sub(r"[0-9a-f]{12}$", "", offered)
    head = shared_start(expected, offered)
    if stem != offered and (expected == stem or (expected.startswith(stem) and len(stem) >= _SHORTEST_CUT_NAME)):
        return (False, len(stem))
    tail = shared_start(expected[::-1], offered[::-1])
    shortened = len(expected) > len(offered) >= _SHORTEST_CUT_NAME and head + tail >= len(offered)
    return (False, len(offered)) if shortened else ()


def _sole_best[K](scores: Mapping[K, tuple[int, ...]]) -> K | None:
    top = max(scores.values())
    winners = [key for key, score in scores.items() if score == top]
    return winners[0] if len(winners) == 1 else None

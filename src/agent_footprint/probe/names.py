"""Pairing each declared tool with the name under which a client offers it.

Clients add a prefix, replace punctuation, shorten long names and append hashes, each in its own way and not in every
version alike. A tool that cannot be told from another stays unpaired, so that the wrong one is never called.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from ..harness.endpoint import OfferedTool
from ..wire.sizes import shared_start
from ..wire.values import Json
from .prose import letters

_DESCRIPTION_START = 200  # clients cut long descriptions, and add to them
_SHORTEST_CUT_NAME = 20


class DeclaredTool(NamedTuple):
    """A tool under the names that its server and the config give it."""

    server: str
    tool: str


class _NameLikeness(NamedTuple):
    equal: bool
    shared_letters: int


_UNLIKE = _NameLikeness(False, -1)


class _PairScore(NamedTuple):
    """How well an offered tool fits a declared one. An earlier field outweighs all that follow it."""

    equal_name: bool
    same_description: bool
    description_length: int
    same_punctuation: bool
    ends_in_own_name: bool
    shared_letters: int


def pair(declared: Mapping[DeclaredTool, Json], offered: Iterable[OfferedTool]) -> dict[DeclaredTool, OfferedTool]:
    """The pairs in which each of the two fits the other better than any third does."""
    tools = {tool.full_name: tool for tool in offered}
    by_letters: defaultdict[str, list[str]] = defaultdict(list)
    for name in tools:
        by_letters[_stripped(name)].append(name)
    # Only a name that is no tool's own can be a shortened or a hashed one. That keeps a thousand tools quick.
    own = {spelling for key in declared for spelling in _spellings(key)}
    altered = [name for spelling, names in by_letters.items() if spelling not in own for name in names]
    descriptions = {name: letters(tool.description) for name, tool in tools.items()}
    by_declared: defaultdict[DeclaredTool, dict[str, _PairScore]] = defaultdict(dict)
    by_offered: defaultdict[str, dict[DeclaredTool, _PairScore]] = defaultdict(dict)
    for key, definition in declared.items():
        written = str(definition.get("description") or "")[:_DESCRIPTION_START]
        description = letters(written)
        for name in [*(name for spelling in _spellings(key) for name in by_letters[spelling]), *altered]:
            if (likeness := _best_likeness(key, name)) == _UNLIKE:
                continue
            described = description in descriptions[name]
            if described or likeness.equal:
                by_declared[key][name] = by_offered[name][key] = _PairScore(
                    equal_name=likeness.equal,
                    same_description=described,
                    description_length=len(description) if described else 0,
                    same_punctuation=written in tools[name].description,
                    ends_in_own_name=name.endswith(key.tool),
                    shared_letters=likeness.shared_letters,
                )
    best = {key: _sole_best(scores) for key, scores in by_declared.items()}
    return {key: tools[name] for key, name in best.items() if name and _sole_best(by_offered[name]) == key}


def could_be_named(key: DeclaredTool, name: str) -> bool:
    return _best_likeness(key, name) != _UNLIKE


def _best_likeness(key: DeclaredTool, name: str) -> _NameLikeness:
    return max(_likeness(expected, _stripped(name)) for expected in _spellings(key))


def _spellings(key: DeclaredTool) -> tuple[str, str]:
    bare = _stripped(key.server + key.tool)
    return f"mcp{bare}", bare


@lru_cache(maxsize=8192)
def _stripped(name: str) -> str:
    """What no client changes in a name."""
    return re.sub(r"[^A-Za-z0-9]", "", name)


def _likeness(expected: str, offered: str) -> _NameLikeness:
    """Whether `offered` is `expected`, or is made from it by adding a hash or by leaving out its middle."""
    if expected == offered:
        return _NameLikeness(True, len(offered))
    stem = re.sub(r"[0-9a-f]{12}$", "", offered)
    if stem != offered and (expected == stem or (expected.startswith(stem) and len(stem) >= _SHORTEST_CUT_NAME)):
        return _NameLikeness(False, len(stem))
    head, tail = shared_start(expected, offered), shared_start(expected[::-1], offered[::-1])
    if len(expected) > len(offered) >= _SHORTEST_CUT_NAME and head + tail >= len(offered):
        return _NameLikeness(False, len(offered))
    return _UNLIKE


def _sole_best[K](scores: Mapping[K, _PairScore]) -> K | None:
    top = max(scores.values())
    winners = [key for key, score in scores.items() if score == top]
    return winners[0] if len(winners) == 1 else None

"""Measuring parts for another model family. Their text is read again, a file at a time and on every core."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress

from ...model import Part
from ...session import workers
from ...session.extracts import Extract
from ...session.memory import seldom_collecting
from ...session.texts import TextStore
from ...tokens.families import Family
from ...tokens.meter import Measure, Measures, add_measures, part_tokens

# Below this, starting the workers takes longer than they save.
PARALLEL_FROM_PARTS = 5000

_Wanted = list[tuple[Part, Family]]


def recounted(extracts: Sequence[Extract], wanted: Iterable[tuple[Part, Family]]) -> Measures:
    """Only the tokens, and nothing that findings need."""
    distinct = {(family.name, part.content_id): (part, family) for part, family in wanted}
    holder = {content_id: extract for extract in reversed(extracts) for content_id in extract.positions}
    by_extract: defaultdict[Extract | None, _Wanted] = defaultdict(list)
    for part, family in distinct.values():
        by_extract[holder.get(part.content_id)].append((part, family))
    tasks = [(_with_only(extract, pairs), pairs) for extract, pairs in by_extract.items()]
    if len(distinct) >= PARALLEL_FROM_PARTS and len(tasks) > 1 and workers.available() > 1:
        with suppress(BrokenExecutor), workers.pool(len(tasks)) as pool:  # a worker was killed, as for its memory
            return _joined(pool.map(_recount, tasks))
    return _joined(map(_recount, tasks))


def _with_only(extract: Extract | None, wanted: _Wanted) -> list[Extract]:
    """As much of an extract as finds those parts again. A part that no file holds carries its own content."""
    if extract is None:
        return []
    positions = {part.content_id: extract.positions[part.content_id] for part, _ in wanted}
    return [Extract(extract.path.absolute(), extract.name, positions=positions, skipped=extract.skipped)]


def _recount(task: tuple[list[Extract], _Wanted]) -> Measures:
    extracts, wanted = task
    measures: Measures = {}
    with seldom_collecting():
        contents = TextStore(extracts).contents([part for part, _ in wanted])
        for (part, family), content in zip(wanted, contents, strict=True):
            sealed = family.sealed_tokens(content.opaque_bytes) if part.category == "tool_calls" else 0
            measure = Measure(part_tokens(part, content, family), sealed)
            measures.setdefault(family.name, {})[part.content_id] = measure
    return measures


def _joined(results: Iterable[Measures]) -> Measures:
    measures: Measures = {}
    for result in results:
        add_measures(measures, result)
    return measures

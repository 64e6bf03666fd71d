"""A session's instructions as arrays, with one entry for each source in each span."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..clients import habits
from ..model import CATEGORY_INDEX, Content, SectionKind, TextSection
from ..session.spans import Span, totals_up_to
from ..session.tracker import Step
from ..tokens.meter import SectionSize
from .span_table import SpanColumns, SpanTable, integers

SectionKey = tuple[SectionKind, str | None]  # with the file, skill or server

_INSTRUCTIONS = CATEGORY_INDEX["instructions"]


class SectionTable:
    """Where the instructions in the chosen steps come from."""

    def __init__(self, table: SpanTable) -> None:
        self.table = table
        self.clients: dict[str, str | None] = {}  # by conversation
        self._in_preamble: set[Span] = set()
        entered = []
        for step in table.session.steps:
            if table.timeline.has(step.conversation):
                self.clients[step.conversation] = step.request.client
                self._in_preamble.update(step.context.entered_preamble)
                spans = step.context.entered()
                entered += [(span, step.conversation) for span in spans if span.measure.sections]
        self._servers = _known_servers(table, [span for span, _ in entered])

        numbers: dict[SectionKey, int] = {}
        rows, keys, tokens = [], [], list[int]()
        for span, conversation in entered:
            start, end = table.timeline.range_of(span, conversation)
            if start == end:
                continue
            sizes = Counter[SectionKey]()
            for key, section in zip(self._keys_in(span, conversation), span.measure.sections, strict=True):
                sizes[key] += section.tokens
            rows += [(span, conversation)] * len(sizes)
            keys += [numbers.setdefault(key, len(numbers)) for key in sizes]
            tokens += sizes.values()
        self.spans = SpanColumns(table.timeline, rows)  # a span stands here once for each source in it
        self.keys = list(numbers)
        self.key = integers(keys)  # of each row, as its place in `keys`
        self.tokens = integers(tokens)

        # A server that summarises the history first does not show it to the model.
        added = integers(_added_by_provider(step) for step in table.steps)
        is_preamble = np.array([span in self._in_preamble for span in self.spans.spans], bool)
        self.held = np.where(is_preamble, self.spans.held, self.spans.count(table.timeline.readable & (added >= 0)))
        self.schema_tokens = added.clip(min=0)  # for each step

    def rows_of(self, kind: SectionKind) -> list[int]:
        is_of_kind = np.array([key[0] == kind for key in self.keys], bool)
        return list(map(int, np.flatnonzero(is_of_kind[self.key])))

    def key_of(self, row: int) -> SectionKey:
        return self.keys[int(self.key[row])]

    def client_of(self, row: int) -> str | None:
        return self.clients[self.spans.conversations[row]]

    def text(self, row: int, content: Content) -> str:
        """That row's share of its part's content."""
        return "".join(content.text[each.start : each.end] for each in self._marked(row)) or content.text

    def characters(self, row: int) -> int:
        """Zero for a text that has no marker."""
        return sum(each.end - each.start for each in self._marked(row))

    def folders(self, row: int) -> set[str]:
        """Of the skill in that row, where its entry names a file."""
        return {each.folder for each in self._marked(row) if each.folder}

    def _marked(self, row: int) -> list[TextSection]:
        span = self.spans.spans[row]
        if len(span.part.sections) != len(span.measure.sections):
            return []
        keys = self._keys_in(span, self.spans.conversations[row])
        wanted = self.key_of(row)
        return [each for key, each in zip(keys, span.part.sections, strict=True) if key == wanted]

    def _keys_in(self, span: Span, conversation: str) -> Iterator[SectionKey]:
        """One for each section, now that its place and the servers' names are known."""
        key: SectionKey = ("other", None)
        for section in span.measure.sections:
            if section.kind == "base" and span not in self._in_preamble and not _opens_history(span):
                key = (habits.by_name(self.clients[conversation]).markup.aside, None)
            elif not section.is_doubtful or _is_server(section, self._servers):
                key = (section.kind, section.name)
            yield key


def label_of(key: SectionKey) -> tuple[str, str | None]:
    """The kind and the name in the `instructions` table."""
    kind, name = key
    if kind == "loaded_skill":
        return "skills", f"{name} (loaded)"
    if kind == "tool_names":
        return "other", f"deferred tools of {name}" if name else "deferred tools"
    return kind, name


def _known_servers(table: SpanTable, spans: list[Span]) -> set[str]:
    parts = [span.part for span in table.definitions.spans] + [call.part for call in table.calls if call.part]
    servers = {part.server for part in parts if part.origin == "mcp"}
    servers |= {each.name for span in spans for each in span.measure.sections if each.kind == "tool_names"}
    return {server for server in servers if server}


def _is_server(section: SectionSize, servers: set[str]) -> bool:
    """Where the source names no server, as a log may not, a heading of prose is known by its capital."""
    return section.name in servers if servers else not (section.name or "")[:1].isupper()


def _opens_history(span: Span) -> bool:
    below = span.below
    while below is not None and (
        below.part.role in ("system", "developer") or below.part.category == "tool_definitions"
    ):
        below = below.below
    return below is None


def _added_by_provider(step: Step) -> int:
    """A step's instructions beyond those of its parts: its response schema, less a history that was summarised."""
    if step.tokens is None:
        return 0
    preamble, history = totals_up_to(step.context.preamble), totals_up_to(step.context.history)
    return step.tokens[_INSTRUCTIONS] - preamble.by_category[_INSTRUCTIONS] - history.by_category[_INSTRUCTIONS]

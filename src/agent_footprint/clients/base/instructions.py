"""Finding where each stretch of a client's own text comes from, by the words that the client puts around it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...model import Content, Part, SectionKind, TextSection

SUB_AGENTS = "sub-agents"  # the name of the instructions about them, in every client
_OPEN, _CLOSE = "<system-reminder>", "</system-reminder>"
_END_LENGTH = 100  # the end of a text, in which the closing tag of a reminder is looked for
_LONGEST_NAME = 300  # of a path; anything longer is prose that only looks like one


class Marker(NamedTuple):
    """A line with which a client starts a section."""

    word: str  # a plain part of that line, which is quick to find
    kind: SectionKind
    name: str | None = None  # it may refer to the groups of `line`
    line: str | None = None  # a pattern for the line from its start; without one, the line starts with `word`
    end: str | None = None  # a pattern for its last words; without one, it lasts until the next marker
    entry: str | None = None  # a pattern for the start of each skill or server that it lists, with the name as group


class Markup:
    """How a client marks its instructions. Each known client has a subclass."""

    markers: tuple[Marker, ...] = ()
    # Those that it also puts into the user's messages and into tool outputs, beside `<system-reminder>`.
    embedded: tuple[Marker, ...] = ()
    # What an unmarked system or developer message is, where it comes after the conversation has begun.
    aside: SectionKind = "other"

    def sections(self, part: Part, content: Content) -> tuple[TextSection, ...]:
        """The instructions in a part, in order. An unmarked system prompt needs none."""
        text = content.text
        if part.category == "instructions":
            if text.startswith(_OPEN):
                return tuple(self._reminder(text, 0, len(text)))
            unmarked: SectionKind = "other" if part.role == "user" else "base"
            found = tuple(self._split(text, TextSection(unmarked, None, 0, len(text)), self.markers))
            return () if [section.kind for section in found] == ["base"] else found
        if part.category not in ("user", "tool_outputs"):
            return ()
        found = tuple(self._closing_reminders(text)) if _CLOSE in text[-_END_LENGTH:] else ()
        if any(marker.word in text for marker in self.embedded):
            whole = TextSection("base", None, 0, found[0].start if found else len(text))
            found = (*(each for each in self._split(text, whole, self.embedded) if each.kind != "base"), *found)
        return found

    def entries(self, text: str, section: TextSection, marker: Marker) -> Iterator[TextSection]:
        """A list as its heading and each of its entries. Each entry lasts until the next."""
        current = section
        if marker.entry:
            for match in re.compile(marker.entry, re.MULTILINE).finditer(text, section.start, section.end):
                if match[1] != current.name:
                    yield current._replace(end=match.start())
                    current = section._replace(name=match[1], start=match.start())
        yield current

    def _closing_reminders(self, text: str) -> list[TextSection]:
        """Only those at the very end: elsewhere the tag may be part of a file that the tool shows."""
        blocks, end = [], len(text)
        while (close := text.rfind(_CLOSE, max(end - _END_LENGTH, 0), end)) >= 0:
            if text[close + len(_CLOSE) : end].strip():
                break
            start = text.rfind(_OPEN, 0, close)
            if start < 0 or (start and text[start - 1] != "\n"):
                break
            blocks.append(self._reminder(text, start, end))
            end = start
        return [section for block in reversed(blocks) for section in block]

    def _reminder(self, text: str, start: int, end: int) -> list[TextSection]:
        """The tags belong to what they enclose."""
        inside = min(start + len(_OPEN) + 1, end)
        found = list(self._split(text, TextSection("reminder", None, inside, end), self.markers))
        if not found:
            return [TextSection("reminder", None, start, end)]
        return [found[0]._replace(start=start), *found[1:]]

    def _split(self, text: str, whole: TextSection, markers: tuple[Marker, ...]) -> Iterator[TextSection]:
        for section, marker in _marked(text, whole, markers):
            for each in self.entries(text, section, marker) if marker else [section]:
                if each.start < each.end:
                    yield each


def _marked(text: str, whole: TextSection, markers: tuple[Marker, ...]) -> Iterator[tuple[TextSection, Marker | None]]:
    """`whole` cut at each marker. After a section with an end of its own, the one around it goes on."""
    hits = [(match, marker) for marker in markers for match in _lines(text, whole, marker)]
    around, its_marker = whole, None
    for match, marker in sorted(hits, key=lambda hit: hit[0].start()):
        if match.start() < around.start:
            continue
        yield around._replace(end=match.start()), its_marker
        name = match.expand(marker.name)[:_LONGEST_NAME] if marker.name else None
        section = TextSection(marker.kind, name, match.start(), whole.end)
        if marker.end is None:
            around, its_marker = section, marker
            continue
        closing = re.compile(marker.end).search(text, match.end(), whole.end)
        end = closing.end() if closing else whole.end
        yield section._replace(end=end), marker
        around = around._replace(start=end)
    yield around, its_marker


def _lines(text: str, within: TextSection, marker: Marker) -> Iterator[re.Match[str]]:
    position = within.start
    while (found := text.find(marker.word, position, within.end)) >= 0:
        start = max(text.rfind("\n", within.start, found) + 1, within.start)
        if match := re.compile(marker.line or re.escape(marker.word)).match(text, start, within.end):
            yield match
        position = text.find("\n", found + len(marker.word)) + 1 or within.end


def tag(name: str, kind: SectionKind, section_name: str | None = None, entry: str | None = None) -> Marker:
    """A section between `<name>` and `</name>`."""
    return Marker(f"<{name}>", kind, section_name, end=rf"</{name}>\s*", entry=entry)

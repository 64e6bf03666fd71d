"""Measuring a part: the tokens that a model family renders for it, and what findings need from its text."""

from typing import NamedTuple

from ..model import Content, Media, Part, SectionKind
from ..wire.sizes import text_size
from . import media
from .defs import NamedSchema, named_schemas
from .families import Family
from .savings import format_savings, likeness
from .tools import call_tokens, definition_tokens, output_tokens

_SHORT_OUTPUT = 500  # characters; no limit that a finding advises is as low as that


class SectionSize(NamedTuple):
    """The tokens of one `TextSection`."""

    kind: SectionKind
    name: str | None
    tokens: int
    is_doubtful: bool = False


class OwnText(NamedTuple):
    """What a tool itself said, without the client's header and reminders. A client's limit on outputs goes by this."""

    tokens: int
    characters: int
    size: int


class Measure(NamedTuple):
    """All that is kept of a part's text, for one model family."""

    tokens: int = 0  # with the frame of the message that it opens, and without its nested parts
    sealed_tokens: int = 0  # of those, the encrypted reasoning that travels inside a tool call
    likeness: bytes = b""  # equal for prompts that differ only in dates, and for the same result of another call
    savings: tuple[tuple[str, int], ...] = ()  # what a better format would save, by kind of finding
    named_schemas: tuple[NamedSchema, ...] = ()  # a definition's `$defs`
    sections: tuple[SectionSize, ...] = ()  # the instructions among `tokens`, whatever the part's category
    own_text: OwnText | None = None  # of an output, unless it is short


# By the family's name, and then by the content's id.
Measures = dict[str, dict[bytes, Measure]]


def add_measures(measures: Measures, more: Measures) -> None:
    for family, by_content in more.items():
        measures.setdefault(family, {}).update(by_content)


def measure(part: Part, content: Content, family: Family) -> Measure:
    tokens = part_tokens(part, content, family)
    if part.category == "tool_calls":
        return Measure(tokens, family.sealed_tokens(content.opaque_bytes))
    sections = _section_sizes(part, content, family, tokens)
    if part.category == "tool_outputs":
        savings = format_savings(content.text, family.tokenizer.count)
        own_text = _own_text(part, content, family, tokens - sum(section.tokens for section in sections))
        return Measure(tokens, 0, likeness(part, content), savings, sections=sections, own_text=own_text)
    if part.category in ("instructions", "user"):
        return Measure(tokens, 0, likeness(part, content), sections=sections)
    if part.category == "tool_definitions":
        defs = named_schemas(content.schema, lambda schema: part_tokens(part, content._replace(schema=schema), family))
        return Measure(tokens, named_schemas=defs, sections=sections)
    return Measure(tokens)


def _own_text(part: Part, content: Content, family: Family, tokens: int) -> OwnText | None:
    """`tokens` are those of the output without its sections."""
    if len(content.text) < _SHORT_OUTPUT:
        return None
    header = content.text[: part.header_end]
    added = header + "".join(content.text[section.start : section.end] for section in part.sections)
    tokens -= family.output + _frame_tokens(part, family) + (family.tokenizer.count(header) if header else 0)
    return OwnText(max(tokens, 0), len(content.text) - len(added), text_size(content.text) - text_size(added))


def _section_sizes(part: Part, content: Content, family: Family, tokens: int) -> tuple[SectionSize, ...]:
    """In a part of instructions they sum to `tokens`: the first section has the frame, and what rounding leaves."""
    is_all_instructions = part.category == "instructions"
    if not part.sections:
        return (SectionSize("base", None, tokens),) if is_all_instructions and tokens else ()
    sizes, left = [], tokens
    for section in reversed(part.sections):
        if is_all_instructions and section is part.sections[0]:
            count = left
        else:
            count = min(family.tokenizer.count(content.text[section.start : section.end]), left)
        sizes.append(SectionSize(section.kind, section.name, count, section.is_doubtful))
        left -= count
    return tuple(reversed(sizes))


def part_tokens(part: Part, content: Content, family: Family) -> int:
    if part.is_nonce:
        return 0  # measured: it is a note to the provider, which the model never reads
    if part.category == "assistant" and not content.text and family.style == "typescript":
        return 0  # measured: OpenAI drops an empty message
    return _frame_tokens(part, family) + _body_tokens(part, content, family)


def _body_tokens(part: Part, content: Content, family: Family) -> int:
    if content.media is not None:
        return _media_tokens(content.media, family)
    if part.category == "tool_definitions":
        return definition_tokens(part, content, family)
    if part.category == "tool_outputs":
        return output_tokens(part, content, family)
    sealed = family.sealed_tokens(content.opaque_bytes)
    if part.category == "tool_calls":
        return sealed + call_tokens(part, content, family)
    text = family.tokenizer.count(content.text)
    # The text of a reasoning part only sums up what is sealed beside it.
    return max(text, sealed) if part.category == "reasoning" else text + sealed


def _frame_tokens(part: Part, family: Family) -> int:
    if part.category in ("tool_calls", "tool_outputs"):
        if family.style == "typescript":  # each is a message of its own, which `call` and `output` include
            return family.parallel if part.category == "tool_calls" and not part.opens_message else 0
        if part.category == "tool_outputs" and not part.opens_message:
            return family.parallel_output
    if not part.opens_message:
        return 0
    return family.message + (family.assistant if part.category == "assistant" else 0)


def _media_tokens(item: Media, family: Family) -> int:
    if item.kind == "image":
        return family.image.tokens(*media.image_size(item), item.detail)
    if item.kind == "document":
        return media.pages(item) * family.page_at.get(item.detail or "", family.page)
    if item.kind == "audio":
        return round(media.seconds(item) * family.audio_second)
    return round(media.seconds(item) * family.video_second_at.get(item.detail or "", family.video_second))

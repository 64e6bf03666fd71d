"""What a server adds to a context beside its tools: instructions, resources and prompts."""

import re
from collections.abc import Iterator, Sequence

from ..formats.probe_report import Catalog, ServerInstructions
from ..wire.sizes import json_size, text_size
from ..wire.values import as_text
from .inventory import Inventory
from .observed import Observed
from .prose import kept_start, letters
from .transcript import Transcript

_RESOURCE_TOOL = re.compile(r"(?i)(list|read)_?mcp_?resource")


def instructions(
    transcripts: Sequence[Transcript], inventory: Inventory, observed: Observed
) -> Iterator[ServerInstructions]:
    """They are looked for by their words, because Codex has no marker for them, and puts them among the tools."""
    context = letters(observed.unasked_text)
    for transcript in transcripts:
        declared = transcript.instructions
        tools = [letters(tool.description) for key, tool in inventory.paired.items() if key.server == transcript.server]
        kept = max((kept_start(declared, text) for text in [context, *tools[:1]]), key=len)
        is_repeated = inventory.mode == "code-mode" and bool(letters(kept))
        yield ServerInstructions(
            server=transcript.server,
            declared_bytes=text_size(declared),
            projected_bytes=text_size(kept),
            projected_tokens=observed.count(kept),
            repeated_in_tools=sum(letters(kept) in text for text in tools) if is_repeated else 0,
        )


def catalogs(transcripts: Sequence[Transcript], observed: Observed) -> Iterator[Catalog]:
    """Only those that the client asked for, and that are not empty."""
    context = letters(observed.unasked_text)
    for transcript in transcripts:
        for kind, telling_field in (("resources", "uri"), ("prompts", "description")):
            if not (entries := transcript.listed(kind)):
                continue
            shown = []
            for entry in entries:
                telling = as_text(entry.get(telling_field)) or f"{transcript.server} {entry.get('name')}"
                if letters(telling) in context:
                    texts = {telling, as_text(entry.get("name")), as_text(entry.get("description"))}
                    shown.append(" ".join(sorted(text for text in texts if text and letters(text) in context)))
            yield Catalog(
                server=transcript.server,
                kind=kind,
                declared=len(entries),
                declared_bytes=sum(map(json_size, entries)),
                projected=len(shown),
                projected_bytes=sum(map(text_size, shown)),
                projected_tokens=sum(map(observed.count, shown)),
            )


def resource_tool_tokens(observed: Observed) -> int:
    """Of the client's own tools for listing and reading resources, where every request carries them."""
    definitions = observed.definitions.items()
    return sum(each.tokens for (_, name), each in definitions if each.upfront and _RESOURCE_TOOL.match(name or ""))

"""What a client offers its model, by server and by feature, with the instructions that come and go with each."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from ..clients.base.remedies import Feature
from ..clients.remedies import remedies_for
from ..model import Part
from .sections import SectionTable


@dataclass(slots=True)
class Offer:
    """What leaves the context when one server, or one feature of a client, is switched off."""

    definitions: list[int] = field(default_factory=list)  # rows of the span table's definitions
    sections: list[int] = field(default_factory=list)  # rows of the section table
    has_tools: bool = False  # the source shows its tools, or their names


class Offers:
    """Each offer under its client's name."""

    def __init__(self, sections: SectionTable) -> None:
        self.servers: defaultdict[tuple[str | None, str], Offer] = defaultdict(Offer)
        self.features: defaultdict[tuple[str | None, Feature], Offer] = defaultdict(Offer)
        self._sections = sections
        self._add_definitions()
        self._add_sections()

    def _add_definitions(self) -> None:
        definitions, clients = self._sections.table.definitions, self._sections.clients
        servers_in: defaultdict[str, set[str]] = defaultdict(set)  # by conversation
        for_any_server: defaultdict[str, list[int]] = defaultdict(list)
        for row, (span, conversation) in enumerate(zip(definitions.spans, definitions.conversations, strict=True)):
            part, client = span.part, clients[conversation]
            if part.origin == "mcp" and part.server:
                offer = self.servers[client, part.server]
                servers_in[conversation].add(part.server)
            elif feature := feature_of(client, part):
                offer = self.features[client, feature]
            else:
                if part.tool in remedies_for(client).tools_for_servers:
                    for_any_server[conversation].append(row)
                continue
            offer.definitions.append(row)
            offer.has_tools = True
        for conversation, servers in servers_in.items():
            if len(servers) == 1:
                self.servers[clients[conversation], servers.pop()].definitions += for_any_server[conversation]

    def _add_sections(self) -> None:
        sections = self._sections
        lists: defaultdict[int, dict[str | None, int]] = defaultdict(dict)  # by span and server
        # Names of tools come first, since they say how a server is spelled.
        for row in [*sections.rows_of("tool_names"), *sections.rows_of("mcp")]:
            (kind, name), span = sections.key_of(row), sections.spans.spans[row]
            if span.part.category == "tool_definitions":
                continue  # it leaves with that definition
            if kind == "mcp":
                lists[span.number][name] = row
            if name:
                offer = self._of_server(row, name)
                offer.sections.append(row)
                offer.has_tools |= kind == "tool_names"
        for rows in lists.values():
            if len(rows) == 2 and (heading := rows.pop(None, None)) is not None:
                (only_server,) = rows
                self._of_server(heading, str(only_server)).sections.append(heading)
        for row in sections.rows_of("other"):
            client, name = sections.client_of(row), sections.key_of(row)[1]
            for feature in remedies_for(client).features:
                if name in feature.instructions and (client, feature) in self.features:
                    self.features[client, feature].sections.append(row)

    def _of_server(self, row: int, name: str) -> Offer:
        """Where tools are named `SERVER_TOOL`, they stand under the first word of their server's name."""
        client = self._sections.client_of(row)
        spellings = [name]
        if self._sections.key_of(row)[0] == "mcp":
            spellings += [name.partition("_")[0], re.split(r"[^\w-]|_", name)[0]]
        return self.servers[client, next((each for each in spellings if (client, each) in self.servers), name)]


def feature_of(client: str | None, part: Part) -> Feature | None:
    """The optional feature that a built-in tool belongs to; None for a core tool."""
    if part.origin not in ("client", "provider"):
        return None
    features = remedies_for(client).features
    return next((each for each in features if part.tool in each.tools or part.server in each.tools), None)

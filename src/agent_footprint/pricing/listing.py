"""Finding a model in the price list, under the name and at the host that a request used."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from .price_list import price_list

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_BEDROCK_HOST = re.compile(r"\bbedrock[\w-]*\.")
# An inference profile, as in `us.anthropic.claude-opus-4-6-v1`, or a model's id there.
_BEDROCK_NAME = re.compile(r"(^|/)((global|us|us-gov|eu|apac|au|jp|ca)\.[a-z]+|anthropic|amazon)\.")


class Listing(NamedTuple):
    """A model's entry in the list."""

    provider: "Provider"
    model: "ModelInfo"


def is_on_bedrock(model: str, host: str | None) -> bool:
    """The name tells even where the host does not, as behind a gateway or in a log."""
    return bool(_BEDROCK_HOST.search(host or "") or _BEDROCK_NAME.search(model))


def find_listing(model: str, host: str | None) -> Listing | None:
    """The host's own entry, or else the maker's: behind a gateway or a local proxy the host says nothing."""
    name = model[:200].lower()
    searches: list[tuple[str, str | None, str | None]] = []  # a name, with a provider's id or URL
    if is_on_bedrock(name, host):
        searches.append((name.rpartition("/")[2].partition("[")[0], "aws", None))
    elif host:
        searches += [(spelling, None, f"https://{host}/") for spelling in _spellings(name)]
    searches += [(spelling, None, None) for spelling in _spellings(name)]
    for spelling, provider_id, url in searches:
        try:
            return Listing(*price_list().find_provider_model(spelling, None, provider_id, url))
        except LookupError:
            continue
    return None


def _spellings(name: str) -> Iterator[str]:
    yield name
    # `openai/gpt-5`, `models/gemini-2.5-pro`, `us.anthropic.claude-opus-4-6-v1:0`, `claude-opus-4-6[1m]`
    bare = re.sub(r"^.*/(?:[a-z-]+\.(?=[a-z]))*|^(?:[a-z-]+\.(?=[a-z]))+|\[\w+\]$|-v\d+:\d+$", "", name)
    yield bare
    if bare.startswith("claude"):
        yield bare.replace(".", "-")

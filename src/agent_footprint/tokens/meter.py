"""What a provider renders for each part of a request, and once per request."""

from collections.abc import Sequence

from ..wire.model import Category, Part, Request
from .counting import count


def text_tokens(text: str, dialect: str | None, model: str | None) -> int:
    return count(text)


def part_tokens(part: Part, dialect: str | None, model: str | None) -> int:
    content = part.content
    if content is None:
        return 0
    schema = count(str(content.schema)) if content.schema else 0
    return count(content.text) + count(part.name or "") + schema + 4 * part.opens_message


def request_overhead(request: Request, offered: Sequence[Part]) -> dict[Category, int]:
    return {"other": 3}

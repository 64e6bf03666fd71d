"""Parts that a request holds, and that the model does not read or may no longer use, because of other parts in it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..model import LISTED_TOOL, PASSING, PROGRAM_CALL, WITHDRAWAL, Part

# Without a part of one of these forms, `marked` would change nothing.
TELLING_FORMS = frozenset((PROGRAM_CALL, PASSING, WITHDRAWAL, LISTED_TOOL))


def marked(tools: Sequence[Part], history: Sequence[Part]) -> tuple[tuple[Part, ...], list[Part]]:
    """The same parts, with `is_hidden` and `is_withdrawn` set."""
    parts = [*tools, *history]
    _hide_program_outputs(parts)
    _hide_passed_instructions(parts)
    _mark_definitions(parts)
    return tuple(parts[: len(tools)]), parts[len(tools) :]


def _hide_program_outputs(parts: list[Part]) -> None:
    """What a call from the model's own code returns goes to that code."""
    from_code: dict[str | None, bool] = {}
    for position, part in enumerate(parts):
        if part.category == "tool_calls":
            from_code[part.call_id] = part.form == PROGRAM_CALL
        elif part.category == "tool_outputs" and from_code.get(part.call_id):
            nested = tuple(inner._replace(is_hidden=True) for inner in part.nested)
            parts[position : position + 1 + len(nested)] = [part._replace(is_hidden=True, nested=nested), *nested]


def _hide_passed_instructions(parts: list[Part]) -> None:
    user_follows = False
    for position in reversed(range(len(parts))):
        part = parts[position]
        if part.form == PASSING and user_follows:
            parts[position] = part._replace(is_hidden=True)
        user_follows |= part.role in ("user", "tool")  # results travel in the user's messages


def _mark_definitions(parts: list[Part]) -> None:
    """A withdrawn definition is still read: it stays where it was, so that the cached prefix holds."""
    definitions = [(position, part) for position, part in enumerate(parts) if part.category == "tool_definitions"]
    # The changes that a hosted server's own definition holds pick from its listing.
    picks = _last_changes(definitions)
    changes = _last_changes((position, part) for position, part in enumerate(parts) if part.category == "other")
    loaded = {name for part in parts for name in part.loads}
    for position, part in definitions:
        change = _last_word(changes, part)
        was_offered_again = change is not _NO_CHANGE and change.offers
        is_loaded = was_offered_again or not loaded.isdisjoint((part.name, f"{part.namespace}_{part.name}"))
        parts[position] = part._replace(
            is_withdrawn=change.position > position and not change.offers,
            is_hidden=part.form == LISTED_TOOL and not (is_loaded or _last_word(picks, part).offers),
        )


class _PlacedChange(NamedTuple):
    """Offers or withdraws tools. A later one compares as greater."""

    position: int
    nth: int  # among its part's changes
    offers: bool


_NO_CHANGE = _PlacedChange(-1, 0, offers=True)
type _Changes = dict[tuple[str | None, str | None], _PlacedChange]  # the last one, by namespace and name


def _last_changes(placed: Iterable[tuple[int, Part]]) -> _Changes:
    return {
        (change.namespace, change.name): _PlacedChange(position, nth, change.offers)
        for position, part in placed
        for nth, change in enumerate(part.tool_changes)
    }


def _last_word(changes: _Changes, definition: Part) -> _PlacedChange:
    selectors = ((definition.namespace, definition.name), (definition.namespace, None), (None, None))
    return max(changes.get(selector, _NO_CHANGE) for selector in selectors)

"""Parts that a request holds, and that the model does not read or may no longer use, because of other parts in it."""

from collections.abc import Iterable, Sequence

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
        changed_at, is_offered = _last_word(changes, part)
        is_loaded = bool({part.name, f"{part.namespace}_{part.name}"} & loaded) or (changed_at[0] >= 0 and is_offered)
        parts[position] = part._replace(
            is_withdrawn=changed_at[0] > position and not is_offered,
            is_hidden=part.form == LISTED_TOOL and not (is_loaded or _last_word(picks, part)[1]),
        )


# By namespace and name: the place of the last such change, and whether it offers the tools.
type _Changes = dict[tuple[str | None, str | None], tuple[tuple[int, int], bool]]


def _last_changes(placed: Iterable[tuple[int, Part]]) -> _Changes:
    return {
        (change.namespace, change.name): ((position, nth), change.offers)
        for position, part in placed
        for nth, change in enumerate(part.tool_changes)
    }


def _last_word(changes: _Changes, definition: Part) -> tuple[tuple[int, int], bool]:
    selectors = ((definition.namespace, definition.name), (definition.namespace, None), (None, None))
    return max((changes[selector] for selector in selectors if selector in changes), default=((-1, 0), True))

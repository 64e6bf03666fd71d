"""The argument and the options that say what to read, for the commands that also read the clients' own logs."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .common import PATH

if TYPE_CHECKING:
    from ..session.selection import Selection

_PARAMETERS = (
    click.argument("captures", metavar="[CAPTURE]...", nargs=-1, type=PATH),
    click.option("--since", metavar="WHEN", help="A date, an age such as 12h or 30d, or all [with no CAPTURE: 7d]."),
    click.option("--until", metavar="WHEN", help="The same. A date counts to its end."),
    click.option("--client", metavar="NAME", help="Only this client, such as claude or codex."),
    click.option("--project", metavar="NAME", help="Only sessions in this folder, by its name or its path."),
    click.option("--conversation", metavar="C", help="Only this one, by its name or the start of it."),
)


@dataclass(frozen=True)
class Filters:
    """As the user typed them."""

    since: str | None
    until: str | None
    client: str | None
    project: str | None
    conversation: str | None

    def selection(self, captures: tuple[Path, ...]) -> "Selection":
        from ..session.selection import selection_of

        return selection_of(**asdict(self), in_own_logs=not captures)

    def arguments(self) -> list[str]:
        """For a command that opens one conversation of the same input."""
        given = {name: value for name, value in asdict(self).items() if value and name != "conversation"}
        return [word for name, value in given.items() for word in (f"--{name}", value)]


def input_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `captures` and `filters`."""

    @wraps(command)
    def with_filters(**values: Any) -> None:
        filters = Filters(**{name: values.pop(name) for name in Filters.__dataclass_fields__})
        command(filters=filters, **values)

    decorated: Callable[..., None] = with_filters
    for parameter in reversed(_PARAMETERS):
        decorated = parameter(decorated)
    return decorated

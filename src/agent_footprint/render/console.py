"""Terminal building blocks. Text from a capture is never read as markup or as an escape sequence."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, cast

from rich import box
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from ..escaping import printable

WIDTH = 100


def new_console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    console.width = min(console.width, WIDTH) if console.is_terminal else WIDTH
    return console


def json_text(value: Any) -> str:
    """JSON in ASCII, so that it is safe on any terminal."""
    return json.dumps(value, indent=2)


def safe(text: object, style: str = "") -> Text:
    return Text(printable(str(text)), style)


class Grid(Table):
    """A table whose lines end with their text. Padding would stay in logs, and wrap in a narrowed window."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in Segment.split_lines(cast(Iterable[Segment], super().__rich_console__(console, options))):
            while line and not line[-1].text.strip():
                line.pop()
            if line:
                line[-1] = Segment(line[-1].text.rstrip(), line[-1].style)
            yield from line
            yield Segment.line()


def grid(headers: Sequence[str], rows: Iterable[Sequence[object]], *, wrap: Sequence[str] = ()) -> Table:
    """A header that starts with `>` aligns its column right. Columns in `wrap` wrap, and the others end in `…`."""
    table = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="dim", collapse_padding=True)
    for header in headers:
        is_figure = header.startswith(">")
        table.add_column(
            header.removeprefix(">"),
            justify="right" if is_figure else "left",
            no_wrap=is_figure,
            overflow="fold" if header in wrap else "ellipsis",
        )
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else safe(cell) for cell in row))
    return table


def heading(console: Console, title: str, note: str = "") -> None:
    console.print()
    console.print(Text.assemble(safe(title, "bold"), safe(f"  {note}" if note else "", "dim")))


def print_more(console: Console, count: int, table: str) -> None:
    """For the rows that a list leaves out, if there are any."""
    if count > 0:
        console.print(safe(f"and {count:,} more: run `footprint table {table}` on the same input", "dim"))


def shortened(text: str, width: int) -> str:
    """`text` without its middle, since paths and ids differ at their ends."""
    if len(text) <= width:
        return text
    head = (width - 1) // 3
    return f"{text[:head]}…{text[head + 1 - width :]}"

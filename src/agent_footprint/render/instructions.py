"""The largest sources of instructions, in the terminal."""

from rich.console import Console
from rich.text import Text

from ..phrases import dollars, number
from ..wire.values import Json
from .console import grid, heading, print_more, safe

_SHOWN = 6


def print_instructions(summary: Json, console: Console) -> None:
    sources = summary["instructions"]
    if len(sources) < 2:
        return
    is_priced = summary["totals"]["cost_usd"] is not None
    headers = ["kind", "name", ">tokens", ">carried"]
    if is_priced:
        headers.append(">cost")
    rows = []
    for each in sources[:_SHOWN]:
        row: list[str | Text] = [each["kind"], safe(each["name"] or "")]
        row += [number(each["tokens"]), number(each["carried_tokens"])]
        rows.append([*row, dollars(each["cost_usd"])] if is_priced else row)
    heading(console, "Instructions", "estimated tokens; carried counts each request that held them")
    console.print(grid(headers, rows, wrap=["name"]))
    print_more(console, len(sources) - _SHOWN, "instructions")

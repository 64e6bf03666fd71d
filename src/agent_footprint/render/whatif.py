"""A replay's result in the terminal."""

import shlex

from rich.console import Console
from rich.text import Text

from ..phrases import dollars, number
from ..wire.values import Json
from .console import Grid, grid, heading, safe

_ROWS = {
    "input_tokens": "input tokens",
    "cached_tokens": "  from the cache",
    "peak_input_tokens": "  largest request",
    "output_tokens": "output tokens",
    "requests": "requests",
}
_BASES = {"reported": "reported", "estimated": "estimated", "mixed": "partly estimated", None: "unknown"}


def print_whatif(result: Json, console: Console) -> None:
    options = options_of(result) or "nothing changed; see footprint whatif --help"
    console.print(Text.assemble(safe("What if", "bold"), safe(f"  {options}")))
    console.print(verdict(result))
    console.print()
    headings, rows = before_and_after(result)
    console.print(grid(["", *(f">{name}" for name in headings)], rows))
    heading(console, "Assumptions")
    lines = Grid.grid(padding=(0, 1))
    lines.add_column(no_wrap=True)
    lines.add_column(overflow="fold")
    for assumption in result["assumptions"]:
        lines.add_row("-", safe(assumption))
    console.print(lines)


def before_and_after(result: Json) -> tuple[list[str], list[list[str]]]:
    """The headings of the two columns, and each row with its label."""
    before, after = result["before"], result["after"]
    rows = [[label, number(before[name]), number(after[name])] for name, label in _ROWS.items()]
    rows.append(["cost at list prices", dollars(before["cost_usd"]), dollars(after["cost_usd"])])
    return [f"before ({_BASES[result['input_basis']]})", "after (estimated)"], rows


def options_of(result: Json) -> str:
    changes = result["changes"]
    words = [word for pattern in changes["without"] for word in ("--without", pattern)]
    for name, value in changes.items():
        if name != "without" and value is not None:
            words += [f"--{name.replace('_', '-')}", str(value)]
    return shlex.join(words)


def verdict(result: Json) -> Text:
    tokens, usd, before = result["saved_tokens"], result["saved_usd"], result["before"]
    if tokens is None:
        return safe("There is no request to price.")
    sent = "the same input"
    if tokens:
        sent = (
            f"{abs(tokens):,} {'fewer' if tokens > 0 else 'more'} input tokens{_share(tokens, before['input_tokens'])}"
        )
    if usd is None:
        return safe(f"It takes {sent}. What it saves in dollars is unknown.")
    if usd == 0:
        return safe(f"It costs the same, with {sent}.")
    share = _share(usd, before["cost_usd"])
    if usd > 0:
        return safe(f"It saves {dollars(usd)}{share}, with {sent}.", "green")
    return safe(f"It costs {dollars(-usd)} more{share}, with {sent}.", "red")


def _share(part: float, whole: float | None) -> str:
    return f" ({abs(part) / whole:.1%})" if whole else ""

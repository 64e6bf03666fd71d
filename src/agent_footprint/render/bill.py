"""Totals and cost in groups, for the terminal."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import PureWindowsPath

from rich.console import Console
from rich.text import Text

from ..phrases import counted, dollars, number
from ..wire.values import Json
from .console import grid, heading, safe, shortened

COST_LABELS = {
    "cache_read_usd": "cache reads",
    "cache_write_usd": "cache writes",
    "input_usd": "input",
    "output_usd": "output",
    "other_usd": "other",
}
_NAME_WIDTH, _PATH_WIDTH, _PROJECT_WIDTH = 30, 24, 18
# The start of a name is enough to choose a conversation, and this much of an id is seldom shared.
_ID_WIDTH = 13


def print_groups(summary: Json, console: Console) -> None:
    key, groups = summary["by"], summary["groups"]
    heading(console, f"By {key}", "reported tokens, at list prices")
    if key == "conversation":
        _print_conversations(groups, console, with_children=True)
    else:
        parts = [name for name in COST_LABELS if any(group[name] for group in groups)]
        rows = (
            [
                _group_name(key, group[key]),
                number(group["requests"]),
                _short(group["reported_input_tokens"]),
                _short(group["output_tokens"]),
            ]
            + [safe(dollars(group[name]), "dim") for name in parts]
            + [_cost(group)]
            for group in groups
        )
        headers = [
            key,
            ">requests",
            ">in",
            ">out",
            *(f">{COST_LABELS[name].removeprefix('cache ')}" for name in parts),
            ">cost",
        ]
        console.print(grid(headers, rows, wrap=[key]))
    _note_unpriced(groups, console)


def print_costliest(summary: Json, command: Sequence[str], console: Console) -> None:
    """`command` is the one that made this report."""
    shown = summary["costliest_conversations"]
    priced = summary["totals"]["cost_usd"] is not None
    heading(console, "Costliest conversations" if priced else "Largest conversations", "+N: with that many sub-agents")
    _print_conversations(shown, console, with_children=False)
    _note_unpriced(shown, console)
    opening = shlex.join([*command, "--conversation", shown[0]["conversation"]])
    console.print(safe(f"Open one: {opening}", "dim"), soft_wrap=True)
    console.print(safe("See all: add --by conversation, day, project or model", "dim"))


def _print_conversations(groups: list[Json], console: Console, *, with_children: bool) -> None:
    headers = ["conversation", "client", "project", "started", ">requests", ">in", ">cached", ">cost"]
    console.print(grid(headers, _conversation_rows(groups, with_children), wrap=["conversation"]))


def _conversation_rows(groups: list[Json], with_children: bool) -> Iterator[list[str | Text]]:
    starts = Counter(name_start(group["conversation"]) for group in groups)
    for group in groups:
        name = name_start(group["conversation"])
        if starts[name] > 1:
            name = group["conversation"]
        if group["sub_agents"] and not with_children:
            name += f" +{group['sub_agents']}"
        about = [group["client"] or "-", _folder_name(group["project"]), _local_time(group["started_at"])]
        yield [name, *about, *_figures(group), _cost(group)]
        for child in group["started"] if with_children else ():
            name = child["conversation"].removeprefix(f"{group['conversation']}/")
            cells = [f"└ {name_start(name)}", "", "", _local_time(child["started_at"]), *_figures(child), _cost(child)]
            yield [safe(cell, "dim") for cell in cells]


def _figures(group: Json) -> list[str]:
    reported, cached = group["reported_input_tokens"], group["cached_input_tokens"]
    return [
        number(group["requests"]),
        _short(reported),
        f"{cached / reported:.0%}" if reported and cached is not None else "-",
    ]


def _cost(group: Json) -> str:
    return dollars(group["cost_usd"]) + ("*" if _is_partly_priced(group) else "")


def _is_partly_priced(group: Json) -> bool:
    return bool(0 < group["priced_requests"] < group["requests"])


def _note_unpriced(groups: list[Json], console: Console) -> None:
    if unpriced := sum(group["requests"] - group["priced_requests"] for group in groups if _is_partly_priced(group)):
        console.print(safe(f"* leaves out {counted(unpriced, 'request')} with no usage or no price", "dim"))


def _short(tokens: int | None) -> str:
    """A sum of tokens, in few characters."""
    if tokens is None or tokens < 1_000_000:
        return number(tokens)
    return f"{tokens / 1_000_000:,.1f}M"


def _group_name(key: str, name: str | None) -> str:
    if not name:
        return f"(no {key})"
    if key == "project" and len(name) > _PATH_WIDTH:
        return f"…{name[1 - _PATH_WIDTH :]}"  # the end of a path says most
    return shortened(name, _NAME_WIDTH)


def name_start(conversation: str) -> str:
    return conversation if len(conversation) <= _ID_WIDTH + 5 else conversation[:_ID_WIDTH]


def _folder_name(project: str | None) -> str:
    # A Windows path splits at either slash.
    return shortened(PureWindowsPath(project).name or project, _PROJECT_WIDTH) if project else "-"


def _local_time(moment: str | None) -> str:
    return datetime.fromisoformat(moment).astimezone().strftime("%b %d %H:%M") if moment else "-"

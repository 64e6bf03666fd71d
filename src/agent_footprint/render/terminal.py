"""The summary that a person reads first."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from rich.console import Console
from rich.text import Text

from ..model import UNSEEN
from ..phrases import counted, dollars, number, qualified
from ..pricing.price_list import REMEDIES
from ..wire.values import Json
from .bill import COST_LABELS, print_costliest, print_groups
from .console import Grid, grid, heading, print_more, safe, shortened
from .findings import print_findings
from .instructions import print_instructions

_FAULTS, _TOOLS, _DETAILS, _CALLS = 5, 8, 3, 5
_MANY_CONVERSATIONS, _NAMED_MODELS, _UNPRICED_MODELS = 3, 3, 5
_NAME_WIDTH, _BAR_WIDTH = 40, 30
_NOTABLE_SHARE = 0.1  # of unseen input


def print_report(summary: Json, console: Console, command: Sequence[str] = ()) -> None:
    """`command` would print this report again. With it, a report on many conversations says how to open one."""
    _print_headline(summary, console)
    if not summary["totals"]["requests"]:
        return
    if "by" in summary:
        print_groups(summary, console)
        return
    if command and len(summary["costliest_conversations"]) >= _MANY_CONVERSATIONS:
        print_costliest(summary, command, console)
    print_findings(summary, console)
    _print_categories(summary, console)
    print_instructions(summary, console)
    _print_tools(summary, console)
    _print_calls(summary, console)


def headline(summary: Json) -> Iterator[tuple[str, str]]:
    """A label and a line for each thing that matters about the whole run."""
    totals = summary["totals"]
    apart = [f"{each['requests']:,} {kind}" for kind, each in summary["kinds"].items() if kind != "turn"]
    apart += [f"{count:,} {outcome}" for outcome, count in summary["outcomes"].items() if outcome != "completed"]
    requests = counted(totals["requests"], "request") + (f" ({', '.join(apart)})" if apart else "")
    yield (
        "Session",
        f"{requests}, {counted(summary['conversations'], 'conversation')}, {counted(summary['calls'], 'call')}",
    )
    if not totals["requests"]:
        return
    yield "Input", _input(summary)
    yield "Context", _context(summary)
    if unseen := _unseen(summary):
        yield "Unseen", unseen
    yield "Cost", _cost(summary)
    if totals["cost_usd"]:
        yield "", ", ".join(f"{label} {dollars(totals[name])}" for name, label in COST_LABELS.items() if totals[name])
    if summary["stated_cost"]:
        yield "Stated", _stated_cost(summary["stated_cost"])
    if summary["unpriced"] and not summary["scripted"]:
        yield "Prices", f"no price for {', '.join(list(summary['unpriced'])[:_UNPRICED_MODELS])}: {REMEDIES}"
    if "capture" in summary["sources"]:
        yield "Proxy", _proxy(summary)
    if summary["omitted"]:
        yield "Logs", _omitted(summary["omitted"])


def _input(summary: Json) -> str:
    totals = summary["totals"]
    line = f"{number(totals['estimated_input_tokens'])} tokens estimated"
    if reported := totals["reported_input_tokens"]:
        cached = totals["cached_input_tokens"]
        line += f"; {reported:,} reported" + ("" if cached is None else f", {cached / reported:.0%} of them cached")
    if warm_up := summary["kinds"].get("warmup", {}).get("estimated_input_tokens"):
        line += f"; {warm_up:,} of the estimate in warm-ups"
    return line


def _context(summary: Json) -> str:
    peak = summary["peak"]
    if peak["reported_context_tokens"]:
        tokens, basis = peak["reported_context_tokens"], "reported"
    else:
        tokens, basis = peak["estimated_input_tokens"], "estimated"
    line = f"peak {number(tokens)} tokens {basis}"
    share, fullest = summary["window_share_at_peak"][basis], peak[f"{basis}_window_share"]
    if share is not None:
        line += f", {share:.0%} of the window"
    if fullest is not None and (share is None or f"{fullest:.0%}" != f"{share:.0%}"):
        line += f"; another request filled {fullest:.0%} of its window"
    breaks = sum(summary["cache_breaks"].values())
    causes = ", ".join(cause.replace("_", " ") for cause in summary["cache_breaks"])
    return line + (f"; {counted(breaks, 'cache break')} ({causes})" if breaks else "")


def _unseen(summary: Json) -> str | None:
    attributed = {each["category"]: each["attributed_tokens"] or 0 for each in summary["categories"]}
    unseen, reported = attributed.get(UNSEEN, 0), sum(attributed.values())
    if unseen <= _NOTABLE_SHARE * reported:
        return None
    return f"{unseen / reported:.0%} of the reported input ({unseen:,} tokens) is in nothing that the source holds"


def _cost(summary: Json) -> str:
    totals = summary["totals"]
    if totals["cost_usd"] is None:
        if summary["scripted"]:
            return "none: the model was scripted"
        return "unknown" if summary["unpriced"] else "unknown: no usage was reported"
    line = f"{dollars(totals['cost_usd'])} at list prices"
    if warm_up := summary["kinds"].get("warmup", {}).get("cost_usd"):
        line += f", of which {dollars(warm_up)} if warm-ups are billed"
    if "log" in summary["sources"]:
        line += ", which are notional on a subscription"
    unpriced = totals["requests"] - totals["priced_requests"]
    return line + (f"; unknown for {counted(unpriced, 'request')}" if unpriced else "")


def _stated_cost(stated: Json) -> str:
    requests = counted(stated["differing_requests"], "request")
    line = f"the gateway or client gives {dollars(stated['stated_cost_usd'])} for {requests}"
    if stated["cost_usd"] is None:
        return line
    return f"{line}, which differs from {dollars(stated['cost_usd'])} at list prices"


def _omitted(omitted: dict[str, list[str]]) -> str:
    things = ", ".join(dict.fromkeys(thing for things in omitted.values() for thing in things))
    return f"`footprint record` would show what the logs of {', '.join(omitted)} omit, and so is unseen: {things}"


def _proxy(summary: Json) -> str:
    words = {"true": "unchanged", "false": "with a fault", "unknown": "not verifiable"}
    integrity = ", ".join(f"{count:,} {words[value]}" for value, count in summary["integrity"].items())
    credentials = summary["requests_with_credential"]
    return f"exchanges: {integrity}; " + (f"{credentials:,} carried a credential" if credentials else "no credential")


def title(summary: Json, *, names_files: bool = True) -> tuple[str, list[str]]:
    """What was read, and a few words on it."""
    captures = summary["captures"]
    counts = {"capture": len(captures) - summary["logs"], "log": summary["logs"]}
    name = " and ".join(counted(count, noun) for noun, count in counts.items() if count) or "nothing to read"
    if len(captures) == 1 and names_files:
        name = shortened(captures[0], 50)
    about = [*_days(summary), *summary["clients"], *_models(summary["models"])]
    if summary["scripted"]:
        about.append("scripted model")
    return name, about


def _print_headline(summary: Json, console: Console) -> None:
    name, about = title(summary)
    console.print(Text.assemble(safe(name, "bold"), safe(" · ".join(["", *about]))))
    lines = Grid.grid(padding=(0, 2))
    lines.add_column(style="dim", no_wrap=True)
    lines.add_column(overflow="fold")
    for label, line in headline(summary):
        lines.add_row(label, safe(line))
    for fault in summary["faults"][:_FAULTS]:
        lines.add_row("Fault", safe(fault, "red"))
    console.print(lines)


def _models(models: list[str]) -> list[str]:
    return models if len(models) <= _NAMED_MODELS else [counted(len(models), "model")]


def _days(summary: Json) -> list[str]:
    """For logs, which may reach over months."""
    if "log" not in summary["sources"] or summary["period"]["first"] is None:
        return []
    days = (datetime.fromisoformat(at).astimezone().date().isoformat() for at in summary["period"].values())
    return [" to ".join(dict.fromkeys(days))]


def _only_if[T](condition: object, *items: T) -> tuple[T, ...]:
    """For the cells of a column that not every table has."""
    return items if condition else ()


def _print_categories(summary: Json, console: Console) -> None:
    categories = sorted((each for each in summary["categories"] if each["tokens"]), key=lambda each: -each["tokens"])
    if not categories:
        return
    total, attributed = (
        sum(each["tokens"] for each in categories),
        summary["peak"]["reported_context_tokens"] is not None,
    )
    heading(console, "Where the tokens went", "over all requests")
    rows: list[list[str | Text]] = [
        [
            each["category"].replace("_", " "),
            number(each["tokens"]),
            *_only_if(attributed, number(each["attributed_tokens"])),
            f"{each['tokens'] / total:.0%}",
            Text("█" * round(_BAR_WIDTH * each["tokens"] / categories[0]["tokens"]), "cyan"),
        ]
        for each in categories
    ]
    for each in summary["categories"]:
        if each["category"] == UNSEEN:
            rows.append([UNSEEN, "", number(each["attributed_tokens"]), "", ""])
    console.print(grid(["category", ">estimated", *_only_if(attributed, ">of reported"), ">share", ""], rows))


def _print_tools(summary: Json, console: Console) -> None:
    idle = [tool for tool in summary["tools"] if not tool["calls"] and tool["origin"] in ("client", "provider")]
    tools = [tool for tool in summary["tools"] if tool["calls"] or tool["origin"] in ("mcp", "application")]
    priced = summary["totals"]["cost_usd"] is not None
    if tools:
        heading(console, "Tools", "estimated tokens; carried counts each request that held the definition or an output")
        rows = (row for tool in tools[:_TOOLS] for row in _tool_rows(tool, summary["inside_tools"], priced))
        console.print(
            grid(["tool", ">definition", ">calls", ">output bytes", ">carried", *_only_if(priced, ">cost")], rows)
        )
        print_more(console, len(tools) - _TOOLS, "tools")
    if carried := sum(tool["carried_tokens"] for tool in idle):
        console.print(safe(f"{counted(len(idle), 'built-in tool')} never called: {carried:,} tokens carried", "dim"))


def _tool_rows(tool: Json, inside: list[Json], priced: bool) -> Iterator[list[str | Text]]:
    figures = (tool[name] for name in ("definition_tokens", "calls", "output_bytes", "carried_tokens"))
    yield [_name(tool), *map(number, figures), *_only_if(priced, dollars(tool["cost_usd"]))]
    for each in [each for each in inside if (each["server"], each["tool"]) == (tool["server"], tool["tool"])][
        :_DETAILS
    ]:
        figures = (each[name] for name in ("calls", "serialized_bytes", "carried_tokens"))
        yield [safe(cell, "dim") for cell in (f"  {shortened(each['detail'], _NAME_WIDTH)}", "", *map(number, figures))]


def _print_calls(summary: Json, console: Console) -> None:
    if not (calls := [call for call in summary["largest_calls"][:_CALLS] if call["carried_tokens"]]):
        return
    several = summary["conversations"] > 1
    heading(console, "Most carried calls")
    rows = (
        [
            *_only_if(several, shortened(call["conversation"], 15)),
            number(call["call_ordinal"]),
            _name_and_detail(call, _NAME_WIDTH + (0 if several else 12)),
            *(number(call[name]) for name in ("serialized_bytes", "tokens", "requests_carried", "carried_tokens")),
            Text("cut" if call["truncated"] else "", "red"),
        ]
        for call in calls
    )
    console.print(
        grid(
            [*_only_if(several, "conversation"), ">call", "tool", ">bytes", ">tokens", ">requests", ">carried", ""],
            rows,
        )
    )


def _name(row: Json) -> str:
    return shortened(qualified(row["server"], row["tool"]), _NAME_WIDTH)


def _name_and_detail(call: Json, width: int) -> Text:
    name = _name(call)
    room = width - len(name) - 1
    return safe(name) + safe(f" {shortened(call['detail'], room)}" if call["detail"] and room > 5 else "", "dim")

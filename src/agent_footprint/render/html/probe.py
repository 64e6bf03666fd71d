"""A probe's own page: the terminal's verdict, lists and figures, and each tool as it was sent and as it arrived."""

from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from ...errors import FootprintError
from ...escaping import as_read, printable
from ...formats.probe_report import Report, Row
from ...phrases import number, qualified
from ...probe.side_by_side import Passage
from ...wire.values import Json
from ..probe import ALSO, LOST, TO_EVERY_SERVER, WHY_NOT_PASSED, price_note, problems, runs_in_words
from ..probe_notes import highlights, loss_lines
from ..probe_tables import Cell, runs_by_variant, sections_of
from .disclosure import Disclosure
from .scopes import Scopes


def probe(scopes: Scopes, place: int) -> Json:
    """`place` says which of the probes that were given."""
    report, disclosure = _report(scopes, place), scopes.disclosure
    runs = runs_by_variant(report.distinct_rows())
    price = price_note(report)
    return {
        "status": report.harness_status,
        "summary": printable(runs_in_words(report)),
        "lists": _lists(report, disclosure),
        "price": price and printable(price),
        "variants": [
            {
                "client": printable(client),
                "mode": printable(mode),
                "conversation": _conversation(scopes, scopes.probe_folders[place], rows[0]),
            }
            for (client, mode), rows in runs.items()
        ],
        "sections": [
            {
                "title": printable(section.title),
                "remark": section.remark,
                "lines": [(printable(label), list(map(_cell, cells))) for label, cells in section.lines],
            }
            for section in sections_of(list(runs.values()))
        ],
        "tools": _tools(report, list(runs.values())),
    }


def probed_tool(scopes: Scopes, place: int, name: str) -> list[Json]:
    """Its definition and each of its results, in each client and mode. Results come first, since they lose most."""
    _report(scopes, place)
    found = [
        _passage(title.rpartition(" · ")[2], passage, scopes.disclosure)
        for title, passages in scopes.passages(place).items()
        if printable(title.rpartition(" · ")[0]) == name
        for passage in passages
    ]
    if not found:
        raise FootprintError(f"no run of this probe has a capture with the tool {name!r}")
    return sorted(found, key=lambda passage: passage["title"] == "Definition")


def _report(scopes: Scopes, place: int) -> Report:
    if place >= len(scopes.whole.probes):
        raise FootprintError("there is no such probe")
    return scopes.whole.probes[place]


def _lists(report: Report, disclosure: Disclosure) -> list[Json]:
    rows, causes = report.distinct_rows(), list(problems(report))
    if causes and not disclosure.has_outputs:  # they quote the server and the clients
        causes = ["The causes are not in this file. `footprint report` prints them."]
    lists = (
        (WHY_NOT_PASSED, "bad", causes),
        (LOST, "bad", loss_lines(rows, unavoidable=False)),
        (ALSO, "", highlights(rows)),
        (TO_EVERY_SERVER, "muted", loss_lines(rows, unavoidable=True)),
    )
    return [
        {"title": title, "tone": tone, "lines": list(map(disclosure.sentence, lines))}
        for title, tone, lines in lists
        if lines
    ]


def _conversation(scopes: Scopes, folder: Path, row: Row) -> str | None:
    """Found by the capture's whole path, since two probes give their captures the same names."""
    if not row.capture:
        return None
    capture = (folder / row.capture).resolve()
    names = {extract.name for extract in scopes.whole.extracts if extract.path.resolve() == capture}
    first = next((step for step in scopes.whole.steps if step.kind == "turn" and step.call.capture in names), None)
    return scopes.disclosure.conversation(first.conversation) if first else None


def _cell(cell: Cell) -> Json:
    return {"text": printable(str(cell)), "is_bad": isinstance(cell, Text) and bool(cell.style)}


def _tools(report: Report, runs: Sequence[Sequence[Row]]) -> list[Json]:
    keys = dict.fromkeys((tool.server, tool.tool) for rows in runs for row in rows for tool in row.definitions)
    called = {(call.server, call.tool) for row in report.rows for call in row.projections}
    return [
        {
            "name": printable(qualified(*key)),
            "is_called": key in called,
            "cells": [_tool_cell(rows, *key) for rows in runs],
        }
        for key in sorted(keys, key=lambda key: key not in called)
    ]


def _tool_cell(rows: Sequence[Row], server: str, name: str) -> Json:
    tool = next((each for each in rows[0].definitions if (each.server, each.tool) == (server, name)), None)
    losses = (loss for row in rows for loss in row.losses if (loss.server, loss.tool) == (server, name))
    if tool and tool.projected_name is None:
        return {"text": "not shown", "is_bad": True}
    is_bad = any(not loss.unavoidable for loss in losses)
    text = number(tool.projected_tokens if tool else None)
    return {"text": f"{text}, with a loss" if is_bad else text, "is_bad": is_bad}


def _passage(title: str, passage: Passage, disclosure: Disclosure) -> Json:
    has_text = disclosure.has_outputs
    return {
        "title": title.capitalize(),
        "variant": printable(passage.variant),
        "has_text": has_text,
        "sent": [{"text": as_read(text), "mark": mark} for text, mark in passage.marked] if has_text else [],
        "sent_bytes": passage.sent_bytes,
        "arrived": as_read(passage.arrived) if has_text and passage.arrived else None,
        "arrived_tokens": passage.arrived_tokens,
        "losses": [
            {"sentence": disclosure.sentence(loss.sentence), "unavoidable": loss.unavoidable} for loss in passage.losses
        ],
    }

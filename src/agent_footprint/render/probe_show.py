"""`footprint show` on a probe: what a server sent, and under it what each client's model got."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from rich.console import Console

from ..phrases import counted
from .console import safe
from .show import print_heading, print_note, print_text

if TYPE_CHECKING:
    from ..probe.side_by_side import Passage


def show_passages(found: Mapping[str, Sequence["Passage"]], console: Console) -> None:
    for title, passages in found.items():
        print_note(console, title, "bold")
        for sent in dict.fromkeys(passage.sent for passage in passages):
            _show_one_text([passage for passage in passages if passage.sent == sent], console)


def _show_one_text(passages: Sequence["Passage"], console: Console) -> None:
    """They share what was sent. A text that several clients got is printed once."""
    first = passages[0]
    print_heading(console, "the server sent", "green", f"{first.sent_bytes:,} B")
    print_text(console, "[not in this run's .mcp.jsonl]" if first.sent is None else first.sent)
    printed: dict[str, str] = {}
    for passage in passages:
        size = "nothing" if passage.arrived_tokens is None else f"~{counted(passage.arrived_tokens, 'token')}"
        print_heading(console, f"the model got, in {passage.variant}", "blue", size)
        for loss in passage.losses:
            console.print(safe(loss.sentence, "dim" if loss.unavoidable else "yellow"))
        if passage.arrived in printed:
            print_text(console, f"[the same as in {printed[passage.arrived]}]", "dim")
        elif passage.arrived:
            printed[passage.arrived] = passage.variant
            print_text(console, passage.arrived)

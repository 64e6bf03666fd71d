"""One row per target, and the one table that shows them."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    target: str
    limit: str
    measured: str
    met: bool


def print_table(rows: Iterable[Row]) -> None:
    print("| target | limit | measured | met |\n|---|---|---|---|")
    for row in rows:
        print(f"| {row.target} | {row.limit} | {row.measured} | {'yes' if row.met else '**no**'} |")

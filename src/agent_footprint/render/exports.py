"""One table as text, CSV, JSON, Markdown or Parquet."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any

import pandas as pd
from rich.cells import cell_len

from ..analysis.summary import rows
from ..escaping import markdown_text, printable, spreadsheet_text

_ROWS_AT_ONCE = 20_000


def write_table(table: pd.DataFrame, format_name: str, out: IO[bytes]) -> None:
    if format_name == "parquet":
        table.to_parquet(out, index=False)
        return
    for chunk in _WRITERS[format_name](table):
        out.write(chunk.encode("utf-8", "backslashreplace"))


def markdown_table(headers: Sequence[str], body: Iterable[Sequence[str]]) -> Iterator[str]:
    """A header that starts with `>` aligns its column right."""
    yield _markdown_row(header.removeprefix(">") for header in headers)
    yield "|" + "".join("--:|" if header.startswith(">") else "---|" for header in headers) + "\n"
    yield from map(_markdown_row, body)


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(markdown_text, cells))} |\n"


def _json(table: pd.DataFrame) -> Iterator[str]:
    yield "["
    for start in range(0, len(table), _ROWS_AT_ONCE):
        lines = ",\n".join(map(json.dumps, rows(table.iloc[start : start + _ROWS_AT_ONCE])))
        yield f"{',' if start else ''}\n{lines}"
    yield "\n]\n" if len(table) else "]\n"


def _csv(table: pd.DataFrame) -> Iterator[str]:
    texts = {str(name): _mapped(column, spreadsheet_text) for name, column in table.items() if column.dtype == "string"}
    yield table.assign(**texts).to_csv(index=False, lineterminator="\n")


def _markdown(table: pd.DataFrame) -> Iterator[str]:
    headers = [f">{name}" if _is_figure(table[name]) else name for name in table.columns]
    return markdown_table(headers, zip(*(_cells(table[name], "") for name in table.columns), strict=True))


def _text(table: pd.DataFrame) -> Iterator[str]:
    columns = []
    for name in table.columns:
        cells = [name, *map(printable, _cells(table[name], "-"))]
        width = max(map(cell_len, set(cells)))
        padded = {cell: " " * (width - cell_len(cell)) for cell in set(cells)}
        is_figure = _is_figure(table[name])
        columns.append([padded[cell] + cell if is_figure else cell + padded[cell] for cell in cells])
    return ("  ".join(line).rstrip() + "\n" for line in zip(*columns, strict=True))


def _cells(column: "pd.Series[Any]", unknown: str) -> list[str]:
    if column.dtype.kind == "M":
        column = column.dt.strftime("%Y-%m-%d %H:%M:%S")
    elif column.dtype.kind == "f":
        column = column.round(6)
    return column.astype("string").fillna(unknown).tolist()


def _mapped(column: "pd.Series[Any]", change: Callable[[str], str]) -> "pd.Series[Any]":
    return column.map({text: change(text) for text in column.dropna().unique()})


def _is_figure(column: "pd.Series[Any]") -> bool:
    return column.dtype.kind in "if"


_WRITERS: dict[str, Callable[[pd.DataFrame], Iterator[str]]] = {
    "text": _text,
    "csv": _csv,
    "json": _json,
    "markdown": _markdown,
}

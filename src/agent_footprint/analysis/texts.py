"""The text behind a table's row. Tables keep no bodies, so the capture is read again when text is first asked for."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import FootprintError
from ..model import Content, Part
from ..sources.files import CaptureFile
from ..sources.parser import Reader
from ..wire.sizes import compact
from .carriage import Carriage
from .tables import definitions_by_tool


class Texts:
    def __init__(self, carriage: Carriage, paths: Iterable[Path]) -> None:
        self._carriage = carriage
        self._unread = list(paths)
        self._contents: dict[tuple[bytes, int], Content] = {}

    def of_row(self, row: Mapping[str, Any], label: object) -> str:
        """`label` is the row's index, which tells apart several outputs of one call."""
        row = {name: value for name, value in row.items() if not pd.isna(value)}
        return "\n".join(map(self._text, self._parts(row, label)))

    def _parts(self, row: Mapping[str, Any], label: object) -> list[Part]:
        if "new_in_request" in row:
            return self._outputs(row, label)
        if "call_ordinal" in row:
            return self._first_outputs.get((row.get("conversation"), row["call_ordinal"]), [])
        if "request_ordinal" in row:
            step = self._carriage.steps[self._step_index(row)]
            context = (*step.record.request.preamble, *step.turn.history)
            return [part for part in context if part.category == row.get("category", part.category)]
        if name := row.get("tool", row.get("subject")):
            found = [(key, part) for key, part in self._definitions.items() if key[0] == row.get("server")]
            return [part for (_, tool), part in found if tool == name or row.get("kind") == "unused_server"]
        raise FootprintError("the row names no request, call or tool")

    def _outputs(self, row: Mapping[str, Any], label: object) -> list[Part]:
        carriage, index = self._carriage, self._step_index(row)
        wanted = (row.get("call_id"), row.get("call_ordinal"), row.get("serialized_bytes"))
        rows = range(*carriage.outputs.step.searchsorted([index, index + 1]))
        calls = {at: carriage.calls[carriage.output_call[at]] for at in rows}
        matches = [
            at for at, call in calls.items() if (call.call_id, call.ordinal, carriage.output_bytes[at]) == wanted
        ]
        return [
            carriage.parts[carriage.outputs.part[at]] for at in [at for at in matches if at == label] or matches[:1]
        ]

    def _step_index(self, row: Mapping[str, Any]) -> int:
        key = (row.get("conversation"), row.get("request_ordinal"))
        if key not in self._step_indexes:
            raise FootprintError(f"no request {key[1]} in conversation {key[0]}")
        return self._step_indexes[key]

    @cached_property
    def _step_indexes(self) -> dict[tuple[Any, Any], int]:
        return {(step.turn.conversation, step.turn.ordinal): at for at, step in enumerate(self._carriage.steps)}

    @cached_property
    def _definitions(self) -> dict[tuple[str | None, str], Part]:
        return definitions_by_tool(self._carriage)

    @cached_property
    def _first_outputs(self) -> dict[tuple[Any, Any], list[Part]]:
        found: dict[tuple[Any, Any], list[Part]] = {}
        for step in self._carriage.steps:
            for output in step.turn.new_outputs:
                key = (output.call.conversation, output.call.ordinal)
                found.setdefault(key, []).append(step.turn.history[output.position])
        return found

    def _text(self, part: Part) -> str:
        while _key(part) not in self._contents and self._unread:
            self._read(self._unread.pop(0))
        if (content := self._contents.get(_key(part))) is None:
            raise FootprintError("the capture has changed since it was loaded")
        if content.media:
            return f"[{content.media.kind}]"
        if content.value is None or isinstance(content.value, str):
            return content.text if content.value is None else content.value
        return compact(content.value)

    def _read(self, path: Path) -> None:
        def keep(part: Part, dialect: str, model: str | None) -> None:
            if part.content:
                self._contents.setdefault(_key(part), part.content)

        reader = Reader(keep)
        for exchange in CaptureFile(path).read():
            if request := reader.request(exchange):
                reader.reply(exchange, request)


def _key(part: Part) -> tuple[bytes, int]:
    return part.key, part.value_size

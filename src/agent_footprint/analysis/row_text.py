"""The text behind a row of any table."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import FootprintError
from ..model import Content, Part
from ..session.spans import spans_up_to
from ..wire.sizes import compact
from .profile import Profile
from .sections import label_of
from .tables.tools import SentDefinition, ToolKey, latest_definitions


class RowText:
    """Finds the parts that a row stands for, by the columns that it has."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile

    def of_row(self, row: Mapping[str, Any], label: object = None) -> str:
        """`label` is the row's index, which tells apart several outputs of one call."""
        row = {name: value for name, value in row.items() if not pd.isna(value)}
        if "requests_carried" in row and "kind" in row:
            return self._instructions(row["kind"], row.get("name"))
        return "\n".join(map(_wire_text, self._profile.session.texts.contents(self._parts(row, label))))

    def of_calls(self) -> list[str]:
        """For every row of `calls`, with one reading of each file."""
        self._profile.session.texts.contents([part for parts in self._first_outputs.values() for part in parts])
        calls = self._profile.spans.issued_in
        return [self.of_row({"conversation": call.conversation, "call_ordinal": call.ordinal}) for call in calls]

    def _parts(self, row: Mapping[str, Any], label: object) -> list[Part]:
        if "new_in_request" in row:
            return self._output(row, label)
        if "call_ordinal" in row:
            return self._first_outputs.get((row.get("conversation"), row["call_ordinal"]), [])
        if "request_ordinal" in row:
            parts = [span.part for span in self._profile.steps[self._step_index(row)].context.spans()]
            return [part for part in parts if part.category == row.get("category", part.category)]
        if "requests" in row and "conversation" in row:
            return self._last_context(row["conversation"])
        name = row.get("tool", row.get("subject"))
        if not name:
            raise FootprintError("the row names no request, call or tool")
        whole_server = "kind" in row and name == row.get("server")
        return [
            definition.part
            for (server, tool), definition in self._definitions.items()
            if server == row.get("server") and (tool == name or whole_server)
        ]

    def _instructions(self, kind: str, name: str | None) -> str:
        """Each distinct text from that source, in the order that they came."""
        sections = self._profile.sections
        numbers = [number for number, key in enumerate(sections.keys) if label_of(key) == (kind, name)]
        rows = {
            sections.spans.spans[row].part.content_id: row for row in np.flatnonzero(np.isin(sections.key, numbers))
        }
        contents = self._profile.session.texts.contents([sections.spans.spans[row].part for row in rows.values()])
        texts = (sections.text(int(row), content) for row, content in zip(rows.values(), contents, strict=True))
        return "\n".join(dict.fromkeys(texts))

    def _last_context(self, conversation: str) -> list[Part]:
        """That of the last turn, or of the last request where there is no turn."""
        steps = [step for step in self._profile.steps if step.conversation == conversation and step.has_context]
        turns = [step for step in steps if step.kind == "turn"] or steps
        return [span.part for span in turns[-1].context.spans()] if turns else []

    def _output(self, row: Mapping[str, Any], label: object) -> list[Part]:
        index = self._step_index(row)
        spans = spans_up_to(self._profile.steps[index].context.history)
        outputs = [span for span in spans if span.is_output]
        wanted = (row.get("call_id"), row.get("call_ordinal"), row.get("serialized_bytes"))
        matches = {
            at: span.part
            for at, span in enumerate(outputs, self._first_output_rows[index])
            if (span.answers.call_id, span.answers.ordinal, span.part.value_size) == wanted
        }
        return [part for at, part in matches.items() if at == label] or list(matches.values())[:1]

    def _step_index(self, row: Mapping[str, Any]) -> int:
        key = (row.get("conversation"), row.get("request_ordinal"))
        if key not in self._step_indexes:
            raise FootprintError(f"no request {key[1]} in conversation {key[0]}")
        return self._step_indexes[key]

    @cached_property
    def _step_indexes(self) -> dict[tuple[Any, Any], int]:
        return {(step.conversation, step.ordinal): index for index, step in enumerate(self._profile.steps)}

    @cached_property
    def _first_output_rows(self) -> list[int]:
        """For each step, where its rows start in `outputs`."""
        steps, _ = self._profile.spans.output_rows
        return [int(row) for row in steps.searchsorted(range(len(self._profile.steps)))]

    @cached_property
    def _definitions(self) -> dict[ToolKey, SentDefinition]:
        return latest_definitions(self._profile.spans)

    @cached_property
    def _first_outputs(self) -> dict[tuple[Any, Any], list[Part]]:
        found: dict[tuple[Any, Any], list[Part]] = {}
        for step in self._profile.steps:
            for span in step.new_outputs:
                found.setdefault((span.answers.conversation, span.answers.ordinal), []).append(span.part)
        return found


def _wire_text(content: Content) -> str:
    """A string as it is, and any other value as the JSON that was sent."""
    if content.media:
        return f"[{content.media.kind}]"
    if content.value is None:
        return content.text
    return content.value if isinstance(content.value, str) else compact(content.value)

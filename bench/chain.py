"""One conversation whose history the server holds, so that the capture is small and the context keeps growing."""

import json
import sys
import tempfile
from pathlib import Path

from .results import Row
from .timing import FOOTPRINT, interleaved, measure, ratio_row


def rows(quick: bool) -> list[Row]:
    turns, rounds = (600, 1) if quick else (6000, 5)
    with tempfile.TemporaryDirectory(prefix="footprint-bench-") as name:
        long, short = _write(Path(name, "long.har"), turns), _write(Path(name, "short.har"), turns // 10)
        costs = interleaved(
            {"long chain": (FOOTPRINT, "report", long), "short chain": (FOOTPRINT, "report", short)}, rounds
        )
        print("offline: the long chain's memory", file=sys.stderr)
        peak = measure(FOOTPRINT, "report", long, watch_memory=True).megabytes
    return [
        Row("Chain: peak memory of `report` on 6,000 chained turns", "400 MB", f"{peak:.0f} MB", peak < 400),
        ratio_row("Chain: its time, against 600 turns", costs["long chain"], costs["short chain"], 12),
    ]


def _write(path: Path, turns: int) -> Path:
    path.write_text(json.dumps({"log": {"entries": list(map(har_entry, range(turns)))}}))
    return path


def har_entry(turn: int) -> dict:
    tool = {
        "type": "function",
        "name": "look_up",
        "description": "Looks up a record.",
        "parameters": {"type": "object"},
    }
    request = {"model": "gpt-5", "tools": [tool], "input": [{"role": "user", "content": "Go through the records."}]}
    if turn:
        output = {
            "type": "function_call_output",
            "call_id": f"c{turn - 1}",
            "output": f"Record {turn} is in order. " * 8,
        }
        request |= {"previous_response_id": f"r{turn - 1}", "input": [output]}
    call = {
        "type": "function_call",
        "call_id": f"c{turn}",
        "name": "look_up",
        "arguments": json.dumps({"record": turn}),
    }
    usage = {"input_tokens": 60 + 80 * turn, "input_tokens_details": {"cached_tokens": 80 * turn // 128 * 128}}
    reply = {"id": f"r{turn}", "object": "response", "output": [call], "usage": usage | {"output_tokens": 20}}
    return {
        "request": {
            "method": "POST",
            "url": "http://127.0.0.1/v1/responses",
            "postData": {"text": json.dumps(request)},
        },
        "response": {"status": 200, "content": {"text": json.dumps(reply)}},
    }

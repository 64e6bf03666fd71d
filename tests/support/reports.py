"""Probe reports made to order, from the run of a stored one."""

import json
from pathlib import Path

from agent_footprint.formats.probe_report import Projection

_STORED = json.loads((Path(__file__).parents[1] / "probe" / "data" / "report-1.json").read_text())
_RUN = _STORED["rows"][0]


def loss(rule, tool="find", **more):
    return {"rule": rule, "server": "shop", "tool": tool, **more}


def run(variant, *, tools=None, results=None, losses=(), instructions=0, **more):
    """`tools` and `results` map names to tokens, at four bytes each. A tool with None was never shown."""
    tools = {"find": 50} if tools is None else tools
    results = {"find": 1000} if results is None else results
    client, mode = variant.split()
    definitions = [{"server": "shop", "tool": name, "declared_bytes": 200, "declared_tokens": 50} for name in tools]
    for definition, (name, tokens) in zip(definitions, tools.items(), strict=True):
        if tokens is not None:
            definition.update(projected_name=name, projected_bytes=4 * tokens, projected_tokens=tokens)
    projections = [
        _RUN["projections"][1] | {"server": "shop", "tool": name, "request_bytes": 4 * tokens, "request_tokens": tokens}
        for name, tokens in results.items()
    ]
    total = 5000 + instructions + sum(tokens or 0 for tokens in tools.values()) + sum(results.values())
    sizes = {"declared_bytes": 4 * instructions, "projected_bytes": 4 * instructions, "projected_tokens": instructions}
    row = {
        "client": client,
        "mode": mode,
        "definitions": definitions,
        "projections": projections,
        "instructions": [{"server": "shop", **sizes}],
        "losses": list(losses),
        "requests": [_RUN["requests"][0] | {"estimated_input_tokens": total}],
        "estimated_input_tokens": total,
    }
    return _RUN | row | more


def report(path, *runs):
    verdict = "PASS" if all(each["passed"] for each in runs) else "INCONCLUSIVE"
    path.write_text(json.dumps(_STORED | {"harness_status": verdict, "rows": runs}))
    return path


def crashed(variant):
    return run(variant, tools={}, results={}, requests=[], passed=False, problems=["the server exited"]) | {
        "instructions": None,
        "estimated_input_tokens": None,
    }


def without_parameters(variant, *names):
    """A run in which `find` loses these parameters."""
    row = run(variant, losses=[loss("dropped_parameters", detail=", ".join(names))])
    row["definitions"][0]["parameters_lost"] = names
    return row


def without_parts(variant, *parts):
    """A run in which the result of `find` loses these parts, of 100 bytes each."""
    row = run(variant)
    sizes = {"dropped": parts, "dropped_bytes": dict.fromkeys(parts, 100), "lost_bytes": 100 * len(parts)}
    row["projections"][0] |= sizes | {"truncated": False}
    row["losses"] = [each.model_dump() for each in Projection(**row["projections"][0]).losses()]
    return row


def searching(size):
    """A run with no call, in which the probe's search for the definitions returned `size` bytes."""
    output = _RUN["target_output"] | {"tool": "ToolSearch", "serialized_bytes": size, "new_in_request": True}
    return run("claude tool-search", results={}, requests=[_RUN["requests"][0] | {"outputs": [output]}])

"""Sessions with Claude, billed by a small provider that keeps its own cache and shares no code with the replay."""

import json
from dataclasses import dataclass, field, replace

from agent_footprint import load
from tests.support.synthetic import PATHS, flow, prose, run_of, write

MODEL = "claude-sonnet-4-6"
# USD for a million tokens. The names are those of a price file.
RATES = {"input": 10, "cache_read": 1, "cache_write": 12, "cache_write_1h": 20, "output": 50}
CLAUDE_CODE = {"user-agent": "claude-cli/2.1.0"}
START = 1_790_000_000
OUTPUT_TOKENS = 10


@dataclass(frozen=True)
class Round:
    """A call and its result, or without a tool the user's next words, and the pause before the next request."""

    text: str
    tool: str | None = "mcp__docs__search"
    pause: float = 5
    arguments: dict | None = None


@dataclass(frozen=True)
class Script:
    """A conversation: a first request, and one more after each round."""

    rounds: list[Round]
    tools: tuple[str, ...] = ("mcp__docs__search",)
    late_tools: tuple[str, ...] = ()  # offered from the third request on
    system: str = prose(900)
    prompt: str = "go"
    model: str = MODEL
    lifetime: int = 300
    misses: tuple[int, ...] = ()  # the requests in which the cache fails for no reason, counted from 0
    start: float = START
    headers: dict = field(default_factory=dict)

    def but(self, **changes):
        return replace(self, **changes)

    def requests(self):
        """Each one's time and body."""
        messages, at = [{"role": "user", "content": self.prompt}], self.start
        yield at, self._body(messages, 0)
        for number, each in enumerate(self.rounds, 1):
            messages, at = [*messages, *_messages(each, number, self.prompt)], at + each.pause
            yield at, self._body(messages, number)

    def _body(self, messages, number):
        names = self.tools + (self.late_tools if number >= 2 else ())
        tools = [{"name": name, "description": prose(150), "input_schema": {"type": "object"}} for name in names]
        mark = {"type": "ephemeral", "ttl": "1h" if self.lifetime == 3600 else "5m"}
        return {
            "model": self.model,
            "max_tokens": 9,
            "cache_control": mark,
            "tools": tools,
            "system": self.system,
            "messages": messages,
        }


def _messages(each, number, prompt):
    if each.tool is None:
        return [{"role": "assistant", "content": f"done {number}"}, {"role": "user", "content": each.text}]
    call_id = f"toolu_{prompt}{number}"
    call = {"type": "tool_use", "id": call_id, "name": each.tool, "input": each.arguments or {"n": number}}
    result = {"type": "tool_result", "tool_use_id": call_id, "content": each.text}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]


def _flow(script, at, body, usage=None):
    reply = {"id": f"msg_{at}", "type": "message", "role": "assistant", "content": [], "stop_reason": "end_turn"}
    return flow(
        body, reply | ({"usage": usage} if usage else {}), path=PATHS["anthropic"], at=at, headers=script.headers
    )


def billed_flows(folder, script):
    """The provider counts tokens as the product estimates them, so that only the replay is under test."""
    requests = list(script.requests())
    sizes = run_of(folder, *(_flow(script, *each) for each in requests)).requests["estimated_input_tokens"].tolist()
    flows, held, held_tokens, used_at = [], "", 0, 0
    for number, ((at, body), size) in enumerate(zip(requests, sizes, strict=True)):
        text = json.dumps([body["tools"], body["system"], *body["messages"]])[:-1]
        hits = text.startswith(held) and at - used_at <= script.lifetime and number not in script.misses
        read = held_tokens if hits else 0
        usage = {
            "input_tokens": 0,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": size - read,
            "cache_creation": {"ephemeral_1h_input_tokens": size - read if script.lifetime == 3600 else 0},
            "output_tokens": OUTPUT_TOKENS,
        }
        flows.append(_flow(script, at, body, usage))
        held, held_tokens, used_at = text, size, at
    return flows


def price_file(folder):
    path = folder / "prices.toml"
    path.write_text(f'[models."{MODEL}"]\n' + "".join(f"{name} = {rate}\n" for name, rate in RATES.items()))
    return path


def billed_capture(folder, *scripts):
    flows = [each for script in scripts for each in billed_flows(folder, script)]
    return write(folder / f"billed-{len(list(folder.iterdir()))}.flow", flows)


def billed(folder, *scripts, **filters):
    return load(billed_capture(folder, *scripts), prices=price_file(folder), **filters)

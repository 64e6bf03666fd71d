"""The four dialects, and inputs that are known to mislead other tools."""

import base64
import gzip
import json
import random
import struct

import pytest

from tests.support.synthetic import (
    PATHS,
    answer,
    ask,
    call,
    column,
    flow,
    output,
    prose,
    run_of,
    size,
    socket_flow,
    sse,
    user,
)

RESULT = 'é "x"\n'
CLAUDE = {"model": "claude-sonnet-4-5", "max_tokens": 10}
REQUESTS = {
    "responses": ask(user("go"), call("a", "find"), output("a", RESULT)),
    "chat": {
        "model": "gpt-4o",
        "messages": [
            user("go"),
            {
                "role": "assistant",
                "tool_calls": [{"id": "a", "type": "function", "function": {"name": "find", "arguments": "{}"}}],
            },
            {"role": "tool", "tool_call_id": "a", "content": RESULT},
        ],
    },
    "anthropic": CLAUDE
    | {
        "messages": [
            user("go"),
            {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "find", "input": {}}]},
            user([{"type": "tool_result", "tool_use_id": "a", "content": RESULT}]),
        ]
    },
    "gemini": {
        "contents": [
            {"role": "user", "parts": [{"text": "go"}]},
            {"role": "model", "parts": [{"function_call": {"name": "find", "args": {}}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "find", "response": {"output": RESULT}}}]},
        ]
    },
}
ANTHROPIC_EVENTS = [
    {
        "type": "message_start",
        "message": {"usage": {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1}},
    },
    {
        "type": "content_block_start",
        "index": 0,
        "content_block": {"type": "tool_use", "id": "b", "name": "next", "input": {}},
    },
    {"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": '{"q":'}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": "1}"}},
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 10}},
    {"type": "message_stop"},
]
# Each issues one call, `next`, and reports 100 tokens in, 40 of them cached, and 10 out.
STREAMS = {
    "responses": [
        {"type": "response.output_item.done", "item": call("b", "next")},
        {"type": "response.completed", "response": answer(usage=100, cached=40)},
    ],
    "chat": [
        {
            "choices": [
                {"delta": {"tool_calls": [{"index": 0, "id": "b", "function": {"name": "next", "arguments": "{"}}]}}
            ]
        },
        {"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": "}"}}]}}]},
        {
            "choices": [{"delta": {}, "finish_reason": "tool_calls"}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 40}},
        },
    ],
    "anthropic": ANTHROPIC_EVENTS,
    "gemini": [
        {"candidates": [{"content": {"parts": [{"functionCall": {"name": "next", "args": {}}}]}}]},
        {
            "candidates": [{"finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": 100,
                "cachedContentTokenCount": 40,
                "candidatesTokenCount": 4,
                "thoughtsTokenCount": 6,
            },
        },
    ],
}
dialects = pytest.mark.parametrize("dialect", PATHS)


def usage_of(run):
    return [column(run.requests, name)[0] for name in ("reported_input_tokens", "cached_input_tokens", "output_tokens")]


def tokens_of(run, category, request=1):
    return run.context.set_index(["request_ordinal", "category"])["tokens"][request, category]


def claude(messages, usage=None, **more):
    reply = {"type": "message", "content": [], **({"usage": usage} if usage else {})}
    return flow(CLAUDE | {"messages": messages} | more, reply, path=PATHS["anthropic"])


@dialects
@pytest.mark.parametrize("gateway", [False, True])
def test_a_stream_with_no_content_type_by_path_and_by_shape(tmp_path, dialect, gateway):
    run = run_of(tmp_path, flow(REQUESTS[dialect], sse(*STREAMS[dialect]), path="/llm" if gateway else PATHS[dialect]))
    row = run.requests.iloc[0]
    assert (row.dialect, row.transport, row.outcome, usage_of(run)) == (dialect, "sse", "completed", [100, 40, 10])
    assert column(run.calls, "tool") == ["find", "next"]
    assert column(run.outputs, "serialized_bytes") == [size({"output": RESULT} if dialect == "gemini" else RESULT)]
    assert list(run.context[["bytes", "tokens", "attributed_tokens"]].sum()) == [
        row.bytes,
        row.estimated_input_tokens,
        100,
    ]


@dialects
@pytest.mark.parametrize(
    ("error", "outcome", "integrity"), [(None, "cut", False), ("Client disconnected.", "cancelled", None)]
)
def test_a_stream_without_its_terminal_event(tmp_path, dialect, error, outcome, integrity):
    run = run_of(tmp_path, flow(REQUESTS[dialect], sse(*STREAMS[dialect])[:-12], path=PATHS[dialect], error=error))
    assert (column(run.requests, "outcome"), column(run.requests, "proxy_integrity")) == ([outcome], [integrity])


def test_a_hang_up_after_the_terminal_event_is_complete(tmp_path):
    run = run_of(tmp_path, flow(REQUESTS["responses"], sse(*STREAMS["responses"]), error="Client disconnected."))
    assert column(run.requests, "outcome") == ["completed"]


def test_a_gzip_stream_and_one_that_ends_early(tmp_path):
    packed, headers = gzip.compress(sse(*STREAMS["responses"])), {"content-encoding": "gzip"}
    body = gzip.compress(json.dumps(REQUESTS["responses"]).encode())
    run = run_of(
        tmp_path,
        flow(body, packed, headers=headers, response_headers=headers),
        flow(body, packed[:-40], headers=headers, response_headers=headers),
        flow(body[:-40], packed, headers=headers, response_headers=headers),
    )
    assert column(run.requests, "reported_input_tokens") == [100, None, 100]
    assert column(run.requests, "outcome") == ["completed", "cut", "completed"]
    assert column(run.requests, "problem") == [None, None, "the request body is not JSON"]
    assert (run.requests["wire_bytes"][0], run.requests["bytes"][0]) == (len(body), len(gzip.decompress(body)))


def test_a_warm_up_is_its_own_kind_and_its_content_is_inherited(tmp_path):
    def done(id):
        return False, {"type": "response.completed", "response": answer(id=id)}

    warm_up = {"type": "response.create", "generate": False, **ask({"role": "developer", "content": prose(300)})}
    turn = {"type": "response.create", **ask(user("go"), previous_response_id="w")}
    run = run_of(tmp_path, socket_flow((True, warm_up), done("w"), (True, {"type": "ping"}), (True, turn), done("t")))
    assert column(run.requests, "kind") == ["warmup", "turn"]
    assert tokens_of(run, "instructions", 2) == tokens_of(run, "instructions", 1) > 300


@pytest.mark.parametrize(
    ("total", "expected"), [({}, 1900), ({"total_tokens": 1010}, 1000), ({"total_tokens": 1910}, 1900)]
)
def test_a_gateway_that_counts_cached_tokens_within_input_tokens(tmp_path, total, expected):
    usage = {"input_tokens": 1000, "cache_read_input_tokens": 900, "output_tokens": 10, **total}
    assert usage_of(run_of(tmp_path, claude([user("go")], usage))) == [expected, 900, 10]


def test_each_iteration_is_billed_at_its_own_model(tmp_path):
    iterations = [
        {"type": "compaction", "input_tokens": 180_000, "output_tokens": 1000},
        {"type": "advisor_message", "model": "claude-haiku-4-5", "input_tokens": 10_000, "output_tokens": 0},
        {"type": "message", "input_tokens": 23_000, "output_tokens": 100},
    ]
    usage = {"input_tokens": 23_000, "output_tokens": 100, "iterations": iterations}
    row = run_of(tmp_path, claude([user("go")], usage)).requests.iloc[0]
    assert (row.reported_input_tokens, row.billed_input_tokens) == (23_000, 213_000)
    assert row.cost_usd == pytest.approx((203_000 * 3 + 1100 * 15 + 10_000 * 1) / 1e6)


def test_usage_that_sums_passes_is_not_spread_over_the_context(tmp_path):
    usage = {"input_tokens": 9000, "output_tokens": 5, "server_tool_use": {"web_search_requests": 2}}
    run = run_of(tmp_path, claude([user("go")], usage))
    assert (usage_of(run)[0], column(run.requests, "reported_context_tokens")) == (9000, [None])
    assert run.context["attributed_tokens"].isna().all()


def test_writes_for_an_hour_cost_more_than_writes_for_five_minutes(tmp_path):
    usage = {"input_tokens": 0, "output_tokens": 0, "cache_creation_input_tokens": 3000}
    run = run_of(tmp_path, claude([user("go")], usage | {"cache_creation": {"ephemeral_1h_input_tokens": 1000}}))
    assert run.requests["cost_usd"][0] == pytest.approx((2000 * 3.75 + 1000 * 6) / 1e6)


@pytest.mark.parametrize(("read", "cause"), [(3000, None), (0, "nonce")])
def test_a_billing_nonce_and_a_moving_cache_mark(tmp_path, read, cause):
    def system(nonce):
        return [
            {"type": "text", "text": f"x-anthropic-billing-header: cch={nonce};"},
            {"type": "text", "text": prose(900)},
        ]

    marked = user([{"type": "text", "text": "go", "cache_control": {"type": "ephemeral"}}])
    later = [user("go"), {"role": "assistant", "content": "ok"}, marked]
    run = run_of(
        tmp_path,
        claude([marked], {"input_tokens": 3000, "cache_read_input_tokens": 0}, system=system("a1")),
        claude(later, {"input_tokens": 3010 - read, "cache_read_input_tokens": read}, system=system("b2")),
    )
    assert column(run.requests, "request_ordinal") == [1, 2]
    assert (column(run.requests, "prefix_share"), column(run.requests, "cache_break")) == ([None, 1], [None, cause])


def test_an_image_in_a_result_counts_by_its_dimensions(tmp_path):
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", 750, 600)
    data = base64.b64encode(header + random.Random(1).randbytes(300_000)).decode()
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    run = run_of(tmp_path, claude([user([{"type": "tool_result", "tool_use_id": "a", "content": [image]}])]))
    assert tokens_of(run, "media") == pytest.approx(750 * 600 / 750, rel=0.05)
    assert run.outputs["tokens"][0] == tokens_of(run, "media") + tokens_of(run, "tool_outputs")
    assert column(run.outputs, "serialized_bytes") == [size([image])]


def test_encrypted_reasoning_has_bytes_and_is_not_tokenised_as_text(tmp_path):
    sealed = base64.b64encode(random.Random(1).randbytes(30_000)).decode()
    item = {"type": "reasoning", "summary": [], "encrypted_content": sealed}
    run, as_text = run_of(tmp_path, flow(ask(user("go"), item))), run_of(tmp_path, flow(ask(user(sealed))))
    assert run.context.set_index("category")["bytes"]["reasoning"] == size(item)
    assert tokens_of(run, "reasoning") < tokens_of(as_text, "user") / 3


def test_the_hidden_tool_prompt_is_charged_once(tmp_path):
    tools = [{"name": f"t{n}", "description": "Does it.", "input_schema": {"type": "object"}} for n in range(3)]
    run = run_of(tmp_path, claude([user("go")], tools=tools))
    assert run.tools["definition_tokens"].max() < 100
    assert tokens_of(run, "tool_definitions") - run.tools["definition_tokens"].sum() > 200


def test_a_deferred_tool_counts_from_the_request_that_loads_it(tmp_path):
    tools = [
        {"name": name, "description": prose(200), "input_schema": {}, "defer_loading": True} for name in ("a", "b")
    ]
    search = {"role": "assistant", "content": [{"type": "tool_use", "id": "s", "name": "ToolSearch", "input": {}}]}
    found = user(
        [{"type": "tool_result", "tool_use_id": "s", "content": [{"type": "tool_reference", "tool_name": "a"}]}]
    )
    run = run_of(tmp_path, claude([user("go")], tools=tools), claude([user("go"), search, found], tools=tools))
    rows = run.tools.set_index("tool")
    assert list(rows["requests_offered"][["a", "b"]]) == [1, 0]
    assert list(rows["carried_tokens"][["a", "b"]]) == [rows["definition_tokens"]["a"], 0]
    assert column(run.requests, "tools_bytes") == [size(tools)] * 2
    assert column(run.requests, "cache_break") == [None, None]


def test_server_side_tools_are_calls_with_outputs(tmp_path):
    result = [{"type": "web_search_result", "title": "T", "encrypted_content": "QUJD" * 500}]
    blocks = [
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "q"}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": result},
    ]
    hosted = {
        "type": "mcp_call",
        "id": "m",
        "server_label": "wiki",
        "name": "ask",
        "arguments": "{}",
        "output": "found",
    }
    run = run_of(
        tmp_path, claude([user("go"), {"role": "assistant", "content": blocks}]), flow(ask(user("hi"), hosted))
    )
    assert (column(run.calls, "tool"), column(run.calls, "server")) == (["web_search", "ask"], [None, "wiki"])
    assert column(run.calls, "serialized_bytes") == [size(result), 7]
    assert column(run.tools, "origin") == ["provider"] * 2


def test_bedrock_frames_and_the_model_in_the_path(tmp_path):
    def frame(event):
        payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
        return struct.pack(">III", len(payload) + 16, 0, 0) + payload + bytes(4)

    body = {"anthropic_version": "bedrock-2023-05-31", "messages": [user("go")]}
    path = "/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/invoke-with-response-stream"
    headers = {"content-type": "application/vnd.amazon.eventstream"}
    run = run_of(tmp_path, flow(body, b"".join(map(frame, ANTHROPIC_EVENTS)), path=path, response_headers=headers))
    assert (run.requests["model"][0], usage_of(run)) == ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", [100, 40, 10])


def test_code_assist_wraps_gemini_in_an_envelope(tmp_path):
    body = {"model": "gemini-2.5-pro", "project": "p", "request": REQUESTS["gemini"]}
    events = sse(*({"response": event} for event in STREAMS["gemini"]))
    run = run_of(tmp_path, flow(body, events, path="/v1internal:streamGenerateContent?alt=sse"))
    assert (run.requests["model"][0], usage_of(run), len(run.outputs)) == ("gemini-2.5-pro", [100, 40, 10], 1)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/messages/count_tokens", REQUESTS["anthropic"]),
        ("/v1/responses/input_tokens", REQUESTS["responses"]),
        ("/v1beta/models/m:countTokens", REQUESTS["gemini"]),
        ("/v1/embeddings", {"model": "m", "input": ["a"]}),
        ("/gateway", {"model": "m", "input": "embed me"}),
        ("/v1/messages?session=1", {"jsonrpc": "2.0", "method": "ping"}),
        ("/v1/messages", {"to": "+15550100", "text": "on my way"}),
        ("/upload", b"\0\1"),
    ],
)
def test_other_traffic_gives_no_row(tmp_path, path, body):
    run = run_of(tmp_path, flow(body, {}, path=path))
    assert (len(run.requests), "is a model request" in run.warnings[0]) == (0, True)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"<html>", "not a JSON object"),
        (b'{"input": [1,', "not JSON"),
        (b"", "empty"),
        (b'{"input":[' + b"[" * 300 + b"]" * 300 + b"]}", "nested deeper"),
        (b'{"a":' + b"[" * 10**6, "nested deeper"),
    ],
)
def test_an_unreadable_body_keeps_its_row(tmp_path, body, cause):
    run = run_of(tmp_path, flow(body, answer()))
    assert cause in run.requests["problem"][0]
    assert column(run.requests, "estimated_input_tokens") == [None]
    assert (column(run.context, "category"), column(run.context, "bytes")) == (["other"], [len(body)])


def test_an_unknown_item_is_other(tmp_path):
    run = run_of(tmp_path, flow(ask({"type": "hologram", "data": prose(100)})))
    assert tokens_of(run, "other") > 100


@pytest.mark.parametrize(
    ("value", "present"),
    [
        ([{"type": "input_text", "text": json.dumps({"a": json.dumps({"structuredContent": 1}, indent=1)})}], True),
        ({"deep": [{"structured_content": None}]}, True),
        ('the key "structuredContent": is documented', False),
    ],
)
def test_the_structured_key(tmp_path, value, present):
    assert column(run_of(tmp_path, flow(ask(output("a", value)))).outputs, "structured_key_present") == [present]


def test_requests_sent_without_waiting_get_their_own_usage(tmp_path):
    asked = [(True, {"type": "response.create", **ask(user(text))}) for text in "ab"]
    answered = [(False, {"type": "response.completed", "response": answer(usage=usage)}) for usage in (100, 200)]
    requests = run_of(tmp_path, socket_flow(*asked, *answered)).requests
    assert (column(requests, "outcome"), column(requests, "reported_input_tokens")) == (["completed"] * 2, [100, 200])


def test_a_cancel_that_the_server_confirms_is_no_cut(tmp_path):
    requests = run_of(tmp_path, flow(ask(user("go")), sse({"type": "response.cancelled", "response": {}}))).requests
    assert (column(requests, "outcome"), column(requests, "integrity_fault")) == (["cancelled"], [None])


def test_usage_that_was_not_given_is_unknown(tmp_path):
    no_input = flow(ask(user("go")), answer() | {"usage": {"output_tokens": 10}})
    cancelled = flow(REQUESTS["anthropic"], sse(ANTHROPIC_EVENTS[0]), path="/v1/messages", error="Client disconnected.")
    requests = run_of(tmp_path, no_input, cancelled).requests
    assert (column(requests, "cost_usd")[0], column(requests, "output_tokens")) == (None, [10, None])


def test_an_impossible_status_is_unknown(tmp_path):
    assert column(run_of(tmp_path, flow(ask(user("go")), answer(), status=10**20)).requests, "status") == [None]

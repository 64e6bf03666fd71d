"""Usage, wherever servers put it, and the terms and settings that prices and caches depend on."""

import json

import pytest

from agent_footprint.model import Terms, Usage
from tests.dialects.exchanges import reply_of, request_of
from tests.support.synthetic import answer, sse, user

COUNTS = {"prompt_tokens": 800, "completion_tokens": 30}
PLAIN = Usage(input_tokens=800, output_tokens=30)
CACHED = PLAIN._replace(cached_tokens=640)
STOP = {"index": 0, "delta": {}, "finish_reason": "stop"}
METRICS = {"amazon-bedrock-invocationMetrics": {"inputTokenCount": 800, "outputTokenCount": 30}}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"prompt_cache_hit_tokens": 640, "prompt_cache_miss_tokens": 160}, CACHED),
        ({"cached_tokens": 640}, CACHED),
        ({"num_cached_tokens": 640, "prompt_tokens_details": {"cached_tokens": 0}}, CACHED),
        ({"prompt_tokens": 160, "cache_read_input_tokens": 640, "total_tokens": 830}, CACHED),
        ({"input_tokens": 0, "output_tokens": 0, "total_tokens": 830}, PLAIN),
        ({"total_tokens": 900}, PLAIN._replace(output_tokens=100, reasoning_tokens=70)),
        (
            {"total_tokens": 900, "completion_tokens_details": {"reasoning_tokens": 70}},
            PLAIN._replace(output_tokens=100, reasoning_tokens=70),
        ),
        (
            {"total_tokens": 830, "completion_tokens_details": {"reasoning_tokens": 9}},
            PLAIN._replace(reasoning_tokens=9),
        ),
        (
            {"prompt_tokens_details": {"audio_tokens": 5}, "completion_tokens_details": {"audio_tokens": 7}},
            PLAIN._replace(input_audio_tokens=5, output_audio_tokens=7),
        ),
        ({"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}, None),
    ],
)
def test_vendors_own_fields(fields, expected):
    assert reply_of("chat", {"choices": [STOP], "usage": COUNTS | fields}).usage == expected


@pytest.mark.parametrize(
    "chunks",
    [
        [{"choices": [STOP | {"usage": COUNTS}]}],
        [{"choices": [STOP], "x_groq": {"usage": COUNTS}}],
        [{"choices": [STOP], **METRICS}],
        [{"choices": [STOP], "usage": COUNTS}, {"choices": [], "usage": dict.fromkeys(COUNTS, 0)}],
        [{"usage": {"prompt_tokens": 800, "completion_tokens": 1}}, {"usage": {"completion_tokens": 30}}],
        [{"usage": {"prompt_tokens": 800, "total_tokens": 800}}, {"usage": COUNTS | {"total_tokens": 830}}],
    ],
)
def test_where_a_chat_stream_has_its_usage(chunks):
    assert reply_of("chat", sse(*chunks, "[DONE]")).usage == PLAIN


def test_bedrocks_counts_in_headers():
    headers = {"x-amzn-bedrock-input-token-count": "800", "x-amzn-bedrock-output-token-count": "30"}
    assert reply_of("chat", {"choices": [STOP]}, response_headers=headers).usage == PLAIN


@pytest.mark.parametrize("content_type", ["application/x-ndjson", ""])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_ollamas_json_lines(content_type, line_end):
    lines = [
        {"message": {"tool_calls": [{"function": {"name": "ls", "arguments": {"n": n}}}]}, "done": False} for n in "ab"
    ]
    lines.append({"message": {"content": ""}, "done": True, "prompt_eval_count": 800, "eval_count": 30})
    whole, cut = (
        reply_of(
            "chat",
            "".join(json.dumps(line) + line_end for line in sent).encode(),
            path="/api/chat",
            response_headers={"content-type": content_type},
        )
        for sent in (lines, lines[:2])
    )
    assert (whole.usage, whole.finished, [part.name for part in whole.parts]) == (PLAIN, True, ["ls", "ls"])
    assert (cut.usage, cut.finished) == (None, False)


@pytest.mark.parametrize(
    ("start", "delta", "stop", "expected"),
    [
        (
            {"input_tokens": 160, "cache_read_input_tokens": 640},
            {"input_tokens": 0, "cache_read_input_tokens": 0},
            {},
            640,
        ),
        (
            {"input_tokens": 160, "cache_read_input_tokens": 640},
            {"input_tokens": 160, "cache_read_input_tokens": 0},
            {},
            640,
        ),
        ({"input_tokens": 0}, {"input_tokens": 800}, {}, None),
        ({"input_tokens": 790}, {"input_tokens": 0, "cache_read_input_tokens": 800}, {}, 800),
        ({"input_tokens": 0}, {}, METRICS, None),
    ],
)
def test_placeholders_in_an_anthropic_stream(start, delta, stop, expected):
    stream = sse(
        {"type": "message_start", "message": {"usage": start | {"output_tokens": 1}}},
        {"type": "message_delta", "delta": {}, "usage": delta | {"output_tokens": 30}},
        {"type": "message_stop", **stop},
    )
    assert reply_of("anthropic", stream).usage == PLAIN._replace(cached_tokens=expected)


def iteration(kind, tokens, output=5, model=None):
    return {"type": kind, "input_tokens": tokens, "output_tokens": output, "model": model}


@pytest.mark.parametrize(
    ("top", "iterations", "context"),
    [
        (700, [iteration("compaction", 90), iteration("message", 700)], 700),
        (700, [iteration("message", 700), iteration("compaction", 90)], 700),
        (1500, [iteration("message", 700), iteration("advisor_message", 90, 5, "b"), iteration("message", 800)], 700),
        (700, [iteration("message", 900, 5, "a"), iteration("fallback_message", 700, 5, "b")], 700),
        (700, [iteration("fallback_message", 700, 5, "b")], 700),
        (0, [iteration("message", 700)], 700),
        (0, [iteration("compaction", 9000)], None),
    ],
)
def test_every_iteration_is_billed_and_the_first_answering_one_is_the_context(top, iterations, context):
    reply = reply_of("anthropic", {"usage": {"input_tokens": top, "output_tokens": 0, "iterations": iterations}})
    assert [(each.input_tokens, each.model) for each in reply.passes] == [
        (i["input_tokens"], i["model"]) for i in iterations
    ]
    assert reply.context_tokens == context


@pytest.mark.parametrize(
    ("category", "output", "billed"), [("cyber", 0, 0), (None, 0, 0), ("bio", 0, 900), ("cyber", 4, 900)]
)
def test_a_refusal_is_billed_by_its_category_and_its_output(category, output, billed):
    iterations = [iteration("message", 900, output, "a"), iteration("fallback_message", 700, 5, "b")]
    hop = {"type": "fallback", "trigger": {"category": category}}
    fallen_back = reply_of("anthropic", {"content": [hop], "usage": iterations[1] | {"iterations": iterations}})
    assert [each.input_tokens for each in fallen_back.passes] == [billed, 700]
    refused = reply_of(
        "anthropic", {"stop_reason": "refusal", "stop_details": {"category": category}, "usage": iterations[0]}
    )
    assert (refused.usage.input_tokens, [each.input_tokens for each in refused.passes]) == (900, [billed])


@pytest.mark.parametrize(("stated", "expected"), [({}, 2), ({"tool_usage": {"web_search": {"num_requests": 3}}}, 3)])
def test_page_actions_are_no_searches(stated, expected):
    actions = ["search", "open_page", "find_in_page", "search"]
    items = [{"type": "web_search_call", "id": f"w{n}", "action": {"type": kind}} for n, kind in enumerate(actions)]
    assert reply_of("responses", answer(*items, usage=50) | stated).usage.web_searches == expected


def test_a_drawn_image_is_a_pass_on_its_own_model():
    drawing = {
        "tools": [{"type": "image_generation", "model": "gpt-image-2"}],
        "tool_usage": {"image_gen": {"input_tokens": 40, "output_tokens": 2000}},
    }
    reply = reply_of("responses", answer(usage=50) | drawing)
    assert reply.passes == (reply.usage, Usage(40, output_tokens=2000, output_image_tokens=2000, model="gpt-image-2"))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"totalTokenCount": 900}, PLAIN._replace(output_tokens=100, reasoning_tokens=70)),
        ({"totalTokenCount": 900, "toolUsePromptTokenCount": 70}, PLAIN),
        ({"totalTokenCount": 830, "thoughtsTokenCount": 9}, PLAIN._replace(reasoning_tokens=9)),
        ({"promptTokensDetails": [{"modality": "AUDIO", "tokenCount": 5}]}, PLAIN._replace(input_audio_tokens=5)),
        ({"candidatesTokensDetails": [{"modality": "IMAGE", "tokenCount": 7}]}, PLAIN._replace(output_image_tokens=7)),
    ],
)
def test_geminis_total_and_modalities(fields, expected):
    usage = {"promptTokenCount": 800, "candidatesTokenCount": 30} | fields
    assert (
        reply_of("gemini", sse({"usageMetadata": usage}, {"usageMetadata": {"promptTokenCount": 0}})).usage == expected
    )


def test_geminis_last_figures_replace_those_of_an_earlier_pass():
    passes = [{"promptTokenCount": 5, "candidatesTokenCount": 20}, {"promptTokenCount": 800, "thoughtsTokenCount": 30}]
    reply = reply_of("gemini", sse(*({"usageMetadata": usage} for usage in passes)))
    assert reply.usage == PLAIN._replace(reasoning_tokens=30)


@pytest.mark.parametrize(("model", "expected"), [("gemini-2.5-pro", 1), ("gemini-3-flash-preview", 2)])
def test_grounding_is_billed_by_prompt_or_by_distinct_query(model, expected):
    chunk = {
        "modelVersion": model,
        "candidates": [{"groundingMetadata": {"webSearchQueries": ["", "tides", "moon"]}}],
        "usageMetadata": {"promptTokenCount": 9, "toolUsePromptTokenCount": 70},
    }
    assert [each.web_searches for each in reply_of("gemini", sse(chunk, chunk)).passes] == [expected, None]


@pytest.mark.parametrize(
    ("fields", "headers", "expected"),
    [
        ({"cost": 0.25, "cost_details": {"upstream_inference_cost": 0.25}}, {}, 0.25),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, {}, 5.25),
        ({"cost": 0}, {}, 0),
        ({"cost": {"total_cost": 0.25}}, {}, 0.25),
        ({"cost_in_usd_ticks": 2_500_000_000}, {}, 0.25),
        ({}, {"x-litellm-response-cost": "2.5e-1"}, 0.25),
        ({"cost": "NaN"}, {"x-litellm-response-cost": "None"}, None),
    ],
)
def test_a_gateways_own_figure(fields, headers, expected):
    assert reply_of("chat", {"usage": COUNTS | fields}, response_headers=headers).stated_cost_usd == expected


def test_terms_as_asked_and_as_served():
    assert request_of("anthropic").terms is None
    assert request_of("responses", background_options={"completion_window": "8h"}).terms == Terms(speed="8h")
    assert request_of("anthropic", speed="fast", inference_geo="us").terms == Terms(None, "fast", "us")
    assert request_of("chat", host="bedrock-runtime.eu-west-3.amazonaws.com").terms == Terms(region="eu-west-3")
    path = "/v1/projects/p/locations/asia-east1/publishers/google/models/gemini-2.5-pro:generateContent"
    assert request_of("gemini", path=path).terms == Terms(region="asia-east1")
    assert reply_of("responses", answer() | {"service_tier": "flex"}).terms == Terms("flex")
    assert reply_of("chat", sse({"service_tier": "priority"}, {"usage": COUNTS})).terms == Terms("priority")
    served = {"usageMetadata": {"promptTokenCount": 9, "trafficType": "ON_DEMAND_FLEX"}}
    assert reply_of("gemini", served).terms == Terms("ON_DEMAND_FLEX")


@pytest.mark.parametrize(
    ("mark", "seconds"),
    [
        ({"cache_control": {"type": "ephemeral"}}, 300),
        ({"cache_control": {"type": "ephemeral", "ttl": "1h"}}, 3600),
        ({"cache_control": None}, 0),
        ({"prompt_cache_breakpoint": {"mode": "explicit"}}, 1800),
        ({"prompt_cache_breakpoint": {"mode": "explicit", "ttl": "12h"}}, 43_200),
    ],
)
def test_a_cache_mark_gives_a_lifetime_and_leaves_the_key(mark, seconds):
    marked, plain = (
        request_of("chat", messages=[user([{"type": "text", "text": "a", **m}])]).history[0] for m in (mark, {})
    )
    assert (marked.cache_seconds, marked.key) == (seconds, plain.key)


@pytest.mark.parametrize(
    ("settings", "seconds"),
    [
        ({}, None),
        ({"cache_control": {"type": "ephemeral", "ttl": "1h"}}, 3600),
        ({"prompt_cache_retention": "24h"}, 86_400),
        ({"prompt_cache_options": {"ttl": "12h"}}, 43_200),
        ({"prompt_cache_options": {"mode": "explicit"}}, 0),
    ],
)
def test_the_lifetime_that_a_request_asks_for(settings, seconds):
    assert request_of("responses", **settings).options.cache_seconds == seconds


def test_cache_settings_and_the_providers_diagnosis():
    request = request_of(
        "responses", reasoning={"effort": "low"}, tool_choice={"type": "function", "name": "a"}, top_p=1
    )
    assert dict(request.options.cache_settings) == {"effort": '"low"', "tool_choice": '{"name":"a","type":"function"}'}
    diagnosis = {"prompt_cache_diagnostics": {"type": "cache_miss", "reason": "tools_changed"}}
    assert reply_of("responses", answer() | diagnosis).cache_miss_reason == "tools_changed"


def test_kinds_that_a_setting_shows():
    assert request_of("responses", prompt_cache_options={"prewarm": True}).kind == "warmup"
    assert request_of("responses", prompt_cache_options={"prewarm": False}).kind == "turn"
    assert request_of("anthropic", compaction={"type": "summarize"}).kind == "compaction"

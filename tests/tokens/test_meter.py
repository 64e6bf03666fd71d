import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_footprint.tokens.families import family_of
from agent_footprint.tokens.schemas import typescript
from tests.support.synthetic import flow, profile_of

CHAT, RESPONSES, MESSAGES = "/v1/chat/completions", "/v1/responses", "/v1/messages"
GEMINI = "/v1beta/models/gemini-3-flash:generateContent"
VERTEX = "/v1/projects/p/locations/l/publishers/google/models/gemini-3-flash:generateContent"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
HELLO = [{"role": "user", "content": "hello"}]
LONG = "word " * 2000


def estimate(path, **body):
    with tempfile.TemporaryDirectory() as folder:
        return profile_of(Path(folder), flow(body, path=path)).steps[0].estimate


def test_a_message_costs_its_text_its_frame_and_the_reply_priming():
    assert estimate(CHAT, model="gpt-4o", messages=HELLO) == 1 + 4 + 3
    assert estimate(RESPONSES, model="gpt-5", input="hello") == 1 + 4 + 2
    assert estimate(MESSAGES, model="claude-sonnet-4-5", messages=HELLO) == 1 + 3 + 4
    assert estimate(GEMINI, contents=[{"parts": [{"text": "hello"}]}]) == 1 + 1
    assert estimate(VERTEX, contents=[{"parts": [{"text": "hello"}]}]) == 1


def test_the_example_in_anthropics_documentation():
    location = {"type": "string", "description": "The city and state, e.g. San Francisco, CA"}
    tool = {
        "name": "get_weather",
        "description": "Get the current weather in a given location",
        "input_schema": {"type": "object", "properties": {"location": location}, "required": ["location"]},
    }
    messages = [{"role": "user", "content": "What's the weather like in San Francisco?"}]
    assert estimate(MESSAGES, model="claude-opus-5", tools=[tool], messages=messages) == pytest.approx(403, rel=0.04)


def test_the_hidden_tool_prompt_is_charged_once_and_by_tool_choice():
    def with_tools(count, **settings):
        tools = [{"name": "find", "input_schema": SCHEMA}] * count
        return estimate(MESSAGES, model="claude-sonnet-4-6", messages=HELLO, tools=tools, **settings)

    each = with_tools(2) - with_tools(1)
    assert each < 60
    assert with_tools(1) - each - with_tools(0) == 497
    assert with_tools(1, tool_choice={"type": "any"}) - each - with_tools(0) == 589


def test_typescript():
    schema = {
        "$defs": {"Node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}},
        "properties": {
            "unit": {"enum": ["c", "f"], "description": "The unit", "default": "c"},
            "days": {"type": "array", "items": {"type": ["integer", "null"]}},
            "node": {"$ref": "#/$defs/Node"},
        },
        "required": ["days"],
    }
    assert typescript("forecast", "One.\n\n  Two.", schema) == (
        '// One.\n// Two.\ntype forecast = (_: {\n// The unit\nunit?: "c" | "f", // default: c\n'
        "days: number | null[],\nnode?: {\nnext?: any,\n},\n}) => any;\n\n"
    )


def test_references_that_multiply_are_cut_short():
    levels = {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 50} for n in range(12)}
    assert len(typescript("f", "", {"$defs": levels, "properties": {"a": {"$ref": "#/$defs/0"}}})) < 50_000


def test_a_response_schema_counts_except_on_gemini():
    form = {"format": {"type": "json_schema", "schema": SCHEMA}}
    assert estimate(MESSAGES, model="claude-sonnet-4-5", messages=HELLO, output_config=form) > 8 + 122
    assert estimate(RESPONSES, model="gpt-5", input="hello", text=form) > 7 + 8
    contents = [{"parts": [{"text": "hello"}]}]
    assert estimate(GEMINI, contents=contents, generationConfig={"responseJsonSchema": SCHEMA}) == 2


def test_encrypted_reasoning_goes_by_its_length_and_only_within_the_turn():
    def sealed(filler, *after, **settings):
        item = {"type": "reasoning", "summary": [], "encrypted_content": filler * (5800 // len(filler))}
        return estimate(RESPONSES, model="gpt-5", input=[*HELLO, item, *after], **settings)

    assert sealed("A") == sealed("x9Qz") == pytest.approx(1000, rel=0.1)
    assert sealed("A", *HELLO) == 12
    assert sealed("A", *HELLO, reasoning={"context": "all_turns"}) == sealed("A") + 5


def test_a_gemini_signature_counts_within_the_turn_and_not_on_vertex():
    user = {"role": "user", "parts": [{"text": "hello"}]}
    call = {"role": "model", "parts": [{"functionCall": {"name": "find", "args": {}}, "thoughtSignature": "A" * 4660}]}
    assert estimate(GEMINI, contents=[user, call]) == pytest.approx(1000, rel=0.05)
    assert estimate(GEMINI, contents=[user, call, user]) < 25
    assert estimate(VERTEX, contents=[user, call]) == 3


def test_compaction_on_the_server():
    def compacting(trigger, *later):
        edit = {"type": "compact_20260112", "trigger": {"type": "input_tokens", "value": trigger}}
        messages = [{"role": "user", "content": LONG}, *later]
        return estimate(MESSAGES, model="claude-opus-4-6", messages=messages, context_management={"edits": [edit]})

    summary = {"role": "assistant", "content": [{"type": "compaction", "content": "In short."}]}
    assert compacting(50_000) > 1900
    assert 10 < compacting(1000) < 50
    assert 10 < compacting(50_000, summary, *HELLO) < 50


@pytest.mark.parametrize(
    ("model", "like"),
    [
        ("claude-sonnet-4-20250514", "claude-sonnet-4-0"),
        ("anthropic/claude-sonnet-4.5", "claude-sonnet-4-5-20250929"),
        ("us.anthropic.claude-opus-4-6-v1:0", "claude-sonnet-4-6"),
        ("claude-opus-4-10", "claude-opus-4-8"),
        ("claude-epic-9", "claude-opus-4-8"),
        ("gpt-9", "gpt-5.6-sol"),
        ("gpt-5-codex", "gpt-5"),
        ("gemini-7-ultra", "gemini-3-pro-preview"),
    ],
)
def test_names_find_their_family(model, like):
    assert family_of("responses", model) == family_of("responses", like)


def test_an_unknown_name_gets_the_dialects_newest_family():
    assert family_of("anthropic", "my-deployment") == family_of("anthropic", "claude-opus-4-8")
    assert family_of("anthropic", "claude-sonnet-4-5") != family_of("anthropic", None)


KEYS = st.sampled_from(
    [
        "type",
        "properties",
        "items",
        "required",
        "enum",
        "const",
        "anyOf",
        "$ref",
        "$defs",
        "default",
        "description",
        "title",
    ]
)
SCHEMAS = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.sampled_from(["object", "array", "#", "#/properties/type", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(SCHEMAS, st.sampled_from(["gpt-5", "claude-opus-5", "gemini-2.0-flash", "gemini-2.5-pro", "gemini-3-pro"]))
def test_any_schema_and_any_settings_get_a_figure(value, model):
    tools = [{"type": "function", "name": "f", "parameters": schema} for schema in (value, {"properties": value})]
    call = {"type": "function_call", "name": "f", "arguments": value}
    settings = dict.fromkeys(["tool_choice", "thinking", "text", "reasoning", "context_management"], value)
    assert estimate(RESPONSES, model=model, tools=tools, input=[call], **settings) > 0
